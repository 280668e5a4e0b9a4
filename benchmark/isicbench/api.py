"""The Python API. The command line is a thin layer over these functions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isicbench import console, files, workers
from isicbench.errors import InputError
from isicbench.metrics import select
from isicbench.scoring.comparison import Comparison, check_pair, compare_submissions
from isicbench.scoring.results import FORMAT, Result
from isicbench.scoring.scorer import score_submission
from isicbench.submissions.matching import match
from isicbench.submissions.outputs import check_submission_output
from isicbench.submissions.reading import name_of, read_file
from isicbench.submissions.records import ParsedFile
from isicbench.submissions.submission import Submission
from isicbench.tasks import TaskArgument, load_task

Predictions = str | os.PathLike[str] | Mapping[str, str]  # a file in any accepted format, or texts by id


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


def validate(
    predictions: Predictions, task: TaskArgument | None = None, split: str | None = None, *, partial: bool = False
) -> Submission:
    """Read predictions and join them to their split. The InputError for a bad file has all its `problems`."""
    if isinstance(predictions, str | os.PathLike):
        path = Path(predictions)
        return match(read_file(path), name_of(path), task, split, partial=partial)
    if not isinstance(predictions, Mapping):
        raise InputError(f"Predictions are a path or a mapping from id to text, not {type(predictions).__name__}.")
    parsed = ParsedFile("predictions")
    for number, (item, text) in enumerate(predictions.items(), 1):
        parsed.add(number, item, text)
    return match(parsed, "predictions", task, split, partial=partial)


def score(
    predictions: Predictions,
    task: TaskArgument | None = None,
    split: str | None = None,
    *,
    metrics: str | Sequence[str] = "all",
    partial: bool = False,
    device: str = "auto",
) -> Result:
    """Scores with 95% intervals. The task and split come from the file's header or its ids unless given."""
    submission = validate(predictions, task, split, partial=partial)
    return score_submission(submission, select(submission.split, metrics, device))


def compare(
    first: Predictions,
    second: Predictions,
    task: TaskArgument | None = None,
    split: str | None = None,
    *,
    metrics: str | Sequence[str] = "all",
    partial: bool = False,
    device: str = "auto",
    gaps: int = 5,
) -> Comparison:
    """Paired differences, first minus second, and the `gaps` units on which the two differ most."""
    task = load_task(task) if task else None
    pair = [validate(predictions, task, split, partial=partial) for predictions in (first, second)]
    check_pair(*pair)
    return compare_submissions(pair[0], pair[1], select(pair[0].split, metrics, device), gaps)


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
    from isicbench.running.launch import launch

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
) -> Run:
    """Predict a split, write the submission, and score that file (unless `metrics` is None).

    `force` replaces whatever file `out` names. `resume` keeps the finished work of a system that was edited since.
    """
    from isicbench.running.launch import launch
    from isicbench.running.runner import choose_items, run_system

    start = Path.cwd()  # a system may change it
    launched = launch(Path(system), task, profile, device, seed, settings or {})
    frozen = launched.task.split(split)
    # Runs that differ get different default names, so that none replaces another's predictions.
    variant: dict[str, Any] = {"limit": limit, "profile": profile != "cpu" and profile, "seed": seed}
    given = {**({} if launched.folder.is_shipped else launched.folder.manifest.settings), **(settings or {})}
    variant |= {"settings": str(sorted(given.items())) if given else None}
    variant |= {"split": launched.task.edition(frozen.digest) and frozen.digest}
    suffix = f".{files.digest(variant)[:6]}" if any(variant.values()) else ""
    path = (
        Path(out).expanduser()
        if out
        else Path("runs", launched.task.name, f"{launched.folder.name}.{split}{suffix}.jsonl")
    )
    target = start / path
    if not workers.rank():
        check_submission_output(target, frozen, launched.folder.name, force=force, quiet=True)
    items = choose_items(launched, frozen, limit)
    selection = None if metrics is None or workers.rank() else select(frozen, metrics, device)

    seconds = run_system(launched, frozen, items, target, force=force, resume=resume)
    path = path if start == Path.cwd() else target
    if not workers.rank():
        console.note(f"Wrote {len(items):,} predictions to {path} ({seconds:.1f} s of prediction).")
    result = score_submission(validate(path, launched.task, partial=True), selection) if selection else None
    return Run(launched.task.name, split, len(items), path, seconds, result)
