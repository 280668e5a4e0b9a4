"""Many systems' scores side by side: means over their runs, the best of each column, and tests against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from isicbench.errors import InputError
from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Columns
from isicbench.metrics.selection import Selection
from isicbench.scoring import statistics
from isicbench.scoring.paired import paired_differences
from isicbench.scoring.results import rounded, slice_label, stored_form
from isicbench.scoring.rows import TEST_KEYS, Row
from isicbench.scoring.runs import SystemRun
from isicbench.scoring.scorer import result_of, rows_for, submission_rows, units_with, with_slices
from isicbench.scoring.subsets import Slicing, Subset, few_units_note, scores_within
from isicbench.scoring.training_rewards import learned_rewards
from isicbench.support import console


@dataclass(frozen=True)
class ScoreTable:
    task: str
    split: str
    items: dict[str, int]  # by subset, and by each slice's label
    rows: list[Row]
    signature: str
    baseline: str | None = None
    partial: bool = False
    notes: list[str] = field(default_factory=list)
    columns: Columns = field(default_factory=Columns, repr=False, compare=False)
    sliced_by: str | None = None
    slices: Sequence[str] = ()

    def to_json(self) -> dict[str, Any]:
        labels = {slice_label(self.sliced_by, name): name for name in self.slices}
        subsets = {subset: count for subset, count in self.items.items() if subset not in labels}

        def figures(row: Row, subset: str) -> dict[str, Any]:
            return {name: row.figures(subset, name) for name in self.columns if row.has(subset, name)}

        def described(row: Row) -> dict[str, Any]:
            own = {"figures": {subset: figures(row, subset) for subset in subsets}, "track": row.track}
            runs = {"files": list(row.files), "seeds": list(row.seeds), "trained_against": list(row.trained_against)}
            return {"system": row.system, "kind": row.kind, **own, **runs}

        slices = {
            name: {"items": self.items[label], "figures": {row.system: figures(row, label) for row in self.rows}}
            for label, name in labels.items()
        }
        parts = {"items": subsets, "rows": list(map(described, self.rows)), "slices": slices}
        return stored_form(replace(self, rows=[])) | parts

    def is_best(self, row: Row, subset: str, name: str) -> bool:
        """Return whether it is the best measured row of its track. Rows that are equal as printed share the place."""
        score = self.columns[name]
        rivals = [one for one in self.rows if one.kind == row.kind == "entry" and one.track == row.track]
        rivals = [one for one in rivals if name not in one.trained_against]
        if len(rivals) < 2 or not score.has_best or name in row.trained_against or not row.has(subset, name):
            return False
        best = (min if score.lower_is_better else max)(one.value(subset, name) for one in rivals)
        return score.format(row.value(subset, name)) == score.format(best)


def tabulate(
    systems: Mapping[str, Sequence[SystemRun]],
    selection: Selection,
    subsets: Sequence[str],
    baseline: str | None,
    slicing: Slicing | None = None,
) -> ScoreTable:
    """Score every run on the items that all of them have."""
    every = [run.submission for runs in systems.values() for run in runs]
    split = every[0].split
    if not (shared := dict.fromkeys((item for item in split.ids if all(item in one.texts for one in every)), "")):
        raise InputError("No item is in all the files, so there is nothing to compare. Use runs on the same items.")
    if any(len(one.texts) > len(shared) for one in every):
        console.warn(f"The files have different items, so all are scored on the {len(shared):,} that they share.")
    units = units_with(split, shared)
    parts = {name: (Subset.named(split, name, units, shared).require_items(), selection) for name in subsets}
    pieces = slicing.subsets(units, shared) if slicing else []
    by, within = slicing.by if slicing else None, scores_within(selection, pieces)
    parts |= {slice_label(by, piece.name): (piece, within) for piece in pieces}

    # By subset and then by system: each metric's (runs, units, columns).
    rows: dict[str, dict[str, list[Floats]]] = {name: {} for name in parts}
    table = []
    for name, runs in systems.items():
        rewards = [one for run in runs for one in learned_rewards(split.task, run.submission.header.trained_against)]
        cut = [replace(run.submission, texts={item: run.submission.texts[item] for item in shared}) for run in runs]
        scored = [(one, submission_rows(selection, one, units, one.texts)) for one in cut]
        for label, (part, chosen) in parts.items() if baseline else ():
            inside = (part.rows(chosen, one.texts, rows_for(chosen, selection, own)) for one, own in scored)
            rows[label][name] = [np.stack(of_metric) for of_metric in zip(*inside, strict=True)]
        results = []
        for one, own in scored:
            result = result_of(one, selection, units, own)
            results.append(with_slices(result, slicing, selection, units, one.texts, own) if slicing else result)
        files, seeds = [str(run.file) for run in runs if run.file], [run.seed for run in runs]
        table.append(replace(Row.of(results, files=files, seeds=seeds, trained_against=rewards), system=name))
    for label, (_, chosen) in parts.items() if baseline else ():
        _add_tests(table, label, chosen, rows[label], str(baseline))

    last, items = results[-1], {label: len(part.items) for label, (part, _) in parts.items()}
    notes = [
        f"{family} uses the {count:,} of {last.units:,} images that have labels."
        for family, count in last.labelled_units.items()
    ]
    notes += few_units_note(len(piece.units) for piece in pieces)
    described = last.signature, baseline, last.partial, notes, selection.columns
    return ScoreTable(last.task, last.split, items, table, *described, by, [piece.name for piece in pieces])


def _add_tests(
    table: Sequence[Row], subset: str, selection: Selection, rows: Mapping[str, list[Floats]], baseline: str
) -> None:
    """Test each row against the baseline, if the two are of one track."""
    track = next(row.track for row in table if row.system == baseline)
    others = [row for row in table if row.system != baseline and row.track == track]
    tests = [paired_differences(selection, rows[row.system], rows[baseline]) for row in others]
    for name in selection.names:
        corrected = statistics.holm_adjusted(np.array([own[name].p for own in tests]))
        for row, own, p in zip(others, tests, corrected, strict=True):
            figures = own[name].value, own[name].low, own[name].high, own[name].p, p
            row.tests[subset, name] = dict(zip(TEST_KEYS, map(rounded, figures), strict=True))
