"""`isicbench.validate`, `isicbench.score` and `isicbench.compare`."""

import os
from collections.abc import Sequence
from pathlib import Path

from isicbench.api.baselines import baseline_runs, is_name
from isicbench.errors import InputError
from isicbench.metrics.base import Metric
from isicbench.metrics.selection import select
from isicbench.reports.items_file import check_items_output, write_items
from isicbench.scoring.comparison import Comparison, check_pair, compare_submissions
from isicbench.scoring.results import WHOLE, Result
from isicbench.scoring.scorer import score_submission
from isicbench.scoring.subsets import Slicing
from isicbench.submissions.fields import Fields
from isicbench.submissions.loading import Predictions, load_submissions
from isicbench.submissions.submission import Submission
from isicbench.support import console
from isicbench.tasks import Split, TaskArgument, load_task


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
    by: str | Sequence[str] | None = None,
) -> Result:
    """Scores with 95% intervals. The task and split come from the file's header or its ids unless given.

    `items` names a file, JSON Lines, CSV or TSV, for what `Result.by_item` gives. `judge` is the folder of a chat
    system, whose ratings are added as a score. `by`, such as issue, adds the scores of slices.
    """
    (submission,) = load_submissions([predictions], task, split, partial, Fields(id_field, text_field, order))
    if items:
        check_items_output(Path(items).expanduser(), submission, force=force)
    slicing, also = slicing_by(by, submission.split), judges(judge, submission.split)
    result = score_submission(submission, select(submission.split, metrics, device, also=also), slicing)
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
    by: str | Sequence[str] | None = None,
) -> Comparison:
    """Paired differences, first minus second, and the `gaps` units on which the two differ most.

    Either may be the name of a stored baseline.
    """
    runs = load_runs([first, second], task, split, partial, Fields(id_field, text_field, order))
    for own in (own for own in runs if own[1:]):
        console.note(f"{own[0].system} has {len(own)} seeds, and the first is compared. `table` takes them all.")
    pair = [own[0] for own in runs]
    check_pair(*pair)
    slicing = slicing_by(by, pair[0].split)
    selection = select(pair[0].split, metrics, device, also=judges(judge, pair[0].split))
    return compare_submissions(pair[0], pair[1], selection, gaps, subset, slicing)


def load_runs(
    given: Sequence[Predictions], task: TaskArgument | None, split: str | None, partial: bool, fields: Fields
) -> list[list[Submission]]:
    """Return the submission of each file, and the runs of each stored baseline, for the split of the files."""
    files = {place: one for place, one in enumerate(given) if not is_name(one)}
    loaded = dict(zip(files, load_submissions(list(files.values()), task, split, partial, fields), strict=True))
    if not (loaded or task):
        raise InputError(f"{given[0]}: no such file. Check the path, or for a stored baseline, name its --task.")
    frozen = next(iter(loaded.values())).split if loaded else load_task(task or "").split(split or "test")
    return [[loaded[place]] if place in loaded else baseline_runs(str(one), frozen) for place, one in enumerate(given)]


def slicing_by(by: str | Sequence[str] | None, split: Split) -> Slicing | None:
    return None if by is None else Slicing(split, by)


def judges(system: str | os.PathLike[str] | None, split: Split) -> list[Metric]:
    """Return the metrics that `--judge` adds."""
    if system is None:
        return []
    from isicbench.running.rater import chat_judge

    return [chat_judge(Path(system).expanduser(), split)]
