"""Comparing two submissions unit by unit."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from isicbench.errors import InputError
from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Columns
from isicbench.metrics.selection import Selection
from isicbench.scoring import seeds, statistics
from isicbench.scoring.results import WHOLE, Difference, rounded, stored_form
from isicbench.scoring.scorer import Subset, join_signature, metric_rows, signatures, units_with
from isicbench.submissions.submission import Submission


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
    found = paired_differences(selection, *([rows[None] for rows in side] for side in (first_rows, second_rows)))
    tracks = split.task.track(first.header.uses), split.task.track(second.header.uses)
    ranking = split.task.spec.ranking.get(tracks[0], "")
    lead = ranking if ranking in selection.names else selection.names[0]

    place = next(place for place, metric in enumerate(selection.metrics) if lead in metric.names)
    by_unit = [selection.metrics[place].reduce(side[place])[lead] for side in (first_rows, second_rows)]
    sizes, largest = abs(by_unit[0] - by_unit[1]).round(6), []
    for index in np.argsort(-sizes, kind="stable")[: min(gaps, np.count_nonzero(sizes))]:
        pairs = {item: (texts[0][item], texts[1][item]) for item in split.units[part.units[index]] if item in texts[0]}
        differing = {item: pair for item, pair in pairs.items() if pair[0] != pair[1]}
        largest.append(Gap(part.units[index], lead, rounded(by_unit[0][index]), rounded(by_unit[1][index]), differing))
    return Comparison(
        task=split.task.name,
        split=split.name,
        first=first.system,
        second=second.system,
        tracks=tracks,
        items=len(part.items),
        partial=len(shared) < len(split.ids),
        signature=join_signature(signatures(split, selection)),
        differences={name: Difference(*map(rounded, astuple(found[name]))) for name in selection.names},
        largest_gaps=largest,
        columns=selection.columns,
        subset=subset,
    )


def paired_differences(
    selection: Selection, first: Sequence[Floats], second: Sequence[Floats]
) -> dict[str, Difference]:
    """Test each score, given each metric's rows (runs, units, columns) for two systems."""
    units = first[0].shape[1]
    weights, found = statistics.resampling_weights(units), {}
    for metric, ours, theirs in zip(selection.metrics, first, second, strict=True):
        one, other = (seeds.scored(rows, weights, metric.reduce) for rows in (ours, theirs))
        if len(ours) == len(theirs) == 1:
            for name, p in statistics.randomisation_p(ours[0], theirs[0], metric.reduce).items():
                ends = statistics.interval(one[name].resampled[0] - other[name].resampled[0])
                values = one[name].values[0], other[name].values[0]
                found[name] = Difference(values[0] - values[1], *ends, p, *values)
        else:
            wanted = (name for name in one if name in selection.names)
            found |= {name: seeds.difference_over_seeds(one[name], other[name], units) for name in wanted}
    return found
