"""`isicbench train`, `run` and `control`."""

import signal
import threading
from pathlib import Path
from typing import Any

import click

from isicbench import console
from isicbench.cli import options
from isicbench.cli.scaffolding import new_system as new_system
from isicbench.cli.scoring import echo_result
from isicbench.errors import Terminated


@click.command()
@options.system
@options.system_task
@options.profile
@options.device
@options.seed
@options.settings
def train(**arguments: Any) -> None:
    """Train a system. After a kill, the same command resumes.

    \b
      isicbench train --system s0 --task isic-cub --profile paper --device cuda
    """
    from isicbench import api

    api.train(**arguments)


@click.command()
@options.system
@options.system_task
@options.split
@click.option("--out", type=Path, help="The submission to write. Default: a file under runs/.")
@options.force
@click.option("--resume", is_flag=True, help="Keep the finished items, even if the system was edited since.")
@click.option("--limit", type=click.IntRange(1), help="Take whole posts or images until there are this many items.")
@options.profile
@options.device
@options.seed
@options.settings
@options.metrics
@click.option("--no-score", is_flag=True, help="Only write the submission.")
@options.as_json
def run(metrics: str, no_score: bool, as_json: bool, **arguments: Any) -> None:
    """Predict a split, write the submission and score it. After a kill, the same command resumes.

    \b
      isicbench run --system s1_c_h
      isicbench run --system s1_c --split val --limit 200 --set alpha=5
    """
    from isicbench import api, workers

    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _terminate)  # so that a system's own processes are stopped too
    finished = api.run(metrics=None if no_score else metrics, **arguments)
    if as_json and not workers.rank():
        options.echo_json(finished.to_json())
    elif finished.result:
        echo_result(finished.result, "text", arguments["task"])


def _terminate(*_: object) -> None:
    raise Terminated(143)


@click.command()
@click.argument("name")
@click.option("--task", "task_name", required=True, help="A name or a folder.")
@options.split
@click.option("--out", type=Path, help="Also write its texts as a submission, say for `isicbench compare`.")
@options.force
@options.metrics
@options.device
@click.option("--no-score", is_flag=True, help="Only write the submission.")
@options.as_json
def control(
    name: str,
    task_name: str,
    split: str,
    out: Path | None,
    force: bool,
    metrics: str,
    device: str,
    no_score: bool,
    as_json: bool,
) -> None:
    """Make a control's texts from the gold, and score them.

    \b
      isicbench control blind_template --task isic-cub50
      isicbench control copy --task muse --out copy.jsonl --no-score
    """
    from isicbench.scoring.controls import control_submission, score_control
    from isicbench.submissions.outputs import check_submission_output
    from isicbench.tasks import load_task

    if no_score and not out:
        raise click.UsageError("With --no-score, name a file to write with --out.")
    submission = control_submission(load_task(task_name).split(split), name)
    if out:
        check_submission_output(out, submission.split, submission.system, force=force)
        submission.write(out)
        console.note(f"Wrote {len(submission.texts):,} texts to {out}.")
    if not no_score:
        result = score_control(submission, metrics, device)
        if as_json:
            options.echo_json(result.to_json())
        else:
            echo_result(result, "text", task_name)
