"""`isicbench.train` and `isicbench.run`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isicbench import workers
from isicbench.api.score import validate
from isicbench.metrics.selection import select
from isicbench.running.dry_run import dry_run
from isicbench.running.launch import Launched, launch
from isicbench.running.runner import choose_items, run_system
from isicbench.scoring.results import FORMAT, Result
from isicbench.scoring.scorer import score_submission
from isicbench.submissions.identity import Identity
from isicbench.support import console
from isicbench.tasks import Split, TaskArgument


@dataclass(frozen=True)
class Run:
    task: str
    split: str
    items: int
    out: Path
    seconds: float  # prediction alone, without loading, training or scoring
    result: Result | None

    def to_json(self) -> dict[str, Any]:
        unscored = {"format": FORMAT, "task": self.task, "split": self.split, "items": self.items}
        scored = self.result.to_json() if self.result else unscored
        return {**scored, "out": str(self.out), "seconds": round(self.seconds, 3)}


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
) -> Run:
    """Predict a split, write the submission, and score that file (unless `metrics` is None).

    `force` replaces whatever file `out` names. `resume` keeps the finished work of a system that was edited since.
    `limit` takes the first items, and `sample` a fair sample, which is the same for every system and `seed`.
    """
    start = Path.cwd()  # a system may change it
    launched = launch(Path(system), task, profile, device, seed, settings or {})
    frozen = launched.task.split(split)
    items = choose_items(launched, frozen, limit, sample, sample_seed)
    selection = None if metrics is None or workers.rank() else select(frozen, metrics, device)

    def path_of(identity: Identity) -> Path:
        return Path(out).expanduser() if out else Path(f"{default_stem(launched, frozen, identity.digest())}.jsonl")

    identity, seconds = run_system(
        launched, frozen, items, lambda one: start / path_of(one), force=force, resume=resume
    )
    path = path_of(identity) if start == Path.cwd() else start / path_of(identity)
    if not workers.rank():
        console.note(f"Wrote {console.counted(len(items), 'prediction')} to {path} ({seconds:.1f} s of prediction).")
    result = score_submission(validate(path, launched.task, partial=True), selection) if selection else None
    return Run(launched.task.name, split, len(items), path, seconds, result)


def preview(system: str, task: str | None, split: str, **given: Any) -> str:
    """`run --dry-run`, with the options of `run`. Return the first request."""
    launched = launch(system, task, given["profile"], given["device"], given["seed"], given["settings"])
    frozen = launched.task.split(split)
    items = choose_items(launched, frozen, given["limit"], given["sample"], given["sample_seed"])
    return dry_run(launched, frozen, items, given["out"], force=given["force"])


def default_stem(launched: Launched, split: Split, digest: str) -> Path:
    """Return the default output path. It ends in the digest of the run's identity, so runs never clash."""
    return Path("runs", launched.task.name, f"{launched.name}.{split.name}.{digest[:8]}")
