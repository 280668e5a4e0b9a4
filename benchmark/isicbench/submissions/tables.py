"""Reading CSV and TSV: with a header, as spreadsheets save them, or as ExMore's notebook writes them."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from isicbench.submissions.records import (
    ID_KEYS,
    MAX_RECORD_CHARACTERS,
    TEXT_KEYS,
    Reading,
    candidate_keys,
    shorten,
)

_DELIMITERS = "\t,;|"
_LINES_BEFORE_HEADER = 30
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_LOOKS_LIKE_ID = re.compile(r"[^\s]*\d[^\s]*")
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'(.*)""")  # the two ways to keep a spreadsheet from rounding an id
_HEADERLESS = {2: ["id", "text"], 4: ["id", "caption", "reference", "prediction"]}


def read_table(text: str, reading: Reading) -> None:
    delimiter, columns, header_line = _layout(text, reading)
    id_keys, text_keys = candidate_keys(tuple(columns))
    if len({*id_keys, *text_keys}) < len(id_keys) + len(text_keys):
        raise reading.refusal(header_line, "two columns for the id or the text have the same name. Keep one.")
    named = max(columns.index(key) for key in (*id_keys, *text_keys)) + 1
    for line, cells in _rows(text, delimiter, header_line, reading):
        if not "".join(cells).strip() or cells == columns:
            continue
        if any(cell.strip() for cell in cells[len(columns) :]):
            reading.problem(
                line,
                f"{len(cells)} fields where {len(columns)} are expected. Quote texts that hold {delimiter!r}.",
            )
        elif len(cells) < named:
            reading.problem(line, f"only {len(cells)} of {len(columns)} fields. Is the file cut off?")
        fields = dict(zip(columns, cells + [""] * len(columns), strict=False))
        for key in id_keys:
            if kept := _KEPT_AS_TEXT.fullmatch(fields[key]):
                fields[key] = kept[1] or kept[2]
        reading.add_object(line, {key: fields[key] for key in (*id_keys, *text_keys)})


def _lines(text: str, reading: Reading) -> Iterator[str]:
    for number, match in enumerate(_LINE.finditer(text), 1):
        if match.end() - match.start() > MAX_RECORD_CHARACTERS:
            raise reading.refusal(number, "a line of over 1 MB. A submission holds one short text per item.")
        yield match.group()


def _layout(text: str, reading: Reading) -> tuple[str, list[str], int]:
    """The delimiter, the columns' names, and the header's line (0 without one)."""
    filled = ((number, line) for number, line in enumerate(_lines(text, reading), 1) if line.strip())
    top = list(islice(filled, _LINES_BEFORE_HEADER))
    for number, line in top:
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                if all(candidate_keys(tuple(cells))):
                    return delimiter, cells, number
    first_line, first = top[0]
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            cells = next(csv.reader((line for _, line in top), delimiter=delimiter))
            if len(cells) - 1 in _HEADERLESS and not cells[-1]:  # a delimiter ends each line
                cells.pop()
            if len(cells) in _HEADERLESS and _LOOKS_LIKE_ID.fullmatch(cells[0].strip()):
                return delimiter, _HEADERLESS[len(cells)], 0
    raise reading.refusal(
        first_line,
        f"`{shorten(first.strip(), 60)}` is neither JSON nor a table's header. A header names an id column "
        f"({', '.join(ID_KEYS)}) and a text column ({', '.join([*TEXT_KEYS[0], *TEXT_KEYS[1]])}). Without one, "
        "the columns must be id and text, or id, caption, reference and prediction.",
    )


def _rows(text: str, delimiter: str, skipped: int, reading: Reading) -> Iterator[tuple[int, list[str]]]:
    """Each row after the first `skipped` lines, with the line that it starts on."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(_lines(text, reading), skipped, None):
            taken.append(line)
            yield line

    # A space after a comma would hide a quote. After a tab, it is part of the text.
    reader = csv.reader(lines(), delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    while True:
        line = skipped + reader.line_num + 1
        taken.clear()
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if "end of data" in str(error):
                raise reading.refusal(line, "a quote opens and never closes. Is the file cut off?") from error
            if "field limit" in str(error):
                raise reading.refusal(line, "a field is far too long. Does a quote never close?") from error
            if delimiter == "\t" and len(taken) == 1:  # written without quoting, and a text starts with a quote
                yield line, taken[0].rstrip("\n").split("\t")
            else:
                reading.problem(line, 'a quote in the wrong place. Inside quotes, write one as "".')
