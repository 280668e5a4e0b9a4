"""Scoring one submission or control, on the whole split and on each subset."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from isicbench.errors import InputError
from isicbench.metrics.base import LOST_BECAUSE, Floats
from isicbench.metrics.selection import Selection, main_scores, select
from isicbench.scoring import statistics
from isicbench.scoring.gains import gains, paired_items
from isicbench.scoring.items import item_records
from isicbench.scoring.results import Estimate, Result, Slice, SubsetResult, rounded
from isicbench.scoring.subsets import Slicing, Subset, scores_within
from isicbench.scoring.training_rewards import learned_rewards
from isicbench.submissions.submission import Header, Submission
from isicbench.support import console
from isicbench.tasks import Split

OLD_TABLE = "it was predicted on another version of the test table"


def score_submission(submission: Submission, selection: Selection, slicing: Slicing | None = None) -> Result:
    return score_with_rows(submission, selection, slicing)[0]


def score_with_rows(
    submission: Submission, selection: Selection, slicing: Slicing | None = None
) -> tuple[Result, list[Floats]]:
    """Return the result with its ablations and slices, and each metric's rows."""
    texts, units = submission.texts, units_with(submission.split, submission.texts)
    learned_rewards(submission.split.task, submission.header.trained_against)  # a bad name is refused before the work
    rows = submission_rows(selection, submission, units, texts, previews=True)
    result = _with_ablations(result_of(submission, selection, units, rows), submission, selection, rows)
    return with_slices(result, slicing, selection, units, texts, rows) if slicing else result, rows


def with_slices(
    result: Result,
    slicing: Slicing,
    selection: Selection,
    units: Sequence[str],
    texts: Mapping[str, str],
    rows: Sequence[Floats],
) -> Result:
    pieces, reasons = slicing.subsets(units, texts), _reasons(selection, texts)
    within = scores_within(selection, pieces)
    slices = {
        piece.name: Slice(
            len(piece.items),
            estimates(within, piece.rows(within, texts, rows_for(within, selection, rows))),
            len(piece.units),
            _counted(reasons, piece.items),
        )
        for piece in pieces
    }
    return replace(result, sliced_by=slicing.by, slices=slices, failures=_counted(reasons, list(texts)))


def _with_ablations(result: Result, submission: Submission, selection: Selection, rows: Sequence[Floats]) -> Result:
    ablations, counts = {}, {}
    for name, ablated in submission.ablated.items():
        if not (items := paired_items(submission, name)):
            console.warn(f"No item has an answer both with and without its {name}, so there is no gain. Run it again.")
            continue
        own, swapped = ({item: texts[item] for item in items} for texts in (submission.texts, ablated))
        units, own_rows = units_with(submission.split, own), rows
        if len(items) < len(submission.texts):
            counts[name], own_rows = len(items), metric_rows(selection, units, own, warns=False)
        ablations[name] = gains(selection, own_rows, metric_rows(selection, units, swapped, warns=False))
    return replace(result, ablations=ablations, ablated_items=counts)


def _reasons(selection: Selection, texts: Mapping[str, str]) -> dict[str, str | None]:
    metric = next((one for one in selection.metrics if LOST_BECAUSE in one.detail_fields), None)
    return {item: metric.details(item, text)[LOST_BECAUSE] for item, text in texts.items()} if metric else {}


def _counted(reasons: Mapping[str, str | None], items: Sequence[str]) -> dict[str, int]:
    return dict(Counter(filter(None, map(reasons.get, items))).most_common())


def result_of(submission: Submission, selection: Selection, units: Sequence[str], rows: Sequence[Floats]) -> Result:
    """Make the result from each metric's rows for the submission's units."""
    split, texts = submission.split, submission.texts
    subsets = {}
    for subset in (Subset.named(split, name, units, texts) for name in split.subsets):
        if subset.items:
            scores = estimates(selection, subset.rows(selection, texts, rows))
            subsets[subset.name] = SubsetResult(len(subset.items), scores)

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
        scores=estimates(selection, rows),
        subsets=subsets,
        labelled_units={family: count for family, count in covered.items() if count < len(units)},
        left_out=selection.left_out,
        sealed=submission.sealed,
        unranked_because=unranked_because,
        trained_against=submission.header.trained_against or [],
        columns=selection.columns,
        _records=lambda: item_records(submission, selection),
    )


def _unranked_because(submission: Submission) -> str | None:
    header, split, task = submission.header, submission.split, submission.split.task
    if header.is_reference_point:
        return "it is a model-written reference point, which shows the headroom"
    if task.spec.folder and not split.digest.startswith(header.split_digest):
        return OLD_TABLE
    track = task.track(header.uses)
    if (score := task.spec.ranking.get(track)) in learned_rewards(task, header.trained_against):
        return f"it was trained against {score}, and a model can learn to please a learned judge without being right"
    return task.policy.unranked_because(track, header.uses or (), header.pool_limit)


def units_with(split: Split, texts: Mapping[str, str]) -> list[str]:
    return [unit for unit, ids in split.units.items() if any(item in texts for item in ids)]


def submission_rows(
    selection: Selection, submission: Submission, units: Sequence[str], texts: Mapping[str, str], previews: bool = False
) -> list[Floats]:
    """Return each metric's rows for `texts`, which are some of the submission's. Those that it has stored are used."""
    has_whole_units = len(texts) == sum(len(submission.split.units[unit]) for unit in units)
    known = submission.stored_rows if has_whole_units else {}
    stored = {one.family: known.get((one.family, one.signature)) for one in selection.metrics} if known else {}
    missing = selection.only([one for one in selection.metrics if not stored.get(one.family)])
    fresh = iter(metric_rows(missing, units, texts, preview_of=submission if previews else None))
    return [
        np.array([rows[unit] for unit in units], dtype=float) if (rows := stored.get(one.family)) else next(fresh)
        for one in selection.metrics
    ]


def rows_for(chosen: Selection, selection: Selection, rows: Sequence[Floats]) -> list[Floats]:
    """Return the rows of the chosen metrics, given those of a selection that has them all."""
    return [rows[selection.metrics.index(metric)] for metric in chosen.metrics]


def metric_rows(
    selection: Selection,
    units: Sequence[str],
    texts: Mapping[str, str],
    *,
    warns: bool = True,
    preview_of: Submission | None = None,
) -> list[Floats]:
    """The score that ranks is computed first. With `preview_of`, it is shown at once if a model still has to run."""
    ranking = next((name for name in main_scores(selection.task)[:1] if name in selection.names), None)
    waiting = sorted(selection.metrics, key=lambda metric: ranking not in metric.names)
    rows, warnings = {}, dict[str, None]()
    while waiting:
        metric = waiting.pop(0)
        own = rows[metric.family] = np.asarray(metric.rows(units, texts), dtype=float)
        if own.ndim != 2 or len(own) != len(units) or not np.isfinite(own).all():
            raise InputError(f"The metric {metric.family} must give a row of finite numbers for each image or post.")
        warnings.update(dict.fromkeys(metric.warnings(texts) if warns else ()))
        if preview_of and ranking and ranking in metric.names and not all(one.lexical for one in waiting):
            found = estimates(selection.only([metric]), [own])[ranking]
            shown = selection.columns[ranking].with_interval(found.value, found.low, found.high)
            console.note(f"{console.short_name(preview_of.system)}: {ranking} {shown}. The other metrics follow.")
    for warning in warnings:
        console.warn(warning)
    return [rows[metric.family] for metric in selection.metrics]


def signatures(split: Split, selection: Selection) -> dict[str, str]:
    return {
        "task": split.task.signature,
        "split": split.signature,
        **{metric.family: metric.signature for metric in selection.metrics},
        "intervals": statistics.SIGNATURE,
    }


def join_signature(parts: Mapping[str, str]) -> str:
    return "|".join(f"{name}:{part}" for name, part in parts.items())


def estimates(selection: Selection, rows: Sequence[Floats]) -> dict[str, Estimate]:
    if not rows:  # as for a control on which none of the task's metrics means anything
        return {}
    weights = statistics.resampling_weights(len(rows[0]))
    found = {}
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
            found[name] = Estimate(rounded(value), *map(rounded, statistics.interval(resampled[name])))
    return {name: found[name] for name in selection.names}


def control_submission(split: Split, name: str) -> Submission:
    control = split.task.control(name)
    header = Header(uses=list(control.uses), description=control.description)
    return Submission(split, name, header, control.predict(split))


def control_selection(submission: Submission, metrics: str | Sequence[str], device: str) -> Selection:
    """Select the metrics, less those that mean nothing for this control's texts."""
    return select(submission.split, metrics, device, without=submission.split.task.control(submission.system).without)


def score_control(submission: Submission, metrics: str | Sequence[str] = "all", device: str = "auto") -> Result:
    return score_submission(submission, control_selection(submission, metrics, device))
