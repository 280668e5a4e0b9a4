"""Reading CSV and TSV, with a header or without, and plain lines."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from isicbench.data.csv_files import DELIMITERS, LINES_BEFORE_HEADER, Layout, find_header, lines_of, read_rows
from isicbench.submissions.records import MAX_RECORD_CHARACTERS, ParsedFile, candidate_keys

_LOOKS_LIKE_ID = re.compile(r"[^\s]*\d[^\s]*")
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'(.*)""")  # the two ways to keep a spreadsheet from rounding an id
_COLUMN_NAME = re.compile(r"(?:[\w.:/()-]{1,60}(?: [\w.:/()-]{1,60}){0,2}(?<!\.))?")


def read_table(text: str, parsed: ParsedFile) -> None:
    layout = find_header(_lines(text, parsed), lambda cells: all(candidate_keys(tuple(cells))))
    if not (layout := layout or _other_layout(text, parsed)):
        for number, plain in enumerate(_lines(text, parsed), 1):  # a text to a line, so a blank line is a blank text
            parsed.add_row(number, {"text": plain.removesuffix("\n")})
        return
    _, columns, header_line = layout
    id_keys, text_keys = candidate_keys(tuple(columns))
    if repeated := [name for name in columns if name.strip() and columns.count(name) > 1]:
        raise parsed.refusal(header_line, f"two columns have the same name, `{repeated[0]}`. Rename one.")
    named = max((columns.index(key) for key in (*id_keys, *text_keys)), default=0) + 1 if header_line else len(columns)
    for line, cells in read_rows(_lines(text, parsed), layout, parsed.problem):
        if len(cells) < named:
            parsed.problem(line, f"only {len(cells)} of {len(columns)} fields. Is the file cut off?")
        fields = dict(zip(columns, cells + [""] * len(columns), strict=False))
        for key, cell in fields.items():
            if (kept := _KEPT_AS_TEXT.fullmatch(cell)) and (key in id_keys or (kept[1] and key not in text_keys)):
                fields[key] = kept[1] or kept[2]
        parsed.add_row(line, {key: cell for key, cell in fields.items() if key not in ("isicbench", "task")})


def _lines(text: str, parsed: ParsedFile) -> Iterator[str]:
    for number, line in enumerate(lines_of(text), 1):
        if len(line) > MAX_RECORD_CHARACTERS:
            raise parsed.refusal(number, "a line of over 1 MB. A submission holds one short text per item.")
        yield line


def _other_layout(text: str, parsed: ParsedFile) -> Layout | None:
    """Find the layout of a table without a header, or whose header has names of its own."""
    filled = ((number, line) for number, line in enumerate(_lines(text, parsed), 1) if line.strip())
    top = list(islice(filled, LINES_BEFORE_HEADER))
    found = []
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            cells = next(csv.reader((line for _, line in top), delimiter=delimiter))
            count = len(cells) - (len(cells) in (3, 5) and not cells[-1])  # a delimiter may end each line
            if count > 1 and _LOOKS_LIKE_ID.fullmatch(cells[0].strip()):
                columns = ["id", "text"] if count == 2 else list(map(str, range(1, count + 1)))
                found.append(Layout(delimiter, columns, 0))

    def is_header(cells: list[str]) -> bool:
        return len(cells) > 1 and all(_COLUMN_NAME.fullmatch(cell.strip()) for cell in cells)

    return (
        next(iter(found), None)
        or find_header(_lines(text, parsed), lambda cells: is_header(cells) and any(candidate_keys(tuple(cells))))
        or find_header([top[0][1]] if top[0][0] == 1 else [], is_header)
        or find_header(islice(_lines(text, parsed), 1), lambda cells: any(candidate_keys((",".join(cells),))))
    )
