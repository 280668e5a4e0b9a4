"""Prepared data in the cache: versioned JSON documents, one folder per data set."""

import json
from pathlib import Path
from typing import Any

from isicbench.errors import MissingResource
from isicbench.support import files
from isicbench.support.formats import version_fault

FORMAT = 1


def save(path: Path, content: dict[str, Any]) -> None:
    files.write_json(path, {"format": FORMAT, **content})


def load(path: Path, task: str) -> dict[str, Any]:
    prepare = f"`isicbench data prepare {task}` (add `--from DIR` if you have the files)"
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        version = content.pop("format")
    except FileNotFoundError as error:
        raise MissingResource(f"The data of {task} is not prepared. Run {prepare}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise MissingResource(f"{path} is damaged. Run {prepare}.") from error
    if fault := version_fault(version, FORMAT):
        raise MissingResource(f"{path}: {fault}")
    return content
