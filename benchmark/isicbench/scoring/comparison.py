"""Comparing two submissions unit by unit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from isicbench.errors import InputError
from isicbench.metrics.columns import Columns
from isicbench.metrics.selection import Selection
from isicbench.scoring.paired import differences_of_runs
from isicbench.scoring.results import WHOLE, Difference, rounded, slice_label, stored_form
from isicbench.scoring.scorer import join_signature, rows_for, signatures, submission_rows, units_with
from isicbench.scoring.subsets import Slicing, Subset, scores_within
from isicbench.submissions.submission import Submission
from isicbench.support import notebooks

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class Gap:
    """A post or an image on which the two submissions score differently."""

    unit: str
    score: str
    first: float
    second: float
    texts: dict[str, tuple[str, str]]  # id -> both texts, where they differ


@dataclass(frozen=True)
class ComparedSlice:
    items: int
    units: int
    differences: dict[str, Difference]


@dataclass(frozen=True, repr=False)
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
    sliced_by: str | None = None
    slices: dict[str, ComparedSlice] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        return stored_form(self)

    def to_pandas(self) -> "DataFrame":
        """A row for each score, and again for each slice."""
        return notebooks.data_frame(self.records())

    def records(self) -> Iterator[dict[str, Any]]:
        systems = {"first_system": self.first, "second_system": self.second}
        parts = {slice_label(self.sliced_by, name): part.differences for name, part in self.slices.items()}
        for subset, differences in {self.subset: self.differences, **parts}.items():
            for name, difference in differences.items():
                yield {**systems, "score": name, **vars(difference), "signature": self.signature, "subset": subset}

    def __repr__(self) -> str:
        shown = (
            f"{name} {self.columns[name].format(self.differences[name].value)}" for name in self.columns.leading(3)
        )
        return f"<Comparison {self._title()}: {', '.join(shown)}>"

    def _repr_html_(self) -> str:
        rows = [
            [one["subset"], one["score"], score.with_interval(one["value"], one["low"], one["high"]), f"{one['p']:.4f}"]
            for one in self.records()
            if not (score := self.columns[one["score"]]).section.breakdown
        ]
        table = notebooks.table(self._title(), ["subset", "score", "difference (95% interval)", "p"], rows)
        return notebooks.block([table], [f"Signature: {self.signature}"])

    def _title(self) -> str:
        return f"{self.first!r} minus {self.second!r} on {self.task} {self.split}, {self.items:,} items"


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
    first: Submission,
    second: Submission,
    selection: Selection,
    gaps: int,
    subset: str = WHOLE,
    slicing: Slicing | None = None,
) -> Comparison:
    split = first.split
    shared = [item for item in first.texts if item in second.texts]
    texts = [{item: entry.texts[item] for item in shared} for entry in (first, second)]
    units = units_with(split, texts[0])
    part = Subset.named(split, subset, units, texts[0]).require_items()
    whole = [submission_rows(selection, entry, units, own) for entry, own in zip((first, second), texts, strict=True)]
    first_rows, second_rows = (part.rows(selection, *side) for side in zip(texts, whole, strict=True))

    def compared(piece: Subset, chosen: Selection) -> ComparedSlice:
        sides = (
            piece.rows(chosen, own, rows_for(chosen, selection, rows)) for own, rows in zip(texts, whole, strict=True)
        )
        return ComparedSlice(len(piece.items), len(piece.units), differences_of_runs(chosen, *sides))

    pieces = slicing.subsets(units, texts[0], set(part.items)) if slicing else []
    within = scores_within(selection, pieces)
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
        differences=differences_of_runs(selection, first_rows, second_rows),
        largest_gaps=largest,
        columns=selection.columns,
        subset=subset,
        sliced_by=slicing.by if slicing else None,
        slices={piece.name: compared(piece, within) for piece in pieces},
    )
