"""Reading a table of answers, as a spreadsheet or Mechanical Turk saves it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from isicbench.data.csv_files import read_records
from isicbench.errors import InputError

_PACKED = "answer.taskanswers"  # a crowd-form's inputs, as JSON
_NAMING = [(name, f"input.{name}") for name in ("study", "trial")]


def crowd_records(path: Path, text: str, fields: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's line, and its cells with the answers under the names of `fields`."""
    named: set[str] = set()  # a packed row leaves out what was not answered, so only the whole table tells
    for line, record in read_records(path, _NAMING, text):
        inputs = {name.removeprefix("answer."): cell for name, cell in record.items() if name.startswith("answer.")}
        inputs |= _unpacked(record.get(_PACKED, ""), f"{path}:{line}")
        found = {field: _given(field, inputs) for field in fields}
        named |= {*record, *(field for field in fields if found[field])}
        yield line, record | {name: record.get(name) or " and ".join(filter(None, own)) for name, own in found.items()}
    if named and (lacking := [field for field in fields if field not in named]):
        raise InputError(
            f"{path} has no {lacking[0]}: not as a column, as Answer.{lacking[0]}, or in Answer.taskAnswers. "
            "Give the answers that name."
        )


def _unpacked(cell: str, place: str) -> dict[str, str]:
    """The inputs under the dotted names that they have where each is a column."""
    try:
        return dict(_flat(json.loads(cell or "[]"), ""))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: Answer.taskAnswers is cut off or is not JSON. Download the table again.") from error


def _flat(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        for member in value:
            yield from _flat(member, name)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield from _flat(member, f"{name}.{key}" if name else key.lower())
    else:
        yield name, "" if value is None else str(value)


def _given(field: str, inputs: Mapping[str, str]) -> list[str]:
    """A text for each input of the field, blank unless it is chosen. Radio buttons are each true or false."""
    texts = []
    for name, cell in inputs.items():
        if name == field or (name == f"{field}.label" and cell.lower() not in ("true", "false")):
            texts.append(cell)
        elif name.startswith(f"{field}."):
            texts.append(name.removeprefix(f"{field}.") if cell.lower() == "true" else "")
    return texts
