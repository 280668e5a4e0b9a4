"""Reading JSON Lines, JSON arrays, and objects that are keyed by id, by image or by column."""

import json
import re
from collections import Counter
from itertools import count
from typing import Any

from isicbench.submissions.records import MAX_RECORD_CHARACTERS, ParsedFile, candidate_keys
from isicbench.support.console import shorten

_LINE = re.compile(r"\S[^\n]*")
_OBJECT_PER_LINE = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\S|\s*[^\s\[][^\n]*\n\s*\{")
_VALUE_START = re.compile(r"[^\s,]")
_UNFINISHED = re.compile(r"[\w\\.+-]{0,11}\s*")  # nothing, or the start of a word, a number or an escape
_COLUMN_NAME = re.compile(r"[^./]*[^./\d]|[^./\d-]+\d")
_OF_RECORDS = {"pred", "response", "answer", "result"}  # keys that are no issue's name
_MOST_COLUMNS = 100
_MOST_VALUES = 10_000_000  # in a file that is parsed at once, which bounds the memory


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise KeyError(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return fields


# Not strict, so that a raw tab inside a text is read as people mean it.
_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
_FAULTS = (ValueError, KeyError, RecursionError)


def read_json(text: str, parsed: ParsedFile) -> None:
    if _OBJECT_PER_LINE.match(text):
        _read_lines(text, parsed)
    elif sum(map(text.count, ",[{")) > _MOST_VALUES:
        raise parsed.refusal(None, f"over {_MOST_VALUES:,} values in one JSON document. Save it as JSON Lines.")
    else:
        try:
            _read_document(text, parsed)
        except _FAULTS as fault:
            raise parsed.refusal(getattr(fault, "lineno", None), _cause(fault, is_last=True)) from fault


def _cause(fault: Exception, *, is_last: bool) -> str:
    if isinstance(fault, KeyError):
        return f"the key {shorten(fault.args[0])} stands twice in one object. Keep one."
    if isinstance(fault, RecursionError):
        return "the JSON is nested too deeply. A record is a flat object."
    if not isinstance(fault, json.JSONDecodeError):
        return "a number has too many digits."
    if fault.msg == "Extra data":
        return "more follows the record. Put each record on a line of its own."
    cause = f"not valid JSON ({fault.msg.removesuffix(' at').removesuffix(' starting')})."
    if is_last and (fault.msg.startswith("Unterminated") or _UNFINISHED.fullmatch(fault.doc, fault.pos)):
        return f"the file seems cut off: {cause} Write or copy it again."
    return cause + " JSON needs double quotes." * fault.doc.startswith("'", fault.pos)


def _read_lines(text: str, parsed: ParsedFile) -> None:
    line, counted = 1, 0
    for match in _LINE.finditer(text):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        if match.end() - match.start() > MAX_RECORD_CHARACTERS:
            raise parsed.refusal(line, "a record of over 1 MB. A submission holds one short text per item.")
        try:
            value = _DECODER.decode(match[0].rstrip())
        except _FAULTS as fault:
            parsed.problem(line, _cause(fault, is_last=not _LINE.search(text, match.end())))
        else:
            parsed.add_row(line, value)


def _read_document(text: str, parsed: ParsedFile) -> None:
    """Read one JSON value, or several in a row, as jq prints them."""
    values, position = [], 0
    while start := _VALUE_START.search(text, position):
        value, position = _DECODER.raw_decode(text, start.start())
        values.append(value)
    parsed.counts_lines, numbers = False, count(1)
    for value in values:
        rows = _rows_in(value)
        for row in rows or ():
            parsed.add_row(next(numbers), row)
        if rows is None:
            for key, member in value.items():
                _read_member(next(numbers), key, member, parsed)


def _rows_in(value: Any) -> list[Any] | None:
    """Return the records in a JSON value, or None for an object that is keyed by id."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    is_record = any(candidate_keys(tuple(value))) or not value.keys().isdisjoint({"isicbench", "task"})
    return _unwrapped(value) or _from_columns(value) or ([value] if is_record else None)


def _read_member(line: int, key: str, value: Any, parsed: ParsedFile) -> None:
    """Read a key's value: a text, a list of one text, a record, a list of records, or an image's captions."""
    if isinstance(value, dict) and (
        "/" in key or not any([*candidate_keys(tuple(value)), *value.keys() & _OF_RECORDS])
    ):
        for issue, caption in value.items():
            parsed.add(line, f"{key}#{issue}", caption, by_image=True)
    elif isinstance(value, dict) or _is_list_of_records(value):
        for member in value if isinstance(value, list) else [value]:
            parsed.add_row(line, {"key": key, **member})
    else:
        parsed.add(line, key, value[0] if isinstance(value, list) and len(value) == 1 else value)


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(member, dict) for member in value)


def _unwrapped(fields: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the rows of pandas' orient="split", or of the one list of records beside a run's other details."""
    parts = [fields.get(name) for name in ("columns", "index", "data")]
    if all(isinstance(part, list) for part in parts) and all(isinstance(row, list) for row in fields["data"]):
        return _indexed(fields["columns"], fields["index"], fields["data"])
    lists = [name for name, value in fields.items() if _is_list_of_records(value)]
    lists = ["samples"] if "samples" in lists else lists  # Inspect's logs have other lists too
    is_wrapper = len(lists) == 1 and (len(fields[lists[0]]) > 1 or lists == ["samples"])
    if not is_wrapper or len(fields) >= _MOST_COLUMNS or any(candidate_keys(tuple(fields))):
        return []
    return [*([fields] if "isicbench" in fields else []), *fields[lists[0]]]


def _from_columns(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the rows of a table that is stored column by column, as pandas does. Any other object has none."""
    # Images map to captions by issue in the same shape, but their names have a suffix or a folder.
    if not (1 < len(columns) < _MOST_COLUMNS and all(map(_COLUMN_NAME.fullmatch, columns))):
        return []
    by_row = [dict(enumerate(column)) if isinstance(column, list) else column for column in columns.values()]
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
