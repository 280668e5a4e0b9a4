"""The reference systems' predictions that come with the package, with the rows that spare scoring them again."""

from collections.abc import Sequence

from isicbench.board import stored
from isicbench.board.stored import StoredResult
from isicbench.board.submitted import REFERENCE, SubmissionFile
from isicbench.metrics.base import Floats
from isicbench.metrics.selection import Selection
from isicbench.metrics.text_metric import PairMetric
from isicbench.scoring.scorer import units_with
from isicbench.submissions.submission import Submission
from isicbench.support import paths
from isicbench.tasks import Split

_DECIMALS = 9  # so that a score on 0–100 keeps its six


def rows_to_store(submission: Submission, selection: Selection, rows: Sequence[Floats]) -> dict[str, list[list[float]]]:
    """Return the rows of the metrics that are slow enough to be cached, by sorted unit."""
    units = units_with(submission.split, submission.texts)
    order = sorted(range(len(units)), key=units.__getitem__)
    slow = (
        (metric, own) for metric, own in zip(selection.metrics, rows, strict=True) if isinstance(metric, PairMetric)
    )
    return {metric.family: own[order].round(_DECIMALS).tolist() for metric, own in slow}


def stored_baselines(split: Split) -> dict[str, list[StoredResult]]:
    """Return the stored results for exactly this split, by system. A system has one for each seed."""
    found: dict[str, list[StoredResult]] = {}
    for path in sorted(paths.shipped(f"{stored.FOLDER}/{split.task.name}/entries").glob("*.json")):
        one = StoredResult.load(path)
        if str(one.file).startswith(REFERENCE) and one.result.signatures["split"] == split.signature:
            found.setdefault(one.result.system, []).append(one)
    return found


def baseline_submission(one: StoredResult, split: Split) -> Submission:
    source = SubmissionFile.read(paths.shipped(""), str(one.file))
    texts = one.items.texts or source.texts
    units = sorted(units_with(split, texts))
    rows = {
        (family, one.result.signatures[family]): dict(zip(units, own, strict=True))
        for family, own in one.items.rows.items()
        if source.digest == one.digest  # in a checkout, the file may have been replaced since
    }
    in_order = {item: texts[item] for item in split.ids if item in texts}
    return Submission(split, one.result.system, source.header, in_order, stored_rows=rows)
