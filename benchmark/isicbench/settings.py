"""Checking `--set` and `[settings]` against a dataclass."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar, get_origin

from isicbench.errors import InputError, unknown

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

SettingsT = TypeVar("SettingsT", bound="DataclassInstance")


def parse_settings(
    kind: type[SettingsT], given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> SettingsT:
    from pydantic import TypeAdapter, ValidationError

    names = [field.name for field in fields(kind)]
    tables = [field.name for field in fields(kind) if (get_origin(field.type) or field.type) in (dict, Mapping)]
    spelt = {name: value for name, value in given.items() if "." in name or isinstance(value, str)}
    whole = {name: value for name, value in given.items() if name not in spelt}
    empty: dict[str, Any] = {name: {} for name in tables if any(key.partition(".")[0] == name for key in spelt)}
    given = overridden(empty | whole, spelt)
    for name in given:
        if name not in names:
            raise unknown("setting", name, names)
    try:
        return TypeAdapter(kind).validate_python({**(defaults or {}), **given})
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            raise InputError(f"The setting {name} is missing. Add it under [settings], or with --set.") from error
        raise InputError(f"The setting {name} cannot be {fault['input']!r}. {fault['msg']}.") from error


def overridden(settings: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A setting that is a table takes dotted keys, and a table as JSON or TOML text. Both keep its other keys."""
    result = dict(settings)
    for name, value in changes.items():
        head, *path = name.split(".")
        if not isinstance(result.get(head), Mapping) or not (path or isinstance(value, str)):
            result[name] = value
            continue
        change = _literal(value) if isinstance(value, str) else value
        for key in reversed(path):
            change = {key: change}
        if not isinstance(change, Mapping):
            raise InputError(f"The setting {name} is a table. Write --set {name}.KEY=VALUE, or the table as JSON.")
        result[head] = _merged(result[head], change)
    return result


def _literal(text: str) -> Any:
    with suppress(ValueError):
        return json.loads(text)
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
