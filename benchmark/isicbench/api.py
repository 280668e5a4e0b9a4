"""The Python API. The command line is a thin layer over these functions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isicbench import console, workers
from isicbench.errors import InputError
from isicbench.identity import Identity
from isicbench.metrics import select
from isicbench.reports.items import check_items_output, write_items
from isicbench.running.judging import judges
from isicbench.scoring.comparison import Comparison, check_pair, compare_submissions
from isicbench.scoring.results import FORMAT, WHOLE, Result
from isicbench.scoring.scorer import score_submission
from isicbench.submissions.fields import Fields
from isicbench.submissions.loading import Predictions, load_submissions
from isicbench.submissions.submission import Submission
from isicbench.tasks import Item, Split, TaskArgument

if TYPE_CHECKING:
    from isicbench.running.launch import Launched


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
    predictions: Predictions,
    task: TaskArgument | None = None,
    split: str | None = None,
    *,
    partial: bool = False,
    id_field: str | None = None,
    text_field: str | None = None,
    order: str | os.PathLike[str] | None = None,
) -> Submission:
    """Read predictions and join them to their split. The InputError for a bad file has all its `problems`."""
    return load_submissions([predictions], task, split, partial, Fields(id_field, text_field, order))[0]


def score(
    predictions: Predictions,
    task: TaskArgument | None = None,
    split: str | None = None,
    *,
    metrics: str | Sequence[str] = "all",
    partial: bool = False,
    device: str = "auto",
    items: str | os.PathLike[str] | None = None,
    force: bool = False,
    id_field: str | None = None,
    text_field: str | None = None,
    order: str | os.PathLike[str] | None = None,
    judge: str | os.PathLike[str] | None = None,
) -> Result:
    """Scores with 95% intervals. The task and split come from the file's header or its ids unless given.

    `items` names a file, JSON Lines, CSV or TSV, for what `Result.by_item` gives. `judge` is the folder of a chat
    system, whose ratings are added as a score.
    """
    (submission,) = load_submissions([predictions], task, split, partial, Fields(id_field, text_field, order))
    if items:
        check_items_output(Path(items).expanduser(), submission, force=force)
    also = judges(judge, submission.split)
    result = score_submission(submission, select(submission.split, metrics, device, also=also))
    if items:
        write_items(Path(items).expanduser(), submission, result.by_item(), force=force)
    return result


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
    subset: str = WHOLE,
    id_field: str | None = None,
    text_field: str | None = None,
    order: str | os.PathLike[str] | None = None,
    judge: str | os.PathLike[str] | None = None,
) -> Comparison:
    """Paired differences, first minus second, and the `gaps` units on which the two differ most."""
    pair = load_submissions([first, second], task, split, partial, Fields(id_field, text_field, order))
    check_pair(*pair)
    selection = select(pair[0].split, metrics, device, also=judges(judge, pair[0].split))
    return compare_submissions(pair[0], pair[1], selection, gaps, subset)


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
    sample: int | None = None,
    sample_seed: int = 0,
) -> Run:
    """Predict a split, write the submission, and score that file (unless `metrics` is None).

    `force` replaces whatever file `out` names. `resume` keeps the finished work of a system that was edited since.
    `limit` takes the first items, and `sample` a fair sample, which is the same for every system and `seed`.
    """
    from isicbench.running.launch import launch
    from isicbench.running.runner import run_system

    start = Path.cwd()  # a system may change it
    launched = launch(Path(system), task, profile, device, seed, settings or {})
    frozen = launched.task.split(split)
    items = items_of_run(launched, frozen, limit, sample, sample_seed)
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


def items_of_run(
    launched: "Launched", split: Split, limit: int | None, sample: int | None, sample_seed: int
) -> list[Item]:
    from isicbench.running.runner import choose_items

    if sample is None:
        return choose_items(launched, split, limit)
    if limit is not None:
        raise InputError("--limit takes the first items, and --sample a fair sample. Give only one of them.")
    return choose_items(launched, split, sample, sample_seed)


def default_stem(launched: "Launched", split: Split, digest: str) -> Path:
    """The digest is of the run's identity, so that no run replaces another's predictions."""
    return Path("runs", launched.task.name, f"{launched.name}.{split.name}.{digest[:8]}")
