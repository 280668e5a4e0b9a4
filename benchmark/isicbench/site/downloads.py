"""A task's results as CSV and JSON."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from isicbench.board.state import Board
from isicbench.reports.render import as_csv
from isicbench.scoring.results import FORMAT, WHOLE
from isicbench.scoring.rows import Row
from isicbench.site.views import View
from isicbench.submissions.submission import Header


def write_downloads(board: Board, views: Sequence[View], folder: Path) -> None:
    task, whole = views[0].task.name, [view for view in views if view.subset == WHOLE]
    ranks = {(row.slug, view.subset): row.rank for view in views for row in view.entries}
    rows = [(view.track, row) for view in whole for row in (*view.entries, *view.points, *view.unranked)]
    rows += [("", row) for row in (*whole[0].controls, *whole[0].reported)]
    records = [
        {"track": track, "rank": ranks.get((row.slug, str(record["subset"]))), **record, "task": task}
        | _declared(row.header)
        for track, row in rows
        for record in row.records(row.scores[WHOLE])
    ]
    entries = [
        {"rank": ranks.get((entry.stored.slug, WHOLE)), "uses": entry.source.header.uses, "file": entry.source.file}
        | _declared(entry.source.header)
        | entry.result.to_json()
        | {"seeds": [run.source.header.seed for run in entry.runs]}
        | {"subset_ranks": {subset: ranks.get((entry.stored.slug, subset)) for subset in entry.result.subsets}}
        for view in whole
        for entry in (*view.ranking.entries, *view.without_rank)
    ]
    document = {
        "format": FORMAT,
        "task": task,
        "entries": entries,
        "controls": [control.result.to_json() for control in board.controls_of(task)],
        "reported": list(map(_reported, whole[0].papers)),
    }
    # With a BOM, so that a spreadsheet reads names as UTF-8.
    (folder / "results.csv").write_text(as_csv(records), encoding="utf-8-sig")
    (folder / "results.json").write_text(json.dumps(document), encoding="utf-8")


def _declared(header: Header) -> dict[str, str | None]:
    return {"title": header.title, "team": header.team}


def _reported(row: Row) -> dict[str, Any]:
    whole, subsets = row.scores[WHOLE], {name: own for name, own in row.scores.items() if name != WHOLE}
    return {"system": row.system, "source": row.provenance, "scores": whole, "subsets": subsets, "note": row.note}
