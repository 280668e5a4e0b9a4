"""Reading a `system.toml` or a `task.toml` into its model."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from isicbench.data.text import read_text
from isicbench.errors import InputError
from isicbench.formats import version_fault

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
