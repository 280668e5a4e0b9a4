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
from isicbench.scoring.comparison import paired_differences
from isicbench.scoring.results import rounded, stored_form
from isicbench.scoring.rows import TEST_KEYS, Row
from isicbench.scoring.runs import SystemRun
from isicbench.scoring.scorer import Subset, metric_rows, result_of, units_with
from isicbench.support import console


@dataclass(frozen=True)
class ScoreTable:
    task: str
    split: str
    items: dict[str, int]  # by subset
    rows: list[Row]
    signature: str
    baseline: str | None = None
    partial: bool = False
    notes: list[str] = field(default_factory=list)
    columns: Columns = field(default_factory=Columns, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        def described(row: Row) -> dict[str, Any]:
            figures = {
                subset: {name: row.figures(subset, name) for name in self.columns if row.has(subset, name)}
                for subset in self.items
            }
            runs = {"files": list(row.files), "seeds": list(row.seeds)}
            return {"system": row.system, "kind": row.kind, "figures": figures, "track": row.track, **runs}

        return stored_form(replace(self, rows=[])) | {"rows": list(map(described, self.rows))}

    def is_best(self, row: Row, subset: str, name: str) -> bool:
        """Return whether it is the best measured row of its track. Rows that are equal as printed share the place."""
        score = self.columns[name]
        rivals = [one for one in self.rows if one.kind == row.kind == "entry" and one.track == row.track]
        if len(rivals) < 2 or not score.has_best:
            return False
        best = (min if score.lower_is_better else max)(one.value(subset, name) for one in rivals)
        return score.format(row.value(subset, name)) == score.format(best)


def tabulate(
    systems: Mapping[str, Sequence[SystemRun]], selection: Selection, subsets: Sequence[str], baseline: str | None
) -> ScoreTable:
    """Score every run on the items that all of them have."""
    every = [run.submission for runs in systems.values() for run in runs]
    split = every[0].split
    if not (shared := [item for item in split.ids if all(item in one.texts for one in every)]):
        raise InputError("No item is in all the files, so there is nothing to compare. Use runs on the same items.")
    if any(len(one.texts) > len(shared) for one in every):
        console.warn(f"The files have different items, so all are scored on the {len(shared):,} that they share.")
    units = units_with(split, dict.fromkeys(shared, ""))
    parts = [Subset(split, name, units, shared).require_items() for name in subsets]

    # By subset and then by system: each metric's (runs, units, columns).
    rows: dict[str, dict[str, list[Floats]]] = {name: {} for name in subsets}
    table = []
    for name, runs in systems.items():
        cut = [replace(run.submission, texts={item: run.submission.texts[item] for item in shared}) for run in runs]
        by_run = [metric_rows(selection, units, submission.texts) for submission in cut]
        for part in parts if baseline else ():
            inside = (part.rows(selection, one.texts, own) for one, own in zip(cut, by_run, strict=True))
            rows[part.name][name] = [np.stack(of_metric) for of_metric in zip(*inside, strict=True)]
        results = [result_of(submission, selection, units, own) for submission, own in zip(cut, by_run, strict=True)]
        row = Row.of(results, files=[str(run.file) for run in runs if run.file], seeds=[run.seed for run in runs])
        table.append(replace(row, system=name))
    for subset, within in rows.items() if baseline else ():
        others = [row for row in table if row.system != baseline]
        tests = [paired_differences(selection, within[row.system], within[str(baseline)]) for row in others]
        for name in selection.names:
            corrected = statistics.holm_adjusted(np.array([own[name].p for own in tests]))
            for row, own, p in zip(others, tests, corrected, strict=True):
                figures = own[name].value, own[name].low, own[name].high, own[name].p, p
                row.tests[subset, name] = dict(zip(TEST_KEYS, map(rounded, figures), strict=True))
    last = results[-1]
    items = {subset: last.subsets[subset].items if subset in last.subsets else last.items for subset in subsets}
    notes = [
        f"{family} uses the {count:,} of {last.units:,} images that have labels."
        for family, count in last.labelled_units.items()
    ]
    return ScoreTable(
        last.task, last.split, items, table, last.signature, baseline, last.partial, notes, selection.columns
    )
