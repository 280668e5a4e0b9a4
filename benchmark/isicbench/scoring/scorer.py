"""Scoring one submission or control, on the whole split and on each subset."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress

import numpy as np

from isicbench.errors import InputError, unknown
from isicbench.metrics.base import Floats
from isicbench.metrics.selection import Selection, select
from isicbench.scoring import statistics
from isicbench.scoring.items import item_records
from isicbench.scoring.results import WHOLE, Estimate, Result, SubsetResult, rounded
from isicbench.submissions.submission import Header, Submission
from isicbench.support import console
from isicbench.tasks import Split

OLD_TABLE = "it was predicted on another version of the test table"


class Subset:
    def __init__(self, split: Split, name: str, units: Sequence[str], scored: Collection[str]) -> None:
        """`scored` has the items of `units` that are scored."""
        if name != WHOLE and name not in split.subsets:
            raise unknown(f"subset of {split.task.name} {split.name}", name, [WHOLE, *split.subsets])
        self.name = name
        self.items = [item for item in scored if name == WHOLE or split.is_in(name, item)]
        own = set(map(split.unit_of, self.items))
        self._inside = np.array([unit in own for unit in units])
        self.units = list(compress(units, self._inside))
        self._splits_units = len(self.items) < sum(split.unit_of(item) in own for item in scored)

    def require_items(self) -> "Subset":
        if not self.items:
            raise InputError(f"None of the items that are scored is in the subset {self.name}. Leave it out.")
        return self

    def rows(self, selection: Selection, texts: Mapping[str, str], whole: Sequence[Floats]) -> list[Floats]:
        """Each metric's rows for the subset's units, given those for all."""
        if not self._splits_units:
            return [rows[self._inside] for rows in whole]
        part = {item: texts[item] for item in self.items}
        return [np.asarray(metric.rows_within(self.units, part, texts), dtype=float) for metric in selection.metrics]


def score_submission(submission: Submission, selection: Selection) -> Result:
    units = units_with(submission.split, submission.texts)
    return result_of(submission, selection, units, metric_rows(selection, units, submission.texts))


def result_of(submission: Submission, selection: Selection, units: Sequence[str], rows: Sequence[Floats]) -> Result:
    """Make the result from each metric's rows for the submission's units."""
    split, texts = submission.split, submission.texts
    subsets = {}
    for subset in (Subset(split, name, units, texts) for name in split.subsets):
        if subset.items:
            estimates = _estimates(selection, subset.rows(selection, texts, rows))
            subsets[subset.name] = SubsetResult(len(subset.items), estimates)

    covered = {metric.family: sum(map(metric.covers, units)) for metric in selection.metrics}
    parts = signatures(split, selection)
    eligible = bool(split.task.spec.ranking) and split.name == "test" and not submission.partial
    unranked_because = _unranked_because(submission) if eligible else None
    return Result(
        task=split.task.name,
        split=split.name,
        system=submission.system,
        track=split.task.track(submission.header.uses),
        items=len(texts),
        units=len(units),
        partial=submission.partial,
        rankable=eligible and not unranked_because,
        signature=join_signature(parts),
        signatures=parts,
        scores=_estimates(selection, rows),
        subsets=subsets,
        labelled_units={family: count for family, count in covered.items() if count < len(units)},
        left_out=selection.left_out,
        sealed=submission.sealed,
        unranked_because=unranked_because,
        columns=selection.columns,
        _records=lambda: item_records(submission, selection),
    )


def _unranked_because(submission: Submission) -> str | None:
    header, split, task = submission.header, submission.split, submission.split.task
    if header.is_reference_point:
        return "it is a model-written reference point, which shows the headroom"
    if task.spec.folder and not split.digest.startswith(header.split_digest):
        return OLD_TABLE
    return task.policy.unranked_because(task.track(header.uses), header.uses or (), header.pool_limit)


def units_with(split: Split, texts: Mapping[str, str]) -> list[str]:
    return [unit for unit, ids in split.units.items() if any(item in texts for item in ids)]


def metric_rows(selection: Selection, units: Sequence[str], texts: Mapping[str, str]) -> list[Floats]:
    rows, warnings = [], dict[str, None]()
    for metric in selection.metrics:
        rows.append(np.asarray(metric.rows(units, texts), dtype=float))
        if rows[-1].ndim != 2 or len(rows[-1]) != len(units) or not np.isfinite(rows[-1]).all():
            raise InputError(f"The metric {metric.family} must give a row of finite numbers for each image or post.")
        warnings.update(dict.fromkeys(metric.warnings(texts)))
    for warning in warnings:
        console.warn(warning)
    return rows


def signatures(split: Split, selection: Selection) -> dict[str, str]:
    return {
        "task": split.task.signature,
        "split": split.signature,
        **{metric.family: metric.signature for metric in selection.metrics},
        "intervals": statistics.SIGNATURE,
    }


def join_signature(parts: Mapping[str, str]) -> str:
    return "|".join(f"{name}:{part}" for name, part in parts.items())


def _estimates(selection: Selection, rows: Sequence[Floats]) -> dict[str, Estimate]:
    if not rows:  # as for a control on which none of the task's metrics means anything
        return {}
    weights = statistics.resampling_weights(len(rows[0]))
    estimates = {}
    for metric, family_rows in zip(selection.metrics, rows, strict=True):
        resampled = metric.reduce(weights @ family_rows)
        if not (
            isinstance(resampled, Mapping)
            and all(np.shape(resampled.get(name, ())) == (len(weights),) for name in metric.names)
        ):
            raise InputError(
                f"`reduce` of {metric.family} must give a dict with each of its scores. It gets many sums at once, so "
                "take a column as sums[..., 0]."
            )
        for name, value in metric.reduce(family_rows.sum(0)).items():
            estimates[name] = Estimate(rounded(value), *map(rounded, statistics.interval(resampled[name])))
    return {name: estimates[name] for name in selection.names}


def control_submission(split: Split, name: str) -> Submission:
    control = split.task.control(name)
    header = Header(uses=list(control.uses), description=control.description)
    return Submission(split, name, header, control.predict(split))


def control_selection(submission: Submission, metrics: str | Sequence[str], device: str) -> Selection:
    """Select the metrics, less those that mean nothing for this control's texts."""
    return select(submission.split, metrics, device, without=submission.split.task.control(submission.system).without)


def score_control(submission: Submission, metrics: str | Sequence[str] = "all", device: str = "auto") -> Result:
    return score_submission(submission, control_selection(submission, metrics, device))
