"""What `score` and `compare` print: a result beside the controls and the papers' rows, or paired differences."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from isicbench.metrics.columns import Columns, Score
from isicbench.metrics.registry import describe
from isicbench.reports.papers import reported_rows, stored_controls
from isicbench.reports.render import Grid, Report
from isicbench.scoring import statistics
from isicbench.scoring.comparison import Comparison
from isicbench.scoring.results import WHOLE, Result
from isicbench.scoring.rows import Row
from isicbench.support.console import short_name, shorten
from isicbench.tasks import Task

_MOST_TABLES = 4  # of a section. Further subsets would bury the whole split's scores
_ITEMS_PER_GAP = 3


def score_report(result: Result, task: Task) -> Report:
    spec, columns = task.spec, result.columns or describe(task, result.scores)
    controls = {name: stored for name, stored in stored_controls(result.task).items() if stored.split == result.split}
    comparable = [name for name in spec.controls if name in controls and controls[name].comparable_with(result)]
    entry = Row.of([result], "partial entry" if result.partial else "entry")
    control_rows = [Row.of([controls[name]], "control") for name in comparable]
    paper_rows = reported_rows(result.task, result.split)

    sizes = {WHOLE: result.items, **{name: subset.items for name, subset in result.subsets.items()}}
    by_title: dict[str, list[Score]] = defaultdict(list)
    for score in columns.values():
        by_title[score.group if score.section.breakdown and score.group else score.section.title].append(score)
    own_tables = sizes if len(sizes) <= _MOST_TABLES else {WHOLE: result.items}
    tables = [
        _system_table(f"{title}: {subset}, {items:,} items", subset, shown, [[entry], control_rows, paper_rows])
        for title, shown in by_title.items()
        if not shown[0].section.breakdown
        for subset, items in own_tables.items()
    ]
    if own_tables != sizes:
        tables.append(_subset_table(next(iter(by_title.values())), entry, sizes))
    tables += [
        _score_table(title, shown, entry, paper_rows) for title, shown in by_title.items() if shown[0].section.breakdown
    ]
    notes = list(_notes(result, spec.ranking, columns))
    if len(comparable) < len(controls):
        notes.append("Some controls are not shown: their stored results have other signatures.")
    notes += dict.fromkeys(f"Reported, not recomputed: {row.provenance}. {row.note}" for row in paper_rows)
    notes.append(f"Signature: {result.signature}")
    records = [record for row in (entry, *control_rows, *paper_rows) for record in row.records(result.scores)]
    title = f"{result.system} on {result.task} {result.split}" + (" (partial)" if result.partial else "")
    return Report(title, tables, notes, records)


def _system_table(title: str, subset: str, scores: Sequence[Score], groups: Sequence[Sequence[Row]]) -> Grid:
    """A row for each system."""
    blocks = [
        [
            [row.label, *(row.cell(subset, score) for score in scores)]
            for row in rows
            if any(row.has(subset, score.name) for score in scores)
        ]
        for rows in groups
    ]
    entry = groups[0][0]
    blocks[0] += [[f"  95% {end}", *(entry.cell(subset, score, end) for score in scores)] for end in ("low", "high")]
    return Grid(title, [("", "system"), *((score.group, score.heading) for score in scores)], blocks)


def _subset_table(scores: Sequence[Score], entry: Row, sizes: Mapping[str, int]) -> Grid:
    """A row for each subset, with the interval of the first score."""
    rows = [
        [subset, f"{items:,}", " to ".join(entry.cell(subset, scores[0], end) for end in ("low", "high"))]
        + [entry.cell(subset, score) for score in scores]
        for subset, items in sizes.items()
        if subset != WHOLE
    ]
    first = [("", "subset"), ("", "items"), ("", f"95% interval of {scores[0].heading}")]
    return Grid("Subsets", [*first, *((score.group, score.heading) for score in scores)], [rows])


def _score_table(title: str, scores: Sequence[Score], entry: Row, papers: Sequence[Row]) -> Grid:
    """A row for each score."""
    columns, cells = [("", "")], [[score.heading for score in scores]]
    for subset in entry.scores:
        group = subset if len(entry.scores) > 1 else ""
        columns.append((group, short_name(entry.system, 20)))
        cells.append([entry.cell(subset, score) for score in scores])
        if subset == WHOLE:
            columns.append((group, "95% interval"))
            cells.append([" to ".join(entry.cell(subset, score, end) for end in ("low", "high")) for score in scores])
        for row in (row for row in papers if row.has(subset, scores[0].name)):
            columns.append((group, f"{row.system}*"))
            cells.append([row.cell(subset, score) for score in scores])
    marked = any(heading.endswith("*") for _, heading in columns[2:])
    return Grid(f"{title} (* reported)" if marked else title, columns, [list(zip(*cells, strict=True))])


def _notes(result: Result, ranking: Mapping[str, str], columns: Columns) -> Iterator[str]:
    if result.partial:
        yield "Partial, so not rankable. The other rows are for the whole split."
    elif result.unranked_because:
        yield f"Listed but not ranked: {result.unranked_because}."
    elif not result.rankable:
        yield f"{result.task} {result.split} is never ranked."
    else:
        track = f"Track: {result.track}, ranked" if len(ranking) > 1 else "Ranked"
        score = ranking[result.track]
        yield f"{track} by {score}{'' if score in result.scores else ', which --metrics left out'}."
    if lower := [name for name, score in columns.items() if score.lower_is_better]:
        yield f"Lower is better for {' and '.join(lower)}."
    yield "The inputs were sealed." if result.sealed else "The inputs were not sealed."
    for family, count in result.labelled_units.items():
        yield f"{family} uses the {count:,} of {result.units:,} images that have labels."
    for family, reason in result.left_out.items():
        yield f"{family} is left out: {reason}"


def comparison_report(comparison: Comparison) -> Report:
    columns = comparison.columns
    rows = [
        [
            name,
            *(columns[name].format(figure) for figure in (difference.first, difference.second, difference.value)),
            f"{columns[name].format(difference.low)} to {columns[name].format(difference.high)}",
            f"{difference.p:.4f}",
        ]
        for name, difference in comparison.differences.items()
    ]
    headings = ("score", "first", "second", "difference", "95% interval", "p")
    scope = f"{comparison.items:,} items" + (
        "" if comparison.subset == WHOLE else f" of the subset {comparison.subset}"
    )
    table = Grid(f"First minus second, on {scope}", [("", h) for h in headings], [rows])
    notes = [
        f"p is two-sided, from {statistics.TRIALS:,} trials of approximate randomisation, "
        "and is not corrected for the number of scores."
    ]
    if comparison.partial:
        notes.append("Partial: only the items that both files have are compared.")
    if len(set(comparison.tracks)) > 1:
        notes.append(f"The two saw different inputs: their tracks are {' and '.join(comparison.tracks)}.")
    notes.append(f"Signature: {comparison.signature}")
    systems = {"first_system": comparison.first, "second_system": comparison.second}
    records = [
        {**systems, "score": name, **vars(difference), "signature": comparison.signature, "subset": comparison.subset}
        for name, difference in comparison.differences.items()
    ]
    title = f"{comparison.first} (first) against {comparison.second} (second), {comparison.task} {comparison.split}"
    return Report(title, [table], notes, records, list(_gap_lines(comparison)))


def _gap_lines(comparison: Comparison) -> Iterator[str]:
    if comparison.largest_gaps:
        yield from ("", f"Where {comparison.largest_gaps[0].score} differs most")
    for gap in comparison.largest_gaps:
        score = comparison.columns[gap.score]
        yield f"{gap.unit}: {score.format(gap.first)} against {score.format(gap.second)}"
        for item, (first, second) in list(gap.texts.items())[:_ITEMS_PER_GAP]:
            if item != gap.unit:
                yield f"  {item.removeprefix(gap.unit)}"
            yield from (f"    first:  {shorten(first, 200)}", f"    second: {shorten(second, 200)}")
        if more := len(gap.texts) - min(len(gap.texts), _ITEMS_PER_GAP):
            yield f"  and {more} more, which --json lists"
