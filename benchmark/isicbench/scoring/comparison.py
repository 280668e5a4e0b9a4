"""Comparing two submissions unit by unit."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from isicbench.errors import InputError
from isicbench.metrics import Selection
from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Columns
from isicbench.scoring import statistics
from isicbench.scoring.results import WHOLE, rounded, stored_form
from isicbench.scoring.scorer import join_signature, metric_rows, signatures, units_with
from isicbench.scoring.subsets import Subset
from isicbench.submissions.submission import Submission


@dataclass(frozen=True)
class Difference:
    """The first submission's score minus the second's, its 95% interval, and a two-sided p-value."""

    value: float
    low: float
    high: float
    p: float
    first: float
    second: float


@dataclass(frozen=True)
class Gap:
    """A post or an image on which the two submissions score differently."""

    unit: str
    score: str
    first: float
    second: float
    texts: dict[str, tuple[str, str]]  # id -> both texts, where they differ


@dataclass(frozen=True)
class Comparison:
    task: str
    split: str
    first: str
    second: str
    tracks: tuple[str, str]
    items: int
    partial: bool
    signature: str
    differences: dict[str, Difference]
    largest_gaps: list[Gap]
    columns: Columns = field(default_factory=Columns, repr=False, compare=False)
    subset: str = WHOLE

    def to_json(self) -> dict[str, Any]:
        return stored_form(self)


def check_pair(first: Submission, second: Submission) -> None:
    places = [f"{entry.split.task.name} {entry.split.name}" for entry in (first, second)]
    if places[0] != places[1]:
        raise InputError(
            f"{first.system} is for {places[0]}, but {second.system} is for {places[1]}. "
            "A paired comparison needs the same items; name them with --task and --split."
        )
    if first.texts.keys().isdisjoint(second.texts):
        raise InputError(f"{first.system} and {second.system} share no item, so there is nothing to pair.")


def compare_submissions(
    first: Submission, second: Submission, selection: Selection, gaps: int, subset: str = WHOLE
) -> Comparison:
    split = first.split
    shared = [item for item in first.texts if item in second.texts]
    texts = [{item: entry.texts[item] for item in shared} for entry in (first, second)]
    units = units_with(split, texts[0])
    part = Subset(split, subset, units, texts[0]).require_items()
    first_rows, second_rows = (part.rows(selection, side, metric_rows(selection, units, side)) for side in texts)
    units = part.units
    weights = statistics.resampling_weights(len(units))
    tracks = split.task.track(first.header.uses), split.task.track(second.header.uses)
    ranking = split.task.spec.ranking.get(tracks[0], "")
    lead = ranking if ranking in selection.names else selection.names[0]

    differences, largest = {}, []
    for metric, ours, theirs in zip(selection.metrics, first_rows, second_rows, strict=True):
        scores = metric.reduce(ours.sum(0)), metric.reduce(theirs.sum(0))
        resampled = statistics.differences(metric.reduce, weights @ ours, weights @ theirs)
        for name, p in statistics.randomisation_p(ours, theirs, metric.reduce).items():
            one, other = scores[0][name], scores[1][name]
            figures = (float(one - other), *statistics.interval(resampled[name]), p, float(one), float(other))
            differences[name] = Difference(*map(rounded, figures))
        if lead in metric.names:
            by_unit = metric.reduce(ours)[lead], metric.reduce(theirs)[lead]
            largest = _largest_gaps(first, second, units, lead, by_unit, gaps)
    return Comparison(
        task=split.task.name,
        split=split.name,
        first=first.system,
        second=second.system,
        tracks=tracks,
        items=len(part.items),
        partial=len(shared) < len(split.ids),
        signature=join_signature(signatures(split, selection)),
        differences={name: differences[name] for name in selection.names},
        largest_gaps=largest,
        columns=selection.columns,
        subset=subset,
    )


def _largest_gaps(
    first: Submission,
    second: Submission,
    units: Sequence[str],
    score: str,
    by_unit: Sequence[Floats],
    count: int,
) -> list[Gap]:
    sizes = abs(by_unit[0] - by_unit[1]).round(6)
    gaps = []
    for index in np.argsort(-sizes, kind="stable")[: min(count, np.count_nonzero(sizes))]:
        ids = [item for item in first.split.units[units[index]] if item in first.texts and item in second.texts]
        texts = {item: (first.texts[item], second.texts[item]) for item in ids}
        differing = {item: pair for item, pair in texts.items() if pair[0] != pair[1]}
        gaps.append(Gap(units[index], score, rounded(by_unit[0][index]), rounded(by_unit[1][index]), differing))
    return gaps
