"""Telling an earlier output, which a command may replace, from any other file."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isicbench import files
from isicbench.submissions.records import MAX_RECORD_CHARACTERS
from isicbench.tasks import Split
from isicbench.tasks.sealing import parse_sealed


def check_submission_output(path: Path, split: Split, system: str, *, force: bool, quiet: bool = False) -> None:
    same = {"task": split.task.name, "split": split.name, "system": system}

    def is_earlier(path: Path) -> bool:
        header = next(_records(path), None)
        return isinstance(header, dict) and "isicbench" in header and same.items() <= header.items()

    kind = f"an earlier output of {system} on {split.task.name} {split.name}"
    files.check_output(path, kind, is_earlier, force=force, quiet=quiet)


def check_export_output(path: Path, *, force: bool) -> None:
    files.check_output(path, "an earlier export", lambda path: all(map(_is_exported, _records(path))), force=force)


def _is_exported(record: Any) -> bool:
    """A record with a further field may hold someone's prediction."""
    match record:
        case {"id": str(item), **inputs} if parse_sealed(item):
            return inputs.keys() <= {"image", "caption", "issue", "mention", "value"}
        case {"id": str(item), "image": str(image), "caption": str(), **others}:
            return image == f"{item}.jpg" and not others
        case {"id": str(item), "image": str(image), "issue": str(), **others}:
            return item.startswith(f"{image}#") and others.keys() <= {"mention", "value"}
    return False


def _records(path: Path) -> Iterator[Any]:
    """Each line's value, and None where the file stops being JSON Lines."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            while line := file.readline(MAX_RECORD_CHARACTERS):
                yield json.loads(line)
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error):
        yield None
