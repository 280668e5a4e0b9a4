"""A table's intervals, and a sweep's trade-off, as pictures for a paper."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from isicbench.errors import InputError
from isicbench.reports.systems_table import row_label
from isicbench.scoring.results import WHOLE
from isicbench.scoring.tabulating import ScoreTable
from isicbench.support import console, outputs

_MAKER = "isicbench plot"
_MADE_BY = {"command": "table"}  # a plot is drawn again in a moment, so any later one may replace it
_METADATA = {
    ".png": {"Software": _MAKER},
    ".pdf": {"Creator": _MAKER, "CreationDate": None},
    ".svg": {"Creator": _MAKER, "Date": None},
}
# Names are text, never TeX. Type 42 fonts are the kind that publishers accept.
_STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_BLUE, _GREY = "#1f5fa8", "#777777"
_PANELS_PER_ROW, _MOST_PANELS = 4, 400


def check_plot_output(path: Path, *, force: bool) -> None:
    if path.suffix.lower() not in _METADATA:
        raise InputError(f"{path} does not say which kind of picture to write. End its name in .pdf, .png or .svg.")
    outputs.check(path, _MADE_BY, force=force)


def plot_intervals(table: ScoreTable, path: Path, *, force: bool) -> None:
    """A panel for each score and subset. A tick is a run, and a hollow mark a reported figure."""
    panels = [(subset, score) for subset in table.items for score in table.columns.values()]
    if table.slices:  # they may be many, so they get the first score alone
        panels = [(subset, next(iter(table.columns.values()))) for subset in table.items]
    if len(panels) > _MOST_PANELS:
        raise InputError(f"The plot would have {len(panels):,} panels. Choose fewer --metrics, --subsets or slices.")
    across = min(len(panels), _PANELS_PER_ROW)
    down = -(-len(panels) // across)
    with _drawing(path, force, 1.2 + 1.9 * across, 0.3 + down * (0.7 + 0.26 * len(table.rows))) as picture:
        grid = list(picture.subplots(down, across, sharex=bool(table.slices), sharey=True, squeeze=False).flat)
        for axes, (subset, score) in zip(grid, panels, strict=False):
            for place, row in enumerate(table.rows):
                if row.has(subset, score.name):
                    colour = _GREY if row.system == table.baseline else _BLUE
                    _draw_interval(axes, place, row.figures(subset, score.name), colour)
            axes.set_title(score.title + ("" if subset == WHOLE else f", {subset}"), fontsize=9)
            axes.grid(axis="x", color="#e4e4e4")
            axes.tick_params(labelbottom=True)
        for unused in grid[len(panels) :]:
            unused.remove()
        grid[0].set_yticks(range(len(table.rows)), [_label(row_label(table, row)) for row in table.rows])
        grid[0].set_ylim(len(table.rows) - 0.5, -0.5)
        runs = [len(row.runs) for row in table.rows]
        legend = " over seeds and items; a tick for each run" * (max(runs) > 1) + "; * reported" * (0 in runs)
        picture.supxlabel(f"{table.task} {table.split}: 95% intervals{legend}", fontsize=8)


def _draw_interval(axes: Any, place: int, figure: Mapping[str, Any], colour: str) -> None:
    if figure["low"] is None:
        axes.plot(figure["value"], place, "o", color=_GREY, fillstyle="none", markersize=5)
        return
    # The caps are taller than the mark, so that a narrow interval still shows.
    axes.plot([figure["low"], figure["high"]], [place, place], "-|", color=colour, linewidth=1.2, markersize=8)
    if len(figure["runs"]) > 1:
        axes.plot(figure["runs"], [place + 0.35] * len(figure["runs"]), "|", color=colour, markersize=3, alpha=0.7)
    axes.plot(figure["value"], place, "o", color=colour, markersize=2.5)


def plot_trade_off(table: ScoreTable, path: Path, per_line: int, *, force: bool) -> None:
    """The first score against the last. Each `per_line` rows, which differ in one setting, are joined."""
    scores = list(table.columns.values())
    up, along = scores[0], scores[-1]
    with _drawing(path, force, 5.6, 4.0) as picture:
        axes = picture.subplots()
        for start in range(0, len(table.rows), per_line):
            rows = table.rows[start : start + per_line]
            xs, ys = ([row.figures(WHOLE, score.name) for row in rows] for score in (along, up))
            (line,) = axes.plot([x["value"] for x in xs], [y["value"] for y in ys], "o-", markersize=4, linewidth=1)
            for row, x, y in zip(rows, xs, ys, strict=True):
                faint = {"color": line.get_color(), "alpha": 0.3, "linewidth": 1}
                axes.plot([x["low"], x["high"]], [y["value"]] * 2, [x["value"]] * 2, [y["low"], y["high"]], **faint)
                point = x["value"], y["value"]
                axes.annotate(_label(row.system), point, (4, 4), textcoords="offset points", fontsize=8)
        axes.set(xlabel=along.title, ylabel=up.title)
        axes.set_title(f"{table.task} {table.split}, with 95% intervals", fontsize=9)
        axes.margins(0.12)


def _label(name: str) -> str:
    return console.printable(console.short_name(name))


@contextmanager
def _drawing(path: Path, force: bool, width: float, height: float) -> Iterator[Any]:
    """Yield a figure, and then save it. It avoids pyplot, which needs a display and has the caller's figures."""
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE):
        yield (picture := Figure((width, height), layout="constrained"))
        content, suffix = io.BytesIO(), path.suffix.lower()
        picture.savefig(content, format=suffix[1:], dpi=200, metadata=_METADATA[suffix])
    outputs.write(path, content.getvalue(), _MADE_BY, force=force)
    console.note(f"Wrote the plot to {path}.")
