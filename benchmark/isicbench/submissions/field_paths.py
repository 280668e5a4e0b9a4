"""A file's records as columns, each named by its dotted path."""

from collections.abc import Iterator, Sequence
from typing import Any

from isicbench.submissions.records import ParsedFile, RawRecord
from isicbench.support.console import shorten

ABSENT = object()
_DEEPEST, _MOST_COLUMNS = 10, 1_000
_ASKING_ROLES = ("user", "system", "developer", "human")

Columns = dict[str, list[Any]]  # a value for each row


def columns_of(parsed: ParsedFile) -> Columns:
    paths = dict.fromkeys(path for row in parsed.rows for path in _paths(row.fields, ()))
    if len(paths) > _MOST_COLUMNS:
        raise parsed.refusal(None, f"its records have over {_MOST_COLUMNS:,} fields. Keep only the id and the text.")
    found = {path: column(parsed.rows, path) for path in paths}
    texts = {path for path, values in found.items() if any(isinstance(value, str) for value in values)}
    holders = {path[:place] for path in paths for place, sign in enumerate(path) if sign == "."} - texts
    # A null in place of a reply's object, or a list in place of a text, is its row's fault and no further field.
    return {
        path: own
        for path, own in found.items()
        if path not in holders and path.removesuffix(".0") not in texts - {path}
    }


def column(rows: Sequence[RawRecord], path: str) -> list[Any]:
    return [_value_at(row.fields, path) for row in rows]


def has_column(parsed: ParsedFile, path: str) -> bool:
    return any(_value_at(row.fields, path) is not ABSENT for row in parsed.rows)


def named_column(parsed: ParsedFile, path: str) -> list[Any]:
    if not has_column(parsed, path):
        fields = listed([*columns_of(parsed)])
        raise parsed.refusal(None, f"it has no field `{shorten(path)}`. Its fields are {fields}.")
    return column(parsed.rows, path)


def listed(paths: Sequence[str]) -> str:
    return shorten(", ".join(f"`{path}`" for path in paths), 400) or "none"


def _value_at(holder: Any, path: str) -> Any:
    """Return the value at a dotted path. A number stands for a list's member, and -1 for its last."""
    members = holder
    if isinstance(holder, list) and holder:
        members = {str(place): member for place, member in enumerate(holder)} | {"-1": holder[-1]}
    if not isinstance(members, dict):
        return ABSENT
    if path in members:
        return _joined(members[path]) if _is_in_parts(members[path], path) else members[path]
    head, _, rest = path.partition(".")
    return _value_at(members[head], rest) if rest and head in members else ABSENT


def _paths(holder: Any, path: tuple[str, ...]) -> Iterator[str]:
    """Yield the paths of a record's values: of a list its first two and its last, and of a chat its last turn."""
    if isinstance(holder, str | int | float | None) or (path and _is_in_parts(holder, path[-1])):
        yield ".".join(path)
    elif isinstance(holder, list) and len(path) < _DEEPEST:
        are_turns = all(isinstance(member, dict) and ("role" in member or "type" in member) for member in holder)
        for place in ([-1] if are_turns else [0, 1, -1])[: len(holder)]:
            yield from _paths(holder[place], (*path, str(place)))
    elif isinstance(holder, dict) and len(path) < _DEEPEST and not (path and holder.get("role") in _ASKING_ROLES):
        for key, member in holder.items():
            yield from _paths(member, (*path, key))


def _is_in_parts(value: Any, name: str) -> bool:
    """Return whether this is one reply in several parts, as chat APIs give it."""
    is_list = name in ("parts", "content") and isinstance(value, list)
    return is_list and all(isinstance(part, dict) for part in value) and any("text" in part for part in value)


def _joined(parts: list[dict[str, Any]]) -> str:
    said = (part for part in parts if not part.get("thought") and "reasoning" not in str(part.get("type")))
    return "".join(str(part.get("text") or "") for part in said)
