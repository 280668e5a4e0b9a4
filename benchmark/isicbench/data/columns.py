"""Reading named columns of a CSV or TSV file, as spreadsheets save them."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from isicbench.data.text import read_text
from isicbench.errors import InputError

_LINES_BEFORE_HEADER = 30


def read_columns(path: Path, columns: Sequence[Sequence[str]]) -> Iterator[tuple[int, list[str]]]:
    """Each filled row's line and cells. A column is given as its accepted names, in lower case."""
    text = read_text(path)
    delimiter, header, header_line = _header(text, columns, path)
    places = [_places(header, names)[0] for names in columns]
    body = io.StringIO(text.split("\n", header_line)[-1] if text.count("\n") >= header_line else "")
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for row in (row for row in reader if "".join(row).strip()):
            if "".join(row[len(header) :]).strip():
                raise csv.Error(f"{len(row)} fields where the header has {len(header)}")
            yield header_line + reader.line_num, [row[place].strip() if place < len(row) else "" for place in places]
    except csv.Error as error:
        line = header_line + reader.line_num
        raise InputError(f"{path}:{line}: {error}. Put quotes round a text that holds {delimiter!r}.") from error


def _places(header: Sequence[str], names: Collection[str]) -> list[int]:
    return [place for place, name in enumerate(header) if name in names]


def _header(text: str, columns: Sequence[Sequence[str]], path: Path) -> tuple[str, list[str], int]:
    for number, line in enumerate(text.split("\n", _LINES_BEFORE_HEADER)[:_LINES_BEFORE_HEADER], 1):
        for delimiter in "\t,;|":
            header = [name.strip().strip('"').strip().lower() for name in line.split(delimiter)]
            if all(len(_places(header, names)) == 1 for names in columns):
                return delimiter, header, number
    wanted = ", ".join(names[0] for names in columns)
    raise InputError(f"{path} has no header that names the columns {wanted}, once each. Add one.")
