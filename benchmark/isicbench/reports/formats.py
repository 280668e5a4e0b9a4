"""Printing a report as text, Markdown, LaTeX or CSV. User text is escaped in every format."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from isicbench.console import printable

_NOTE_WIDTH = 110


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[tuple[str, str]]  # (group, heading); the first column holds the rows' labels
    blocks: Sequence[Sequence[Sequence[str]]]  # rows of cells, with a rule between blocks


@dataclass(frozen=True)
class Report:
    title: str
    tables: Sequence[Table]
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


def _text_table(table: Table) -> Iterator[str]:
    headings = [heading for _, heading in table.columns]
    blocks = [[[printable(cell, one_line=True) for cell in row] for row in block] for block in table.blocks]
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
    for block in filter(None, blocks):
        yield "-" * len(line(headings))
        yield from map(line, block)


def _markdown(report: Report) -> Iterator[str]:
    def escaped(text: str) -> str:
        # An underscore inside a word is no markup, and escaping it would spoil every score's name.
        return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text.strip())

    yield f"### {escaped(report.title)}"
    for table in report.tables:
        yield from ("", f"**{escaped(table.title)}**", "")
        headings = [f"{group} {heading}" for group, heading in table.columns]
        rows = [
            headings,
            ["---", *["---:"] * (len(headings) - 1)],
            *(row for rows in table.blocks for row in rows),
        ]
        yield from (f"| {' | '.join(map(escaped, row))} |" for row in rows)
    for note in report.notes:
        yield from ("", escaped(note))


_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's end, these would be read as its options
    | {
        character: f"\\text{name}{{}}"
        for character, name in zip(
            "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
        )
    }
)


def _latex(report: Report) -> Iterator[str]:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cell.strip().translate(_LATEX) for cell in cells) + r" \\"

    yield from (f"% {report.title}", r"% Needs \usepackage{booktabs}.")
    for table in report.tables:
        yield from ("", r"\begin{table*}", r"\centering\small")
        yield from (rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}", r"\toprule")
        if any(group for group, _ in table.columns):
            spans = [
                rf"\multicolumn{{{count}}}{{c}}{{{group.translate(_LATEX)}}}"
                for group, count in column_groups(table.columns)
            ]
            yield " & ".join(spans) + r" \\"
        yield line([heading for _, heading in table.columns])
        for block in filter(None, table.blocks):
            yield from (r"\midrule", *map(line, block))
        yield from (
            r"\bottomrule",
            r"\end{tabular}",
            rf"\caption{{{table.title.translate(_LATEX)}}}",
            r"\end{table*}",
        )
    yield from ("", *(f"% {note}" for note in report.notes))


def as_csv(records: Sequence[Mapping[str, str | float | None]]) -> str:
    def inert(cell: str | float | None) -> str | float | None:
        if not isinstance(cell, str):
            return cell
        text = printable(cell, one_line=True)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text  # or it runs as a formula

    output = io.StringIO()
    # Quoted, so that a spreadsheet which splits on semicolons finds no formula inside a name either.
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(records[0])
    writer.writerows([inert(cell) for cell in record.values()] for record in records)
    return output.getvalue()
