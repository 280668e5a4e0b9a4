"""Printing a report as text, Markdown, LaTeX or CSV. User text is escaped in every format."""

import csv
import io
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, groupby

from markupsafe import Markup
from tabulate import LATEX_ESCAPE_RULES

from isicbench.support import notebooks
from isicbench.support.console import printable

FORMATS = ("text", "markdown", "latex", "csv")
_NOTE_WIDTH = 110
_WIDEST_LATEX = 70  # characters in a terminal; a wider table may not fit a page


class Cell(str):
    """A figure with its standard deviation and its marks. A column of them is aligned on the decimal point."""

    sd = ""
    is_best = is_significant = False

    @classmethod
    def of(cls, value: str, sd: str = "", *, is_best: bool = False, is_significant: bool = False) -> "Cell":
        cell = cls(value)
        cell.sd, cell.is_best, cell.is_significant = sd, is_best, is_significant
        return cell


@dataclass(frozen=True)
class Grid:
    title: str
    columns: Sequence[tuple[str, str]]  # (group, heading); the first column holds the rows' labels
    blocks: Sequence[Sequence[Sequence[str]]]  # rows of cells, with a rule between blocks
    label: str = ""  # for LaTeX's \ref
    raw_latex: str = ""  # it starts the caption in LaTeX, unescaped

    def spelt(self, spell: "Callable[[str, Sequence[Cell]], str]") -> list[list[list[str]]]:
        """The filled blocks, with each cell as `spell` gives it from the cell and the figures of its column."""
        columns = zip(*(row for block in self.blocks for row in block), strict=True)
        figures = [[cell for cell in column if isinstance(cell, Cell)] for column in columns]
        return [[list(map(spell, row, figures)) for row in block] for block in self.blocks if block]


@dataclass(frozen=True)
class Report:
    title: str
    tables: Sequence[Grid]
    notes: Sequence[str]
    records: Sequence[dict[str, str | float | None]]  # every figure on a row of its own, for CSV
    details: Sequence[str] = field(default_factory=list)  # lines for the terminal only


def render(report: Report, table_format: str) -> str:
    if table_format == "csv":
        return as_csv(report.records)
    lines = {"text": _text, "markdown": _markdown, "latex": _latex}[table_format](report)
    return "".join(printable(line, one_line=True).rstrip() + "\n" for line in lines)


def column_groups(columns: Iterable[tuple[str, str]]) -> list[tuple[str, int]]:
    """Each run of columns under one group, with its length."""
    return [(group, len(list(members))) for group, members in groupby(group for group, _ in columns)]


def _text(report: Report) -> Iterator[str]:
    yield report.title
    for table in report.tables:
        yield from ("", table.title, *_text_table(table))
    yield from report.details
    yield ""
    for note in report.notes:
        yield from textwrap.wrap(note, _NOTE_WIDTH, break_long_words=False, break_on_hyphens=False)


def _missing_decimals(cell: Cell, column: Sequence[Cell]) -> str:
    """What the column's longest fraction has beyond the cell's."""
    own, *others = (len(one) - one.index(".") if "." in one else 0 for one in (cell, *column))
    return f".{'0' * max(others)}"[own : max(others)]


def _text_cell(cell: str, column: Sequence[Cell]) -> str:
    if not isinstance(cell, Cell):
        return printable(cell, one_line=True)
    width = max(len(one.sd) for one in column)
    spread = (f" ± {cell.sd:>{width}}" if cell.sd else " " * (width + 3)) if width else ""
    mark = "†" if cell.is_significant else " " * any(one.is_significant for one in column)
    return f"{'•' * cell.is_best}{cell}{' ' * len(_missing_decimals(cell, column))}{spread}{mark}"


def _text_table(table: Grid) -> Iterator[str]:
    headings = [heading for _, heading in table.columns]
    blocks = table.spelt(_text_cell)
    rows = [headings, *(row for block in blocks for row in block)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    spans, end = [], 0
    for group, count in column_groups(table.columns):
        start, end = end, end + count
        room = sum(widths[start:end]) + 2 * (count - 1)
        widths[start] += max(0, len(group) - room)
        spans.append(f" {group} ".center(room, "-") if group and room > len(group) + 3 else group.rjust(room))

    def line(cells: Sequence[str]) -> str:
        return "  ".join([cells[0].ljust(widths[0]), *map(str.rjust, cells[1:], widths[1:])])

    if any(group for group, _ in table.columns):
        yield "  ".join(spans)
    yield line(headings)
    for block in blocks:
        yield "-" * len(line(headings))
        yield from map(line, block)


def _markdown(report: Report) -> Iterator[str]:
    def escaped(text: str) -> str:
        # An underscore inside a word is no markup, and escaping it would spoil every score's name.
        return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text.strip())

    def spell(cell: str, _: Sequence[Cell]) -> str:
        if not isinstance(cell, Cell):
            return escaped(cell)
        return (f"**{cell}**" if cell.is_best else cell) + (cell.sd and f" ± {cell.sd}") + "†" * cell.is_significant

    yield f"### {escaped(report.title)}"
    for table in report.tables:
        yield from ("", f"**{escaped(table.title)}**", "")
        headings = [escaped(f"{group} {heading}") for group, heading in table.columns]
        rows = [headings, ["---", *["---:"] * (len(headings) - 1)], *chain.from_iterable(table.spelt(spell))]
        yield from (f"| {' | '.join(row)} |" for row in rows)
    for note in report.notes:
        yield from ("", escaped(note))


def as_html(report: Report) -> str:
    """Return the report for a notebook."""

    def spell(cell: str, _: Sequence[Cell]) -> str:
        if not isinstance(cell, Cell):
            return cell
        value = Markup("<b>{}</b>").format(str(cell)) if cell.is_best else str(cell)
        return value + (cell.sd and f" ± {cell.sd}") + "†" * cell.is_significant

    def table(grid: Grid) -> Markup:
        headings = [f"{group} {heading}".strip() for group, heading in grid.columns]
        return notebooks.table(grid.title, headings, chain.from_iterable(grid.spelt(spell)))

    return notebooks.block(map(table, report.tables), report.notes)


_GREEK = {
    unicodedata.lookup(f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {name.replace('mbda', 'mda')}"): name
    for name in re.findall(
        r"\w+",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
        "omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
    )
}
_LATEX = str.maketrans(
    LATEX_ESCAPE_RULES
    | {"±": r"$\pm$", "†": r"$\dagger$"}
    | {letter: f"$\\{name}$" for letter, name in _GREEK.items()}  # pdflatex refuses them as they are
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's end, these would be read as its options
    | {"|": r"\textbar{}", "^": r"\textasciicircum{}"}
)


def _latex(report: Report) -> Iterator[str]:
    wide = [max(map(len, _text_table(table))) > _WIDEST_LATEX for table in report.tables]
    yield from (f"% {report.title}", rf"% Needs \usepackage{{booktabs{',graphicx' * any(wide)}}}.")
    for table, is_wide in zip(report.tables, wide, strict=True):
        yield from ("", r"\begin{table*}", r"\centering\small")
        tabular = _latex_tabular(table)
        # Shrunk to the text's width, and never enlarged.
        fitted = r"\resizebox{\ifdim\width>\textwidth\textwidth\else\width\fi}{!}{%"
        yield from (fitted, *tabular, "}") if is_wide else tabular
        yield rf"\caption{{{' '.join(filter(None, [table.raw_latex, table.title.translate(_LATEX)]))}}}"
        if table.label:
            yield rf"\label{{{table.label}}}"
        yield r"\end{table*}"
    yield from ("", *(f"% {note}" for note in report.notes))


def _latex_tabular(table: Grid) -> Iterator[str]:
    yield from (rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}", r"\toprule")
    if any(group for group, _ in table.columns):
        groups = column_groups(table.columns)
        yield (
            " & ".join(rf"\multicolumn{{{count}}}{{c}}{{{group.translate(_LATEX)}}}" for group, count in groups)
            + r" \\"
        )
        ends = zip(groups, accumulate(count for _, count in groups), strict=True)
        yield " ".join(rf"\cmidrule(lr){{{end - count + 1}-{end}}}" for (group, count), end in ends if group)
    yield " & ".join(_latex_cell(heading, ()) for _, heading in table.columns) + r" \\"
    for block in table.spelt(_latex_cell):
        yield from (r"\midrule", *(" & ".join(row) + r" \\" for row in block))
    yield from (r"\bottomrule", r"\end{tabular}")


def _latex_cell(cell: str, column: Sequence[Cell]) -> str:
    def phantom(text: str) -> str:
        return text and rf"\phantom{{{text}}}"

    if not isinstance(cell, Cell):
        return cell.strip().translate(_LATEX)
    value = cell.replace("-", "$-$")
    value = (rf"\textbf{{{value}}}" if cell.is_best else value) + phantom(_missing_decimals(cell, column))
    if widest := max((one.sd for one in column), key=len):
        spread = rf"{{\scriptsize\,$\pm$\,{cell.sd}{phantom('0' * (len(widest) - len(cell.sd)))}}}"
        value += spread if cell.sd else phantom(rf"\scriptsize\,$\pm$\,{widest}")
    return value + r"\rlap{$^\dagger$}" * cell.is_significant


def as_csv(records: Sequence[Mapping[str, str | float | None]], delimiter: str = ",") -> str:
    def inert(cell: str | float | None) -> str | float | None:
        if not isinstance(cell, str):
            return cell
        text = printable(cell, one_line=True)
        return f"'{text}" if is_formula(text) else text

    return csv_text([records[0], *(map(inert, record.values()) for record in records)], delimiter)


def is_formula(text: str) -> bool:
    return text.lstrip().startswith(("=", "+", "-", "@"))


def csv_text(rows: Iterable[Iterable[str | float | None]], delimiter: str = ",") -> str:
    """Return CSV with all text quoted, so that a spreadsheet which splits on semicolons finds no formula in it."""
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return output.getvalue()
