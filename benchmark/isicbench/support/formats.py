"""Reading stored files: their text's encoding, their format's version, and the fields that releases added."""

import logging
import tomllib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ValidationError

from isicbench.errors import InputError
from isicbench.support import console

StoredT = TypeVar("StoredT", bound=Any)
ModelT = TypeVar("ModelT", bound=BaseModel)


def decode(content: bytes, label: str) -> str:
    """Return the text, with `\\n` for every line ending."""
    from bs4 import UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns even of an empty file
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if text and (decoded.contains_replacement_characters or not encoding.startswith(("utf", "windows-1252"))):
        raise InputError(f"{label} is not text in UTF-8, UTF-16, UTF-32 or Windows-1252. Save it again as UTF-8.")
    if encoding != "utf-8":
        console.note(f"{label}: read as {encoding}. If that is wrong, save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, label: str | None = None) -> str:
    return decode(path.read_bytes(), label or str(path))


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
    return cast(StoredT, kind(**{field.name: stored[field.name] for field in fields(kind) if field.name in stored}))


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
