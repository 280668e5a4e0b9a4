"""Checking `--set` and `[settings]` against a dataclass."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

from isicbench.errors import InputError, unknown

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

SettingsT = TypeVar("SettingsT", bound="DataclassInstance")


def parse_settings(
    kind: type[SettingsT], given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> SettingsT:
    from pydantic import TypeAdapter, ValidationError

    names = [field.name for field in fields(kind)]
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
