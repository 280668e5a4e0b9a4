"""Reading CSV and TSV, with a header or without, and plain lines."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from isicbench.data.columns import DELIMITERS, LINES_BEFORE_HEADER, Layout, find_header, lines_of, read_rows
from isicbench.released import renamed
from isicbench.submissions.records import (
    ID_KEYS,
    MAX_RECORD_CHARACTERS,
    TEXT_KEYS,
    ParsedFile,
    candidate_keys,
    shorten,
)

_LOOKS_LIKE_ID = re.compile(r"[^\s]*\d[^\s]*")
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'(.*)""")  # the two ways to keep a spreadsheet from rounding an id
_COLUMN_NAME = re.compile(r"(?:[\w.:/()-]{1,60}(?: [\w.:/()-]{1,60}){0,2}(?<!\.))?")
_HEADERLESS = {2: ["id", "text"], 4: ["id", "caption", "reference", "prediction"]}


@renamed(reading="parsed")
def read_table(text: str, parsed: ParsedFile) -> None:
    layout = find_header(_lines(text, parsed), lambda cells: all(candidate_keys(tuple(cells))))
    if not (layout := layout or _other_layout(text, parsed)):
        _read_plain_lines(text, parsed)
        return
    _, columns, header_line = layout
    id_keys, text_keys = candidate_keys(tuple(columns))
    if len({*id_keys, *text_keys}) < len(id_keys) + len(text_keys):
        raise parsed.refusal(header_line, "two columns for the id or the text have the same name. Keep one.")
    named = max((columns.index(key) for key in (*id_keys, *text_keys)), default=0) + 1
    for line, cells in read_rows(_lines(text, parsed), layout, parsed.problem):
        if len(cells) < named:
            parsed.problem(line, f"only {len(cells)} of {len(columns)} fields. Is the file cut off?")
        fields = dict(zip(columns, cells + [""] * len(columns), strict=False))
        for key, cell in fields.items():
            if (kept := _KEPT_AS_TEXT.fullmatch(cell)) and (key in id_keys or (kept[1] and key not in text_keys)):
                fields[key] = kept[1] or kept[2]
        parsed.add_object(line, {key: cell for key, cell in fields.items() if key not in ("isicbench", "task")})


def _lines(text: str, parsed: ParsedFile) -> Iterator[str]:
    for number, line in enumerate(lines_of(text), 1):
        if len(line) > MAX_RECORD_CHARACTERS:
            raise parsed.refusal(number, "a line of over 1 MB. A submission holds one short text per item.")
        yield line


def _other_layout(text: str, parsed: ParsedFile) -> Layout | None:
    """Of a table without a header, or whose header has names of its own."""
    filled = ((number, line) for number, line in enumerate(_lines(text, parsed), 1) if line.strip())
    top = list(islice(filled, LINES_BEFORE_HEADER))
    unnamed = None
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            cells = next(csv.reader((line for _, line in top), delimiter=delimiter))
            if len(cells) - 1 in _HEADERLESS and not cells[-1]:  # a delimiter ends each line
                cells.pop()
            if len(cells) > 1 and _LOOKS_LIKE_ID.fullmatch(cells[0].strip()):
                if len(cells) in _HEADERLESS:
                    return Layout(delimiter, _HEADERLESS[len(cells)], 0)
                unnamed = unnamed or Layout(delimiter, [str(number + 1) for number in range(len(cells))], 0)
    if parsed.rows is None:
        raise parsed.refusal(
            top[0][0],
            f"`{shorten(top[0][1].strip(), 60)}` is neither JSON nor a table's header. A header names an id column "
            f"({', '.join(ID_KEYS)}) and a text column ({', '.join([*TEXT_KEYS[0], *TEXT_KEYS[1]])}). Without one, "
            "the columns must be id and text, or id, caption, reference and prediction.",
        )

    def is_header(cells: list[str]) -> bool:
        return len(cells) > 1 and all(_COLUMN_NAME.fullmatch(cell.strip()) for cell in cells)

    return (
        unnamed
        or find_header(_lines(text, parsed), lambda cells: is_header(cells) and any(candidate_keys(tuple(cells))))
        or find_header([top[0][1]] if top[0][0] == 1 else [], is_header)
        or find_header(islice(_lines(text, parsed), 1), lambda cells: any(candidate_keys((",".join(cells),))))
    )


def _read_plain_lines(text: str, parsed: ParsedFile) -> None:
    """A blank line is a blank text."""
    for number, line in enumerate(_lines(text, parsed), 1):
        parsed.add_object(number, {"text": line.removesuffix("\n")})
