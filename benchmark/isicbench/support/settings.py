"""Checking `--set` and `[settings]` against a dataclass."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from functools import reduce
from typing import Any, TypeVar, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from isicbench.errors import InputError, unknown

SettingsT = TypeVar("SettingsT", bound=Any)

_KINDS = ((bool, "true or false"), (int, "a number"), (float, "a number"), (list, 'a list, such as ["a", "b"]'))


def parse_settings(
    kind: type[SettingsT], given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> SettingsT:
    names = [field.name for field in fields(kind)]
    tables = [field.name for field in fields(kind) if (get_origin(field.type) or field.type) in (dict, Mapping)]
    spelt = {name: value for name, value in given.items() if "." in name or isinstance(value, str)}
    whole = {name: value for name, value in given.items() if name not in spelt}
    empty: dict[str, Any] = {name: {} for name in tables if any(key.partition(".")[0] == name for key in spelt)}
    given = overridden(empty | whole, spelt)
    for name in given:
        if name not in names:
            raise unknown("setting", name, names)
    texts = [field.name for field in fields(kind) if str in (field.type, *get_args(field.type))]
    given |= {name: json.dumps(given[name]) for name in texts if isinstance(given.get(name), int | float)}
    try:
        return TypeAdapter(kind).validate_python({**(defaults or {}), **given})
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InputError(f"The setting {name} is missing. Add it under [settings], or with --set.") from error
        raise InputError(f"The setting {name} cannot be {fault['input']!r}. {fault['msg']}.") from error


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings with these changes. A text takes the type of the value that it replaces.

    A setting that is a table takes dotted keys, and a table as JSON or TOML text. Both keep its other keys.
    """
    result = dict(settings)
    for name, value in changes.items():
        head, *path = name.split(".")
        if not isinstance(result.get(head), Mapping) or not (path or isinstance(value, str)):
            result[name] = _typed(name, value, result.get(name))
            continue
        default = reduce(lambda table, key: table.get(key) if isinstance(table, Mapping) else None, path, result[head])
        if isinstance(default, Mapping | None) or value == "null":
            change = _literal(value) if isinstance(value, str) else value
        else:
            change = _typed(name, value, default)
        for key in reversed(path):
            change = {key: change}
        if not isinstance(change, Mapping):
            raise InputError(f"The setting {name} is a table. Write --set {name}.KEY=VALUE, or the table as JSON.")
        result[head] = _merged(result[head], change)
    return result


def _typed(name: str, value: Any, default: Any) -> Any:
    """Convert a text to its default's type. Without a default, only `true`, `false` and numbers are converted."""
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if not isinstance(value, str) or isinstance(default, str):
        return value
    literal = _literal(value)
    if default is None:
        is_exact = isinstance(literal, bool) or (isinstance(literal, int | float) and json.dumps(literal) == value)
        return literal if is_exact else value
    kind, wording = next((pair for pair in _KINDS if isinstance(default, pair[0])), (type(default), "of its type"))
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(int | float if kind is int else kind)  # as for `temperature = 0`
        return adapter.validate_python(literal if kind is list else value.strip())
    except ValidationError as error:
        raise InputError(f"The setting {name} cannot be {value!r}. It must be {wording}, as its default is.") from error


def _literal(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
    if re.fullmatch(r"[-+]?(\.\d+|\d+\.)(e[-+]?\d+)?", text):  # numbers as people type them, which JSON refuses
        return float(text)
    with suppress(ValueError):
        value = tomllib.loads(f"value = {text}")["value"]
        return value if isinstance(value, dict | list) else text
    return {"True": True, "False": False, "None": None}.get(text, text)


def _merged(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(table)
    for key, value in changes.items():
        are_tables = isinstance(value, Mapping) and isinstance(table.get(key), Mapping)
        result[key] = _merged(table[key], value) if are_tables else value
    return result
