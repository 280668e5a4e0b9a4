"""Many systems' scores side by side: means over their runs, the best of each column, and tests against a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import stdev
from typing import Any

import numpy as np

from isicbench import console
from isicbench.errors import InputError
from isicbench.metrics import Selection
from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Columns
from isicbench.scoring import seeds, statistics
from isicbench.scoring.results import Result, rounded, stored_form
from isicbench.scoring.runs import SystemRun
from isicbench.scoring.scorer import metric_rows, result_of, units_with
from isicbench.scoring.subsets import Subset


@dataclass(frozen=True)
class Figure:
    value: float  # the mean of the runs
    sd: float | None = None  # between them
    low: float | None = None  # the 95% interval; None for a reported figure
    high: float | None = None
    runs: list[float] = field(default_factory=list)
    difference: float | None = None  # from the baseline
    difference_low: float | None = None
    difference_high: float | None = None
    p: float | None = None
    corrected_p: float | None = None  # for the number of systems


@dataclass(frozen=True)
class SystemRow:
    system: str
    kind: str  # entry or reported
    figures: dict[str, dict[str, Figure]]  # by subset and score
    track: str = ""
    files: list[str] = field(default_factory=list)
    seeds: list[int | None] = field(default_factory=list)  # one for each run

    @classmethod
    def of_results(
        cls, system: str, runs: Sequence[Result], subsets: Sequence[str], names: Sequence[str]
    ) -> "SystemRow":
        def figure(subset: str, name: str) -> Figure:
            estimates = [run.by_subset()[subset][name] for run in runs]
            mean, values = seeds.mean_estimate(estimates), [estimate.value for estimate in estimates]
            return Figure(mean.value, rounded(stdev(values)) if len(runs) > 1 else None, mean.low, mean.high, values)

        figures = {subset: {name: figure(subset, name) for name in names} for subset in subsets}
        return cls(system, "entry", figures, runs[0].track, seeds=[None] * len(runs))


@dataclass(frozen=True)
class ScoreTable:
    task: str
    split: str
    items: dict[str, int]  # by subset
    rows: list[SystemRow]
    signature: str
    baseline: str | None = None
    partial: bool = False
    notes: list[str] = field(default_factory=list)
    columns: Columns = field(default_factory=Columns, repr=False, compare=False)

    def to_json(self) -> dict[str, Any]:
        return stored_form(self)

    def is_best(self, row: SystemRow, subset: str, name: str) -> bool:
        """Among the measured rows of its track. Those that are equal as printed share the place."""
        score = self.columns[name]
        rivals = [one for one in self.rows if one.kind == row.kind == "entry" and one.track == row.track]
        if len(rivals) < 2 or not score.has_best:
            return False
        best = (min if score.lower_is_better else max)(one.figures[subset][name].value for one in rivals)
        return score.format(row.figures[subset][name].value) == score.format(best)


def tabulate(
    systems: Mapping[str, Sequence[SystemRun]], selection: Selection, subsets: Sequence[str], baseline: str | None
) -> ScoreTable:
    """On the items that all the runs have."""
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
        row = SystemRow.of_results(name, results, subsets, selection.names)
        table.append(replace(row, files=[str(run.file) for run in runs if run.file], seeds=[run.seed for run in runs]))

    for subset, within in rows.items() if baseline else ():
        others = [row for row in table if row.system != baseline]
        tests = [_tests(selection, within[row.system], within[str(baseline)]) for row in others]
        for name in selection.names:
            corrected = statistics.holm_adjusted(np.array([own[name].p for own in tests]))
            for row, own, p in zip(others, tests, corrected, strict=True):
                keys = ("difference", "difference_low", "difference_high", "p", "corrected_p")
                found: dict[str, Any] = dict(zip(keys, map(rounded, (*own[name], p)), strict=True))
                row.figures[subset][name] = replace(row.figures[subset][name], **found)

    last = results[-1]
    items = {subset: last.subsets[subset].items if subset in last.subsets else last.items for subset in subsets}
    notes = [
        f"{family} uses the {count:,} of {last.units:,} images that have labels."
        for family, count in last.labelled_units.items()
    ]
    return ScoreTable(
        last.task, last.split, items, table, last.signature, baseline, last.partial, notes, selection.columns
    )


def _tests(selection: Selection, first: Sequence[Floats], second: Sequence[Floats]) -> dict[str, seeds.Test]:
    """Two single runs get the test of `isicbench compare`."""
    units = first[0].shape[1]
    weights, tests = statistics.resampling_weights(units), {}
    for metric, ours, theirs in zip(selection.metrics, first, second, strict=True):
        one, other = (seeds.scored(rows, weights, metric.reduce) for rows in (ours, theirs))
        if len(ours) == len(theirs) == 1:
            for name, p in statistics.randomisation_p(ours[0], theirs[0], metric.reduce).items():
                ends = statistics.interval(one[name].resampled[0] - other[name].resampled[0])
                tests[name] = seeds.Test(float(one[name].values[0] - other[name].values[0]), *ends, p)
        else:
            wanted = (name for name in one if name in selection.names)
            tests |= {name: seeds.difference_over_seeds(one[name], other[name], units) for name in wanted}
    return tests
