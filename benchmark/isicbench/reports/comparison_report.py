"""A paired comparison as a table, with the texts on which the two systems differ most."""

from collections.abc import Iterator

from isicbench.reports.render import Grid, Report
from isicbench.scoring import statistics
from isicbench.scoring.comparison import Comparison
from isicbench.scoring.results import WHOLE
from isicbench.support.console import shorten

_ITEMS_PER_GAP = 3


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
