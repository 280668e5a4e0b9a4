"""Reading JSON Lines, JSON arrays, and objects that are keyed by id, by image or by column."""

import json
import re
from collections.abc import Iterator
from typing import Any

from isicbench.released import renamed
from isicbench.submissions.records import MAX_RECORD_CHARACTERS, ParsedFile, candidate_keys, shorten

_SPACE = re.compile(r"\s*")
_LINE = re.compile(r"\S[^\n]*")
_OBJECT_PER_LINE = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\S|\s*[^\s\[][^\n]*\n\s*\{")
_UNFINISHED = re.compile(r"[\w\\.+-]{0,11}\s*")  # nothing, or the start of a word, a number or an escape
_COLUMN_NAME = re.compile(r"[^./]*[^./\d]|[^./\d-]+\d")
_KEYS_THAT_DECIDE = 100
_TOO_LONG = "a record of over 1 MB. A submission holds one short text per item."


class _Malformed(Exception):
    def __init__(self, cause: str, position: int = 0, *, ran_out: bool = False) -> None:
        self.cause, self.position, self.ran_out = cause, position, ran_out


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise _Malformed(f"the key {shorten(key)} stands twice in one object. Keep one.")
            seen.add(key)
    return fields


# Not strict, so that a raw tab inside a text is read as people mean it.
_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)


def _decode(text: str) -> tuple[Any, int]:
    """The value that `text` starts with, and its end."""
    try:
        return _DECODER.raw_decode(text)
    except json.JSONDecodeError as error:
        ran_out = error.msg.startswith("Unterminated") or bool(_UNFINISHED.fullmatch(text, error.pos))
        hint = " JSON needs double quotes." if text[error.pos : error.pos + 1] == "'" else ""
        cause = f"not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting')}).{hint}"
        raise _Malformed(cause, error.pos, ran_out=ran_out) from error
    except RecursionError as error:
        raise _Malformed("the JSON is nested too deeply. A record is a flat object.") from error
    except ValueError as error:
        raise _Malformed("a number has too many digits.") from error


@renamed(reading="parsed")
def read_json(text: str, parsed: ParsedFile) -> None:
    if _OBJECT_PER_LINE.match(text):
        _read_lines(text, parsed)
    else:
        _Document(text, parsed).read()


def _cut_off(cause: str) -> str:
    return f"the file seems cut off: {cause} Write or copy it again."


def _add(parsed: ParsedFile, line: int, value: Any) -> None:
    if isinstance(value, dict):
        parsed.add_object(line, value)
    else:
        parsed.problem(line, 'expected an object, such as {"id": "...", "text": "..."}.')


def _from_columns(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a table that is stored column by column, as pandas does. Empty for any other object."""
    by_row = [dict(enumerate(column)) if isinstance(column, list) else column for column in columns.values()]
    # Images map to captions by issue in the same shape, but their names have a suffix or a folder.
    if not (1 < len(columns) < _KEYS_THAT_DECIDE and all(map(_COLUMN_NAME.fullmatch, columns))):
        return []
    if not all(isinstance(column, dict) and len(column) > 1 and column.keys() == by_row[0].keys() for column in by_row):
        return []
    if not all(re.search(r"\d", str(row)) for row in by_row[0]):  # row numbers or ids, and not the fields of records
        return []
    return _indexed(list(columns), list(by_row[0]), [[column[row] for column in by_row] for row in by_row[0]])


def _indexed(names: list[Any], index: list[Any], rows: list[Any]) -> list[dict[str, Any]]:
    """An index that does not count the rows may hold the ids."""
    counts_rows = list(map(str, index)) == list(map(str, range(len(rows))))
    return [
        ({} if counts_rows else {"index": label}) | dict(zip(map(str, names), row, strict=False))
        for label, row in zip(index, rows, strict=False)
    ]


def _unwrapped(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of pandas' orient="split", or of the one list of records beside a run's other details."""
    parts = [fields.get(name) for name in ("columns", "index", "data")]
    if all(isinstance(part, list) for part in parts) and all(isinstance(row, list) for row in fields["data"]):
        return _indexed(fields["columns"], fields["index"], fields["data"])
    lists = [one for one in fields.values() if isinstance(one, list) and one and all(isinstance(m, dict) for m in one)]
    is_wrapper = len(lists) == 1 < len(lists[0]) and len(fields) < _KEYS_THAT_DECIDE
    if not is_wrapper or any(candidate_keys(tuple(fields))):
        return []
    return [fields, *lists[0]] if "isicbench" in fields else lists[0]


def _read_lines(text: str, parsed: ParsedFile) -> None:
    line, counted = 1, 0
    for match in _LINE.finditer(text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        if match.end() - match.start() > MAX_RECORD_CHARACTERS:
            raise parsed.refusal(line, _TOO_LONG)
        try:
            value, end = _decode(match.group())
            if match.group()[end:].strip():
                raise _Malformed("more follows the record. Put each record on a line of its own.")
        except _Malformed as fault:
            is_last = not _LINE.search(text, match.end())
            parsed.problem(line, _cut_off(fault.cause) if is_last and fault.ran_out else fault.cause)
        else:
            _add(parsed, line, value)


class _Document:
    """Walks the top level by hand, for line numbers, repeated keys and a bound on any one value's size."""

    def __init__(self, text: str, parsed: ParsedFile) -> None:
        self._text, self._parsed = text, parsed
        self._position = self._counted = 0
        self._line = 1

    def read(self) -> None:
        while opening := self._peek():
            if opening == "[":
                for line in self._members("]"):
                    _add(self._parsed, line, self._value())
            elif opening == "{":
                self._read_object()
            else:
                raise self._parsed.refusal(self._line, f"not valid JSON (unexpected {opening!r}).")

    def _read_object(self) -> None:
        start, pairs = self._line, self._pairs()
        # A record has few keys and a table of texts has many, so the first few decide.
        first = [pair for _, pair in zip(range(_KEYS_THAT_DECIDE), pairs, strict=False)]
        keys = tuple(key for _, key, _ in first)
        members_by_key = {key: value for _, key, value in first}
        if rows := _unwrapped(members_by_key) or _from_columns(members_by_key):
            for row in rows:
                self._parsed.add_object(start, row)
            return
        if any(candidate_keys(keys)) or {"isicbench", "task"}.intersection(keys):
            try:
                fields = _without_repeats([(key, value) for _, key, value in [*first, *pairs]])
            except _Malformed as fault:
                raise self._parsed.refusal(start, fault.cause) from fault
            self._parsed.add_object(start, fields)
            return
        for members in (first, pairs):
            for line, key, value in members:
                self._read_member(line, key, value)

    def _read_member(self, line: int, key: str, value: Any) -> None:
        """From an id to a text, a list of one, or a record; from an image to its captions; or a list of records."""
        parsed = self._parsed
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
            parsed.add(line, key, value[0])
        elif isinstance(value, dict) and ("/" in key or not any(candidate_keys(tuple(value)))):
            for issue, caption in value.items():
                parsed.add(line, f"{key}#{issue}", caption, by_image=True)
        elif isinstance(value, dict):
            parsed.add_object(line, {"key": key, **value})
        elif value and isinstance(value, list) and all(isinstance(member, dict) for member in value):
            for member in value:
                parsed.add_object(line, {"key": key, **member})
        else:
            parsed.add(line, key, value)

    def _pairs(self) -> Iterator[tuple[int, str, Any]]:
        for line in self._members("}"):
            key = self._value()
            if not isinstance(key, str):
                raise self._parsed.refusal(line, "not valid JSON (a key must be in double quotes).")
            self._take(":")
            yield line, key, self._value()

    def _members(self, closing: str) -> Iterator[int]:
        """Step through an array or object, yielding the line of each member for the caller to read it."""
        self._position += 1
        while self._peek() != closing:
            yield self._line
            if self._peek() != closing:
                self._take(",")
        self._position += 1

    def _take(self, expected: str) -> None:
        if (found := self._peek()) != expected:
            cause = f"not valid JSON (expected {expected!r})."
            raise self._parsed.refusal(self._line, cause if found else _cut_off(cause))
        self._position += 1

    def _peek(self) -> str:
        """Skip white space, bring the line number up to date, and give the next character."""
        if space := _SPACE.match(self._text, self._position):
            self._position = space.end()
        self._line += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._text[self._position : self._position + 1]

    def _value(self) -> Any:
        self._peek()
        size = 1 << 12
        while True:
            window = self._text[self._position : self._position + size]
            try:
                value, end = _decode(window)
            except _Malformed as fault:
                at_end = self._position + size >= len(self._text)
                if at_end or not fault.ran_out:
                    cause = _cut_off(fault.cause) if fault.ran_out else fault.cause
                    raise self._parsed.refusal(self._line + window.count("\n", 0, fault.position), cause) from fault
                if size >= MAX_RECORD_CHARACTERS:
                    raise self._parsed.refusal(self._line, _TOO_LONG) from fault
                size *= 16
            else:
                self._position += end
                return value
