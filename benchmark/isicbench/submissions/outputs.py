"""Telling an earlier output, which a command may replace, from any other file."""

import gzip
import json
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from isicbench import files
from isicbench.submissions.records import MAX_RECORD_CHARACTERS
from isicbench.tasks import Split


def check_submission_output(path: Path, split: Split, system: str, *, force: bool, quiet: bool = False) -> None:
    same = {"task": split.task.name, "split": split.name, "system": system}

    def is_earlier(path: Path) -> bool:
        header = _first_record(path)
        return "isicbench" in header and all(header.get(key) == value for key, value in same.items())

    kind = f"an earlier output of {system} on {split.task.name} {split.name}"
    files.check_output(path, kind, is_earlier, force=force, quiet=quiet)


def check_export_output(path: Path, fields: Collection[str], *, force: bool) -> None:
    """An export with a further field may hold someone's predictions."""

    def is_earlier(path: Path) -> bool:
        return {"id", "image"} <= _first_record(path).keys() <= set(fields)

    files.check_output(path, "an earlier export", is_earlier, force=force)


def _first_record(path: Path) -> dict[str, Any]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            record = json.loads(file.readline(MAX_RECORD_CHARACTERS))
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error):
        return {}
    return record if isinstance(record, dict) else {}
