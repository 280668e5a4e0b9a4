"""Reading stored formats: the version check, and fields that were added or removed between releases."""

import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError

from isicbench.errors import InputError
from isicbench.support.text import read_text

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

StoredT = TypeVar("StoredT", bound="DataclassInstance")


def version_fault(found: object, supported: int) -> str | None:
    """An error message, unless the version is from 1 to `supported`. Other tools may rewrite 1 as 1.0 or "1"."""
    whole, known = str(found).removesuffix(".0"), [str(version) for version in range(1, supported + 1)]
    if whole in known:
        return None
    if whole.isdecimal() and float(whole) > supported:
        return f"the format is {whole[:20]}, from a newer isicbench; this one reads {supported}. Upgrade isicbench."
    return f"the format is {repr(found)[:40]}, which is no version of it. It must be {' or '.join(known)}."


def from_fields(kind: type[StoredT], stored: Mapping[str, Any]) -> StoredT:
    """The dataclass `kind`. A missing field takes its default, and an unknown one is ignored."""
    return kind(**{field.name: stored[field.name] for field in fields(kind) if field.name in stored})


ModelT = TypeVar("ModelT", bound=BaseModel)


def read_manifest(path: Path, model: type[ModelT], newest_format: int, advice: str) -> ModelT:
    try:
        content = tomllib.loads(read_text(path))
        if fault := version_fault(content.get("format", 1), newest_format):
            raise InputError(f"{path}: {fault}")
        return model.model_validate(content)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except ValidationError as error:
        faults = [f"{path}: `{'.'.join(map(str, fault['loc']))}`: {fault['msg']}." for fault in error.errors()]
        raise InputError("\n".join([*faults, advice])) from error
