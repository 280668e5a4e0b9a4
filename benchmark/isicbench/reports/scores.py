"""A result beside the controls and the papers' rows, laid out as the papers lay theirs out."""

from collections.abc import Iterator, Mapping, Sequence

from isicbench.data.catalogue import task_specs
from isicbench.reports.formats import Report, Table
from isicbench.reports.rows import DIVERSITY, ISIC, LOWER_IS_BETTER, MUSE_ADDED, MUSE_PAPER, WORD_CLASSES, Row
from isicbench.scoring.results import WHOLE, Result, reported_rows, stored_controls
from isicbench.submissions.records import shorten

# A table with a row per system: its title, and its columns.
_SYSTEM_TABLES = {
    "Scores": ISIC,
    "The paper's metrics": MUSE_PAPER,
    "Added metrics": MUSE_ADDED,
    "Diversity": DIVERSITY,
}

# A table with a row per score: its title, and the start of its scores' names.
_SCORE_TABLES = {
    "Coverage F1 by issue": "coverage_f1_",
    **{f"{word.capitalize()}s per explanation": f"pos_{word}_" for word in WORD_CLASSES},
}


def score_report(result: Result) -> Report:
    spec = task_specs()[result.task]
    controls = {name: stored for name, stored in stored_controls(result.task).items() if stored.split == result.split}
    comparable = [name for name in spec.controls if name in controls and controls[name].comparable_with(result)]
    papers = reported_rows(result.task, result.split)
    entry = Row.measured(result, "entry")
    control_rows = [Row.measured(controls[name], "control") for name in comparable]
    paper_rows = [Row.reported(row) for row in papers]

    sizes = {WHOLE: result.items, **{name: subset.items for name, subset in result.subsets.items()}}
    tables = [
        _system_table(f"{title}: {subset}, {items:,} items", subset, shown, [[entry], control_rows, paper_rows])
        for title, columns in _SYSTEM_TABLES.items()
        if (shown := {name: column for name, column in columns.items() if name in result.scores})
        for subset, items in sizes.items()
    ]
    tables += [
        _score_table(title, start, names, entry, paper_rows)
        for title, start in _SCORE_TABLES.items()
        if (names := [name for name in result.scores if name.startswith(start)])
    ]
    notes = list(_notes(result, spec.ranking))
    if len(comparable) < len(controls):
        notes.append("Some controls are not shown: their stored results have other signatures.")
    notes += dict.fromkeys(f"Reported, not recomputed: {row.source}. {row.note}" for row in papers)
    notes.append(f"Signature: {result.signature}")
    records = [record for row in (entry, *control_rows, *paper_rows) for record in row.records(result.scores)]
    title = f"{result.system} on {result.task} {result.split}" + (" (partial)" if result.partial else "")
    return Report(title, tables, notes, records)


def _system_table(
    title: str, subset: str, columns: Mapping[str, tuple[str, str]], groups: Sequence[Sequence[Row]]
) -> Table:
    blocks = [
        [
            [row.label, *(row.cell(subset, name) for name in columns)]
            for row in rows
            if not columns.keys().isdisjoint(row.scores.get(subset, {}))
        ]
        for rows in groups
    ]
    entry = groups[0][0]
    blocks[0] += [[f"  95% {end}", *(entry.cell(subset, name, end) for name in columns)] for end in ("low", "high")]
    return Table(title, [("", "system"), *columns.values()], blocks)


def _score_table(title: str, start: str, names: Sequence[str], entry: Row, papers: Sequence[Row]) -> Table:
    columns, cells = [("", "")], [[name.removeprefix(start) for name in names]]
    for subset in entry.scores:
        group = subset if len(entry.scores) > 1 else ""
        columns.append((group, shorten(entry.system, 20)))
        cells.append([entry.cell(subset, name) for name in names])
        if subset == WHOLE:
            columns.append((group, "95% interval"))
            cells.append([f"{entry.cell(subset, n, 'low')} to {entry.cell(subset, n, 'high')}" for n in names])
        for row in (row for row in papers if names[0] in row.scores.get(subset, {})):
            columns.append((group, f"{row.system}*"))
            cells.append([row.cell(subset, name) for name in names])
    marked = any(heading.endswith("*") for _, heading in columns[2:])
    return Table(f"{title} (* reported)" if marked else title, columns, [list(zip(*cells, strict=True))])


def _notes(result: Result, ranking: Mapping[str, str]) -> Iterator[str]:
    if result.partial:
        yield "Partial, so not rankable. The other rows are for the whole split."
    elif result.unranked_because:
        yield f"Listed but not ranked: {result.unranked_because}."
    elif not result.rankable:
        yield f"{result.task} {result.split} is never ranked."
    else:
        track = f"Track: {result.track}, ranked" if len(ranking) > 1 else "Ranked"
        yield f"{track} by {ranking[result.track]}."
    if lower := [name for name in LOWER_IS_BETTER if name in result.scores]:
        yield f"Lower is better for {' and '.join(lower)}."
    yield "The inputs were sealed." if result.sealed else "The inputs were not sealed."
    for family, count in result.labelled_units.items():
        yield f"{family} uses the {count:,} of {result.units:,} images that have labels."
    for family, reason in result.left_out.items():
        yield f"{family} is left out: {reason}"
