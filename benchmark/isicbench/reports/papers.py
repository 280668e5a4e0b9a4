"""The figures that come with the package: the papers' rows and tables, and our stored results beside them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from isicbench.errors import InputError, unknown
from isicbench.metrics.registry import describe
from isicbench.reports.render import Cell, Grid, Report
from isicbench.scoring.results import WHOLE, Result
from isicbench.scoring.rows import Row
from isicbench.scoring.tabulating import ScoreTable
from isicbench.support import paths
from isicbench.support.formats import read_text
from isicbench.tasks import named_task
from isicbench.tasks.muse.task import post_statistics


@dataclass(frozen=True)
class PaperTable:
    title: str
    tasks: list[str]  # those that it may be filled from; the stored results are of the first
    split: str = "test"
    scores: list[str] = field(default_factory=list)
    subsets: list[str] = field(default_factory=lambda: [WHOLE])
    systems: dict[str, str] = field(default_factory=dict)  # each reported row, with the reference system for it
    transpose: bool = False
    statistics: dict[str, dict[str, float]] = field(default_factory=dict)  # of the data, in place of scores
    note: str = ""


def stored_entry(task: str, split: str, system: str) -> Result | None:
    """A reference system's result, as it came with the package."""
    path = paths.shipped(f"leaderboard/results/{task}/entries/{system}{'' if split == 'test' else f'.{split}'}.json")
    return Result.load(path) if path.exists() else None


def stored_controls(task: str) -> dict[str, Result]:
    folder = paths.shipped(f"leaderboard/results/{task}/controls")
    return {path.stem: Result.load(path) for path in sorted(folder.glob("*.json"))}


def published() -> dict[str, Any]:
    return tomllib.loads(read_text(paths.shipped("leaderboard/published.toml")))


def reported_rows(task: str, split: str) -> list[Row]:
    return [
        Row(row["system"], "reported", {WHOLE: row["scores"], **row.get("subsets", {})}, paper["source"], note=note)
        for paper in published()["papers"]
        if (note := paper["notes"].get(task)) is not None and split == paper["split"]
        for row in paper["rows"]
    ]


def paper_table(name: str) -> PaperTable:
    tables = published()["tables"]
    if name.lower() not in tables:
        raise unknown("table of a paper", name, tables)
    return PaperTable(**tables[name.lower()])


def from_stored(paper: PaperTable) -> ScoreTable:
    task = named_task(paper.tasks[0])
    results = [result for system in paper.systems.values() if (result := stored_entry(task.name, paper.split, system))]
    if not results:
        raise InputError(f"This install has no stored results for {task.name} {paper.split}. Name some files.")
    rows = [Row.of([result], seeds=[None]) for result in results]
    first = results[0]
    items = {subset: first.items if subset == WHOLE else first.subsets[subset].items for subset in paper.subsets}
    return ScoreTable(task.name, paper.split, items, rows, first.signature, columns=describe(task, paper.scores))


def check_fits(paper: PaperTable, task: str, split: str) -> None:
    if task not in paper.tasks or split != paper.split:
        raise InputError(
            f"That table is for the {paper.split} split of {' or '.join(paper.tasks)}, and the files are for "
            f"{task} {split}. Use other files, or leave out --paper."
        )


def with_reported(table: ScoreTable, paper: PaperTable) -> ScoreTable:
    by_name = {row.system: row for row in reported_rows(table.task, table.split)}
    reported = [by_name[name] for name in paper.systems]
    note = f"* Reported, not recomputed: {reported[0].provenance}. {reported[0].note}"
    return replace(table, rows=[*table.rows, *reported], notes=[*table.notes, note])


def statistics_report(paper: PaperTable, caption: str, label: str) -> Report:
    """The data's own figures, measured where the task is prepared."""
    task = named_task(paper.tasks[0])
    kinds = {"measured": post_statistics(task) if task.can_score() else {}, "reported": paper.statistics}
    names: Sequence[str] = list(next(iter(paper.statistics.values())))

    def cell(value: float) -> Cell:
        return Cell.of(f"{value:,}" if isinstance(value, int) else f"{value:.2f}")

    blocks = [
        [[split + "*" * (kind == "reported"), *(cell(own[name]) for name in names)] for split, own in splits.items()]
        for kind, splits in kinds.items()
    ]
    records: list[dict[str, str | float | None]] = [
        {"kind": kind, "split": split, "figure": name, "value": own[name]}
        for kind, splits in kinds.items()
        for split, own in splits.items()
        for name in names
    ]
    notes = [] if kinds["measured"] else [f"To measure these, run `isicbench data prepare {task.name} --no-images`."]
    columns = [("", "split"), *((group, heading) for group, _, heading in (name.rpartition(" ") for name in names))]
    return Report(task.name, [Grid(f"{caption or paper.title} {paper.note}", columns, blocks, label)], notes, records)
