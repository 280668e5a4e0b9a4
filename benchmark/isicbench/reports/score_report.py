"""What `score` and `compare` print: a result beside the controls and the papers' rows, or paired differences."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from isicbench.metrics.columns import Columns, Score
from isicbench.metrics.registry import describe
from isicbench.reports.papers import reported_rows, stored_controls
from isicbench.reports.render import Grid, Report
from isicbench.scoring import statistics
from isicbench.scoring.comparison import Comparison
from isicbench.scoring.results import WHOLE, Difference, Result, Slice, slice_label
from isicbench.scoring.rows import Row
from isicbench.scoring.subsets import few_units_note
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
    reported = reported_rows(result.task, result.split)
    paper_rows = [row for row in reported if any(row.records(result.scores))]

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
    tables += [_ablation_table(name, gains, columns) for name, gains in result.ablations.items()]
    tables += _slice_tables(result, columns) if result.slices else []
    notes = list(_notes(result, spec.ranking, columns))
    if len(comparable) < len(controls):
        notes.append("Some controls are not shown: their stored results have other signatures.")
    notes += dict.fromkeys(f"Reported, not recomputed: {row.provenance}. {row.note}" for row in paper_rows)
    notes.append(f"Signature: {result.signature}")
    records = [record for row in (entry, *control_rows, *paper_rows) for record in row.records(result.scores)]
    records += _ablation_records(result)
    records += _slice_records(result)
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
    for subset in (subsets := [WHOLE, *entry.runs[0].subsets]):
        group = subset if len(subsets) > 1 else ""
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


def _slice_tables(result: Result, columns: Columns) -> Iterator[Grid]:
    """Yield the slices' main scores, and their failures by kind."""
    whole, by = Slice(result.items, result.scores, failures=result.failures), str(result.sliced_by)
    blocks = [list(result.slices.items()), [(WHOLE, whole)]]
    scores = _leading(columns, next(iter(result.slices.values())).scores)

    def cells(part: Slice) -> list[str]:
        first = part.scores[scores[0].name]
        others = (score.format(part.scores[score.name].value) for score in scores[1:])
        return [f"{part.items:,}", scores[0].format(first.value), scores[0].interval(first.low, first.high), *others]

    headings = [by, "items", scores[0].title, "95% interval", *(score.title for score in scores[1:])]
    yield _grid(f"By {by}", headings, *([[short_name(name), *cells(part)] for name, part in own] for own in blocks))
    if result.failures:
        counts = (
            [[short_name(name), *(f"{part.failures.get(kind, 0):,}" for kind in result.failures)] for name, part in own]
            for own in blocks
        )
        yield _grid("Items that lost points, by reason", [by, *result.failures], *counts)


def _leading(columns: Columns, among: Collection[str]) -> list[Score]:
    return [columns[name] for name in columns.leading(among=among)]


def _grid(title: str, headings: Sequence[str], *blocks: Sequence[Sequence[str]]) -> Grid:
    return Grid(title, [("", heading) for heading in headings], blocks)


def _difference_cells(score: Score, one: Difference) -> list[str]:
    figures = map(score.format, (one.first, one.second, one.value))
    return [*figures, score.interval(one.low, one.high), f"{one.p:.4f}"]


def _ablation_table(name: str, gains: Mapping[str, Difference], columns: Columns) -> Grid:
    rows = [[score.name, *_difference_cells(score, gains[score.name])] for score in _leading(columns, gains)]
    headings = ["score", f"own {name}", f"another {name}", "gain", "95% interval", "p"]
    return _grid(f"Ablation: what the {name} adds, over one from another item", headings, rows)


def _ablation_records(result: Result) -> Iterator[dict[str, str | float | None]]:
    for name, gains in result.ablations.items():
        for score, one in gains.items():
            place = {"system": result.system, "kind": f"gain from the {name}", "subset": WHOLE, "score": score}
            yield {**place, "value": one.value, "low": one.low, "high": one.high, "provenance": result.signature}


def _slice_records(result: Result) -> Iterator[dict[str, str | float | None]]:
    for name, part in result.slices.items():
        place = {"system": result.system, "kind": "count", "subset": slice_label(result.sliced_by, name)}
        for counted, count in {"items": part.items, **part.failures}.items():
            yield {**place, "score": counted, "value": count, "low": None, "high": None, "provenance": result.signature}


def _notes(result: Result, ranking: Mapping[str, str], columns: Columns) -> Iterator[str]:
    if result.partial:
        yield "Partial, so not rankable. Any other rows are for the whole split."
    elif result.unranked_because:
        yield f"Listed but not ranked: {result.unranked_because}."
    elif not result.rankable:
        yield f"{result.task} {result.split} is never ranked."
    else:
        track = f"Track: {result.track}, ranked" if len(ranking) > 1 else "Ranked"
        score = ranking[result.track]
        if found := result.scores.get(score):
            yield f"{track} by {score}: {columns[score].with_interval(found.value, found.low, found.high)}."
        else:
            yield f"{track} by {score}, which --metrics left out."
    if result.trained_against:
        yield f"It was trained against {' and '.join(result.trained_against)}."
    if result.ablations:
        yield "A gain is positive where the input helps. --json has it for every score."
    for name, count in result.ablated_items.items():
        yield f"Some requests failed, so the gain from the {name} is on the {count:,} items that got both answers."
    yield from few_units_note(part.units for part in result.slices.values())
    if lower := [name for name, score in columns.items() if score.lower_is_better]:
        yield f"Lower is better for {', '.join(lower)}."
    yield "The inputs were sealed." if result.sealed else "The inputs were not sealed."
    for family, count in result.labelled_units.items():
        yield f"{family} uses the {count:,} of {result.units:,} images that have labels."
    for family, reason in result.left_out.items():
        yield f"{family} is left out: {reason}"


def comparison_report(comparison: Comparison) -> Report:
    columns = comparison.columns
    rows = [[name, *_difference_cells(columns[name], one)] for name, one in comparison.differences.items()]
    headings = ("first", "second", "difference", "95% interval", "p")
    scope = f"{comparison.items:,} items" + (
        "" if comparison.subset == WHOLE else f" of the subset {comparison.subset}"
    )
    tables = [_grid(f"First minus second, on {scope}", ["score", *headings], rows)]
    if slices := comparison.slices:
        score, by = _leading(columns, next(iter(slices.values())).differences)[0], str(comparison.sliced_by)
        rows = [
            [short_name(name), f"{part.items:,}", *_difference_cells(score, part.differences[score.name])]
            for name, part in slices.items()
        ]
        tables.append(_grid(f"{score.name}, by {by}", [by, "items", *headings], rows))
    notes = [
        f"p is two-sided, from {statistics.TRIALS:,} trials of approximate randomisation, "
        f"and is not corrected for the number of scores{' or slices' * bool(slices)}.",
        *few_units_note(part.units for part in slices.values()),
    ]
    if comparison.partial:
        notes.append("Partial: only the items that both files have are compared.")
    if len(set(comparison.tracks)) > 1:
        notes.append(f"The two saw different inputs: their tracks are {' and '.join(comparison.tracks)}.")
    notes.append(f"Signature: {comparison.signature}")
    title = f"{comparison.first} (first) against {comparison.second} (second), {comparison.task} {comparison.split}"
    return Report(title, tables, notes, list(comparison.records()), list(_gap_lines(comparison)))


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
