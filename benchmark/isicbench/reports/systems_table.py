"""A table of many systems, laid out for a paper."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product

from isicbench.metrics.columns import Score
from isicbench.reports.render import Cell, Grid, Report
from isicbench.scoring.results import WHOLE
from isicbench.scoring.rows import Row
from isicbench.scoring.seeds import LEVEL
from isicbench.scoring.tabulating import ScoreTable

_MOST_SIDE_BY_SIDE = 9  # columns


def table_report(
    table: ScoreTable,
    table_format: str = "text",
    caption: str = "",
    label: str = "",
    transpose: bool = False,
    raw_latex: str = "",
) -> Report:
    """The subsets stand side by side where they fit. With `transpose`, each score has a row."""
    scores, subsets = list(table.columns.values()), list(table.items)
    kinds = dict.fromkeys((row.kind, row.track) for row in table.rows)
    blocks = [[row for row in table.rows if (row.kind, row.track) == kind] for kind in kinds]
    if transpose:
        systems = [(subset, row) for subset in subsets for block in blocks for row in block]
        columns = [("" if subsets == [WHOLE] else subset, row_label(table, row)) for subset, row in systems]
        titles = _titles(scores)
        cells = [
            [[titles[score], *(_cell(table, row, subset, score) for subset, row in systems)] for score in group]
            for _, group in groupby(scores, lambda score: score.group)
        ]
    elif table.slices:
        columns = [
            ("", "system"),
            ("", "items"),
            ("", f"95% interval of {scores[0].title}"),
            *_headings(scores, WHOLE, 1),
        ]
        cells = [[_slice_row(table, row, subset) for rows in blocks for row in rows] for subset in subsets]
    elif len(subsets) == 1 or len(subsets) * len(scores) <= _MOST_SIDE_BY_SIDE:
        columns = [heading for subset in subsets for heading in _headings(scores, subset, len(subsets))]
        places = [(subset, score) for subset in subsets for score in scores]
        cells = [
            [[row_label(table, row), *(_cell(table, row, *at) for at in places)] for row in rows] for rows in blocks
        ]
    else:
        columns = [("", "subset"), *_headings(scores, WHOLE, 1)]
        cells = [
            [[row_label(table, row), subset, *(_cell(table, row, subset, score) for score in scores)] for row in rows]
            for subset in subsets
            for rows in blocks
        ]
    counted = list(table.items.items())[: len(subsets) - len(table.slices)]
    sizes = ", ".join(f"{count:,} items" if name == WHOLE else f"{name}: {count:,}" for name, count in counted)
    subject = f"{table.task} {table.split} ({sizes})"
    legend = list(_legend(table, "•" if table_format == "text" else "Bold"))
    is_latex = table_format == "latex"  # its notes are comments, so the caption carries the legend
    title = caption or f"Scores on {subject}."
    if raw_latex:
        title = " ".join(legend)
    elif is_latex and legend:
        title = " ".join([title if title.endswith((".", "?", "!", ":")) else f"{title}.", *legend])
    first = "score" if transpose else "slice" if table.slices else "system"
    shown = Grid(title, [("", first), *columns], cells, label, raw_latex)
    notes = [*(() if is_latex else legend), f"Signature: {table.signature}"]
    return Report(subject, [shown], notes, list(_records(table)))


def row_label(table: ScoreTable, row: Row) -> str:
    has_tracks = len({one.track for one in table.rows if one.kind == "entry"}) > 1
    return f"{row.system}*" if row.kind == "reported" else f"{row.system} ({row.track})" if has_tracks else row.system


def _slice_row(table: ScoreTable, row: Row, subset: str) -> list[str]:
    scores = list(table.columns.values())
    ends = " to ".join(row.cell(subset, scores[0], end) for end in ("low", "high"))
    about = [
        subset,
        row_label(table, row),
        f"{table.items[subset]:,}",
        ends if row.has(subset, scores[0].name) else "-",
    ]
    return [*about, *(_cell(table, row, subset, score) for score in scores)]


def _titles(scores: Sequence[Score]) -> dict[Score, str]:
    has_groups = len({score.group for score in scores}) > 1
    return {score: score.title if has_groups else score.heading for score in scores}


def _headings(scores: Sequence[Score], subset: str, subsets: int) -> list[tuple[str, str]]:
    if subsets > 1:
        return [(subset, score.title) for score in scores]
    # A group of one needs no line of its own.
    runs = [list(members) for _, members in groupby(scores, lambda score: score.group)]
    return [(score.group, score.heading) if len(run) > 1 else ("", score.title) for run in runs for score in run]


def _cell(table: ScoreTable, row: Row, subset: str, score: Score) -> str:
    if not row.has(subset, score.name):
        return "-"
    figures = row.figures(subset, score.name)
    sd = "" if figures["sd"] is None else score.format(figures["sd"])
    is_significant = figures["corrected_p"] is not None and figures["corrected_p"] < LEVEL
    is_best = table.is_best(row, subset, score.name)
    return Cell.of(row.cell(subset, score), sd, is_best=is_best, is_significant=is_significant)


def _legend(table: ScoreTable, best: str) -> Iterator[str]:
    measured = [row for row in table.rows if row.kind == "entry"]
    counts = sorted({len(row.runs) for row in measured} - {1})
    if counts:
        yield f"Mean ± SD over {' or '.join(map(str, counts))} seeds."
    if any(table.is_best(row, subset, name) for row in measured for subset in table.items for name in table.columns):
        among = " of its track" if len({row.track for row in measured}) > 1 else ""
        yield f"{best}: the best{among}{', of those measured' if len(measured) < len(table.rows) else ''}."
    if lower := [score.title for score in table.columns.values() if score.lower_is_better]:
        yield f"Lower is better for {', '.join(lower)}."
    for row in measured:
        if rewards := [name for name in dict.fromkeys(row.trained_against) if name in table.columns]:
            yield f"{row.system} was trained against {' and '.join(rewards)}, and so does not compete there."
    if table.baseline and len({row.track for row in measured}) > 1:
        yield f"Systems of another track than {table.baseline} saw other inputs, and are not tested against it."
    if any(row.tests for row in measured):
        over = "over seeds and items" if counts else "over items"
        yield (
            f"†: differs from {table.baseline} at the {LEVEL:.0%} level, in a paired test {over}, with Holm's "
            f"correction in each column{' of a slice, and none across slices' * bool(table.slices)}."
        )
        if counts and (single := [row.system for row in measured if len(row.runs) == 1]):
            yield f"With one run, the test takes as fixed: {', '.join(single)}."
    if table.partial:
        yield "This is only a part of the split."
    yield from table.notes


def _records(table: ScoreTable) -> Iterator[dict[str, str | float | None]]:
    for row in table.rows:
        for subset, name in (place for place in product(table.items, table.columns) if row.has(*place)):
            place = {"system": row.system, "kind": row.kind, "track": row.track, "subset": subset, "score": name}
            yield {**place, **row.figures(subset, name), "runs": len(row.runs) or None, "items": table.items[subset]}
