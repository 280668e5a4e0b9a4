"""Reading CSV and TSV files as spreadsheets save them, and the lists and missing values that programs put in cells."""

import ast
import csv
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from isicbench.errors import InputError
from isicbench.support.formats import read_text

DELIMITERS = "\t,;|"
LINES_BEFORE_HEADER = 30
_ID_CELL = re.compile(r"(?<![^\t])(?=\S*\d)\S+(?![^\t\n])")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# In lower case, as spreadsheets, pandas and databases write them.
MISSING = frozenset(["", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "(null)", "\\n"])
MAYBE_MISSING = frozenset(["na", "-", "--", "–", "—", "?", "."])  # NA is North America too

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_MEMBER = re.compile(rf"{_QUOTED}|-?\d+(?:\.\d+)?(?![\d.])|None|null|nan|NaN", re.DOTALL)
_MEMBERS = rf"\s*(?:(?:{_MEMBER.pattern})\s*(?:,\s*)?)*+"  # NumPy prints no commas
_LIST = re.compile(rf"\[{_MEMBERS}\]|(?=.\s*(?:{_QUOTED})\s*,)(?:\({_MEMBERS}\)|\{{{_MEMBERS}\}})", re.DOTALL)
_BROKEN_LIST = re.compile(r"""\[\s*['"{\[].*(?:\]|['"],\s*['"].*)""", re.DOTALL)


class Layout(NamedTuple):
    delimiter: str
    columns: list[str]
    header_line: int  # 0 without a header


def lines_of(text: str) -> Iterator[str]:
    return (match.group() for match in _LINE.finditer(text))


def find_header(lines: Iterable[str], fits: Callable[[list[str]], bool]) -> Layout | None:
    """The first line whose cells fit. A title or notes may stand above it."""
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    for number, line in islice(filled, LINES_BEFORE_HEADER):
        for delimiter in DELIMITERS:
            with suppress(csv.Error):
                if fits(cells := next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))):
                    return Layout(delimiter, cells, number)
    return None


def read_rows(
    lines: Iterable[str], layout: Layout, report: Callable[[int, str], None]
) -> Iterator[tuple[int, list[str]]]:
    """Each filled row below the header, with the line that it starts on. `report` gets each fault's line and cause."""
    delimiter, columns, header_line = layout
    taken: list[str] = []

    def body() -> Iterator[str]:
        for line in islice(lines, header_line, None):
            taken.append(line)
            yield line

    # A space after a comma would hide a quote. After a tab, it is part of the text.
    reader = csv.reader(body(), delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    while True:
        line = header_line + reader.line_num + 1
        taken.clear()
        try:
            rows = [next(reader)]
            is_unquoted = _are_unquoted_rows(taken, layout)  # a text starts with a quote, and a later one closes it
        except StopIteration:
            return
        except csv.Error as error:
            is_open = "end of data" in str(error) or "field limit" in str(error)
            is_unquoted = _are_unquoted_rows(taken, layout) or (delimiter == "\t" and len(taken) == 1 and not is_open)
            if not is_unquoted and is_open:
                report(line, "a quote opens and never closes, or a field is far too long. Is the file cut off?")
                return
            if not is_unquoted:
                report(line, 'a quote in the wrong place. Inside quotes, write one as "".')
                continue
        if is_unquoted:
            rows = [one.rstrip("\n").split("\t") for one in taken]
        for number, cells in enumerate(rows, line):
            if "".join(cells[len(columns) :]).strip():
                counts = f"{len(cells)} fields where {len(columns)} are expected"
                report(number, f"{counts}. Quote texts that hold {delimiter!r}.")
            if "".join(cells).strip() and cells != columns:
                yield number, cells


def _are_unquoted_rows(lines: Sequence[str], layout: Layout) -> bool:
    """Whether lines that a quote has joined are whole rows of a TSV file that was written without quoting."""
    tabs = len(layout.columns) - 1
    return (
        layout.delimiter == "\t"
        and len(lines) > 1
        and all(line.count("\t") == tabs and _ID_CELL.search(line) for line in lines if line.strip())
    )


def read_records(path: Path, required: Sequence[Sequence[str]], text: str = "") -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells by column in lower case.

    A required column is given as its accepted names, and is keyed by the first of them. The others count only where
    the header lacks that one. A repeated name gets a number. `text` is the file's, if it has been read.
    """
    text = text or read_text(path)

    def keys(header: Sequence[str]) -> list[str]:
        found = [cell.strip().lower() for cell in header]
        usual = {name: names[0] for names in required if names[0] not in found for name in names}
        return [usual.get(name, name) for name in found]

    def refuse(line: int, cause: str) -> None:
        raise InputError(f"{path}:{line}: {cause}")

    layout = find_header(lines_of(text), lambda cells: all(keys(cells).count(names[0]) == 1 for names in required))
    if layout is None:
        wanted = ", ".join(names[0] for names in required)
        top = text.strip().partition("\n")[0][:80]
        raise InputError(
            f"{path} has no header that names the columns {wanted}, once each; it starts with `{top}`. "
            f"Save it as UTF-8 with those columns, and a row for each {required[-1][0]}."
        )
    columns = keys(layout.columns)
    columns = [f"{name} {place}" if name in columns[:place] else name for place, name in enumerate(columns)]
    for line, cells in read_rows(lines_of(text), layout, refuse):
        yield line, dict.fromkeys(columns, "") | dict(zip(columns, map(str.strip, cells), strict=False))


def read_columns(path: Path, columns: Sequence[Sequence[str]]) -> Iterator[tuple[int, list[str]]]:
    """Each row's line, and its cells in these columns."""
    return ((line, [record[names[0]] for names in columns]) for line, record in read_records(path, columns))


def members(cell: str, place: str) -> list[str]:
    """The members of a list as JSON, Python or NumPy prints one, or else the cell itself."""
    # Brackets around numbers alone may be an interval, such as [0, 5].
    if _LIST.fullmatch(cell) and not re.fullmatch(r"""[^'"]*\d[^'"]*""", cell):
        with suppress(SyntaxError, ValueError):
            return [_unquoted(member).strip() for member in _MEMBER.findall(cell)]
    if _BROKEN_LIST.fullmatch(cell):
        raise InputError(f"{place}: {cell[:40]} starts like a list, but is no list of texts. Give each text a row.")
    return [cell]


def texts_in(cell: str, place: str) -> list[str]:
    """The sentences in a cell: none, one, or those of a list."""
    return [text for text in members(cell, place) if text.lower() not in {*MISSING, *MAYBE_MISSING, "none"}]


def _unquoted(member: str) -> str:
    if member[0] not in "'\"":
        return member if member[-1].isdigit() else ""
    with suppress(ValueError):
        return str(json.loads(member))  # only JSON joins the two halves of an escaped emoji
    with warnings.catch_warnings(action="ignore"):  # of an unknown escape
        return str(ast.literal_eval(member))
