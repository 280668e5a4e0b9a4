"""`isicbench.train`, `isicbench.run`, and `isicbench.sweep`, which runs a grid of settings."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from isicbench import workers
from isicbench.api.score import validate
from isicbench.api.table import Table, columns_for
from isicbench.errors import InputError
from isicbench.metrics.selection import select, words_of
from isicbench.reports import plots
from isicbench.running.choosing import choose_items
from isicbench.running.dry_run import dry_run
from isicbench.running.isolation import isolated
from isicbench.running.launch import Launched, launch
from isicbench.running.runner import Job, rewards_of, run_system
from isicbench.scoring.results import FORMAT, WHOLE, Result
from isicbench.scoring.runs import SystemRun
from isicbench.scoring.scorer import score_submission
from isicbench.scoring.tabulating import tabulate
from isicbench.submissions.identity import Identity
from isicbench.support import console, files
from isicbench.tasks import Split, TaskArgument
from isicbench.tasks.ablation import ablated_items


@dataclass(frozen=True)
class Run:
    task: str
    split: str
    items: int
    out: Path
    seconds: float  # prediction alone, without loading, training or scoring
    result: Result | None

    def _repr_html_(self) -> str | None:
        return self.result._repr_html_() if self.result else None

    def to_json(self) -> dict[str, Any]:
        unscored = {"format": FORMAT, "task": self.task, "split": self.split, "items": self.items}
        scored = self.result.to_json() if self.result else unscored
        return {**scored, "out": str(self.out), "seconds": round(self.seconds, 3)}


@isolated
def train(
    system: str | os.PathLike[str],
    task: TaskArgument | None = None,
    *,
    profile: str = "cpu",
    device: str = "auto",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
) -> None:
    """Train a system into the cache, resuming an unfinished training."""
    launched = launch(Path(system), task, profile, device, seed, settings or {})
    if launched.is_trained():
        console.note(
            f"{launched.folder.name} is ready for {launched.task.name} and needs no training. "
            "Another --seed, --profile or training setting trains a new model."
        )
    else:
        launched.train()


@isolated
def run(
    system: str | os.PathLike[str],
    task: TaskArgument | None = None,
    split: str = "test",
    *,
    out: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    profile: str = "cpu",
    device: str = "auto",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    metrics: str | Sequence[str] | None = "all",
    force: bool = False,
    resume: bool = False,
    sample: int | None = None,
    sample_seed: int = 0,
    ablate: str | Sequence[str] = (),
    trained_against: str | Sequence[str] = (),
) -> Run:
    """Predict a split, write the submission, and score that file (unless `metrics` is None).

    `force` replaces whatever file `out` names. `resume` keeps the finished work of a system that was edited since.
    `limit` takes the first items, and `sample` a fair sample, which is the same for every system and `seed`.
    `ablate` names inputs, each of which is swapped for another item's in a further pass.
    """
    start = Path.cwd()  # a system may change it
    launched = launch(Path(system), task, profile, device, seed, settings or {})
    frozen = launched.task.split(split)
    items = choose_items(frozen, launched.uses, limit, sample, sample_seed)
    ablations = {name: ablated_items(frozen, launched.uses, items, name) for name in sorted(words_of(ablate))}
    selection = None if metrics is None or workers.rank() else select(frozen, metrics, device)

    def path_of(identity: Identity) -> Path:
        stem = f"{_default_stem(launched, frozen, identity.digest())}{''.join(f'.ablate-{one}' for one in ablations)}"
        return Path(out).expanduser() if out else Path(f"{stem}.jsonl")

    job = Job(frozen, items, lambda one: start / path_of(one), force, resume, ablations, words_of(trained_against))
    identity, seconds = run_system(launched, job)
    path = path_of(identity) if start == Path.cwd() else start / path_of(identity)
    if not workers.rank():
        console.note(f"Wrote {console.counted(len(items), 'prediction')} to {path} ({seconds:.1f} s of prediction).")
    result = score_submission(validate(path, launched.task, partial=True), selection) if selection else None
    return Run(launched.task.name, split, len(items), path, seconds, result)


def preview(system: str, task: str | None, split: str, **given: Any) -> str:
    """`run --dry-run`, with the options of `run`. Return the first request."""
    launched = launch(system, task, given["profile"], given["device"], given["seed"], given["settings"])
    frozen = launched.task.split(split)
    items = choose_items(frozen, launched.uses, given["limit"], given["sample"], given["sample_seed"])
    for name in words_of(given["ablate"])[:1]:
        items = ablated_items(frozen, launched.uses, items, name)
        console.note(f"These are the items with their {name} swapped.")
    return dry_run(launched, frozen, items, given["out"], force=given["force"])


def _default_stem(launched: Launched, split: Split, digest: str) -> Path:
    """Return the default output path. It ends in the digest of the run's identity, so runs never clash."""
    return Path("runs", launched.task.name, f"{launched.name}.{split.name}.{digest[:8]}")


@isolated
def sweep(
    system: str | os.PathLike[str],
    grid: Mapping[str, Sequence[Any]],
    task: TaskArgument | None = None,
    split: str = "val",
    *,
    out: str | os.PathLike[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    sample: int | None = None,
    sample_seed: int = 0,
    profile: str = "cpu",
    device: str = "auto",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    metrics: str | Sequence[str] | None = None,
    force: bool = False,
    resume: bool = False,
    trained_against: str | Sequence[str] = (),
) -> Table | None:
    """Run every combination of the values in `grid`, into the folder `out`. Ranks other than 0 return None."""
    start, fixed, points = Path.cwd(), settings or {}, _points(grid)
    if both := fixed.keys() & grid.keys():
        raise InputError(f"{min(both)} is both set and swept. Leave it out of one.")
    # All are started first, so that a bad value is reported before any work.
    first = launch(Path(system), task, profile, device, seed, {**fixed, **next(iter(points.values()))})
    runs = [launch(Path(system), first.task, profile, device, seed, {**fixed, **point}) for point in points.values()]
    if split not in first.task.spec.splits and split == "val":
        raise InputError(f"A sweep chooses settings on val, which {first.task.name} lacks. Add it, or name a --split.")
    frozen = first.task.split(split)
    items = choose_items(frozen, first.uses, limit, sample, sample_seed)
    identities = [run.identity(frozen, items) for run in runs]
    if len(set(identities)) < len(runs) and not grid.keys() & set(first.system.operational_settings):
        raise InputError("Two points of the sweep have the same settings. List each value once.")
    digest = files.digest([*map(Identity.known, identities)])
    folder = Path(out).expanduser() if out else _default_stem(first, frozen, digest)
    if folder.is_file():
        raise InputError(f"A sweep writes several files, and {folder} is a file. Name a folder with --out.")
    targets = [start / folder / _file_name(point) for point in points.values()]
    picture = Path(plot).expanduser() if plot else folder / "trade-off.png"
    if not workers.rank():
        plots.check_plot_output(start / picture, force=force)
    rewards = [rewards_of(one, words_of(trained_against)) for one in runs]
    jobs = [
        Job(frozen, items, partial(_fixed_path, target), force, resume, trained_against=own)
        for target, own in zip(targets, rewards, strict=True)
    ]
    for job, identity in zip(jobs, identities, strict=True):
        job.check_output(identity)
    selection = None if workers.rank() else columns_for(frozen, metrics, device)

    current = None
    for name, job in zip(points, jobs, strict=True):
        console.note(f"Running {name}")
        current = runs.pop(0).reusing_model_of(current) if current else runs.pop(0)
        run_system(current, job)
    if not selection:
        return None
    counts = f"{console.counted(len(targets), 'file')} of {console.counted(len(items), 'prediction')}"
    console.note(f"Wrote {counts} to {folder}.")
    written = (SystemRun(validate(target, first.task, partial=True), target) for target in targets)
    scores = tabulate({name: [run] for name, run in zip(points, written, strict=True)}, selection, [WHOLE], None)
    per_line = len([*grid.values()][-1])
    plots.plot_trade_off(scores, picture if start == Path.cwd() else start / picture, per_line, force=force)
    return Table(scores)


def _fixed_path(path: Path, _: Identity) -> Path:
    return path


def _points(grid: Mapping[str, Sequence[Any]]) -> dict[str, dict[str, Any]]:
    """Return each combination of settings by its name. The last setting varies fastest."""
    for name, values in grid.items() or [("a setting", ())]:
        if isinstance(values, str) or not values or len(set(map(str, values))) < len(values):
            raise InputError(f"A sweep needs a list of different values for {name}, as in --sweep alpha=1,3,10.")
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    names = [", ".join(f"{name}={value}" for name, value in point.items()) for point in points]
    return dict(zip(names if len(set(names)) == len(names) else map(str, points), points, strict=True))


def _file_name(point: Mapping[str, Any]) -> str:
    """A point that cannot be spelt without ambiguity, on any file system, is named by its digest."""
    pairs = [f"{name}={value}" for name, value in point.items()]
    is_plain = all(re.fullmatch(r"[a-z0-9_.]+=[a-z0-9_.+-]+", pair) for pair in pairs) and len("_".join(pairs)) <= 120
    return f"{','.join(pairs) if is_plain else files.digest(pairs)[:12]}.jsonl"
