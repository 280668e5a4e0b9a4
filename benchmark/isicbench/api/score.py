"""`isicbench.validate`, `isicbench.score` and `isicbench.compare`."""

import os
from collections.abc import Sequence
from pathlib import Path

from isicbench.metrics.base import Metric
from isicbench.metrics.selection import select
from isicbench.reports.items_file import check_items_output, write_items
from isicbench.scoring.comparison import Comparison, check_pair, compare_submissions
from isicbench.scoring.results import WHOLE, Result
from isicbench.scoring.scorer import score_submission
from isicbench.submissions.fields import Fields
from isicbench.submissions.loading import Predictions, load_submissions
from isicbench.submissions.submission import Submission
from isicbench.tasks import Split, TaskArgument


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


def judges(system: str | os.PathLike[str] | None, split: Split) -> list[Metric]:
    """Return the metrics that `--judge` adds."""
    if system is None:
        return []
    from isicbench.running.rater import chat_judge

    return [chat_judge(Path(system).expanduser(), split)]
