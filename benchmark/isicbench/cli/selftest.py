"""`isicbench selftest`."""

from dataclasses import asdict
from importlib.metadata import version
from typing import TYPE_CHECKING

import click

from isicbench.cli import options
from isicbench.cli.group import main
from isicbench.errors import Regression
from isicbench.support import console

if TYPE_CHECKING:
    from isicbench.selftest.checks import Finding


@main.command()
@options.device
@options.profile
@options.as_json
def selftest(device: str, profile: str, as_json: bool) -> None:
    """Show whether this machine computes what the board's did. Needs no download and no data.

    With random weights, every architecture takes a training step and decodes, and the neural metrics score.
    `--profile paper` does so at the paper's sizes, and adds times and peak memory.

    \b
      isicbench selftest
      isicbench selftest --device cuda --profile paper
    """
    import torch

    from isicbench.selftest import checks
    from isicbench.support.devices import describe_hardware

    findings = []
    with checks.prepared(device, profile) as setup:
        torch.empty(0, device=setup.device)  # starts the device, so that its name is known
        machine = {"device": describe_hardware(device)} | {name: version(name) for name in ("torch", "transformers")}
        console.note("Testing {device}, with torch {torch} and transformers {transformers}.".format(**machine))
        for finding in checks.run(setup):
            findings.append(finding)
            click.echo(_line(finding), err=as_json)
    failed = sum(not finding.passed for finding in findings)
    if as_json:
        options.echo_json({"format": 1, **machine, "profile": profile, "findings": list(map(asdict, findings))})
    counts = f"{len(findings) - failed} passed, {failed} failed"
    if failed:
        raise Regression(
            f"{counts}. Do not trust those parts here: try --device cpu, or the versions in requirements.lock. "
            "ISICBENCH_TRACEBACK=1 shows the traceback of a crash."
        )
    click.echo(f"{counts}.", err=as_json)


def _line(finding: "Finding") -> str:
    verdict = "FAILED" if not finding.passed else "ok" if finding.seconds is None else "time"
    figures = "" if finding.seconds is None else f"{finding.seconds:.3f} s "
    memory = "" if finding.peak_gigabytes is None else f"; peak {finding.peak_gigabytes:.1f} GB"
    where = f"{finding.device} {finding.precision}"
    return console.printable(f"{verdict:<7}{finding.name:<34}{where:<14} {figures}{finding.detail}{memory}")
