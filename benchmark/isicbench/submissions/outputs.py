"""Overwrite protection: without --force, a command replaces only its own earlier output."""

import gzip
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from isicbench import files
from isicbench.submissions.records import MAX_RECORD_CHARACTERS
from isicbench.tasks import Split, Task, all_tasks
from isicbench.tasks.sealing import is_sealed_export


def check_submission_output(path: Path, split: Split, system: str, *, force: bool, quiet: bool = False) -> None:
    same = {"task": split.task.name, "split": split.name, "system": system}

    def is_earlier(path: Path) -> bool:
        header = next(_records(path), None)
        return isinstance(header, dict) and "isicbench" in header and same.items() <= header.items()

    kind = f"an earlier output of {system} on {split.task.name} {split.name}"
    files.check_output(path, kind, is_earlier, force=force, quiet=quiet)


def check_export_output(path: Path, *, force: bool, task: Task[Any] | None = None) -> None:
    """A record with a further field may hold someone's prediction, so every record must be an exported one."""

    def is_earlier(path: Path) -> bool:
        tests = [is_sealed_export, *(one.is_export for one in all_tasks([task] if task else []))]
        return all(isinstance(record, dict) and any(test(record) for test in tests) for record in _records(path))

    files.check_output(path, "an earlier export", is_earlier, force=force)


def _records(path: Path) -> Iterator[Any]:
    """Each line's value, and None where the file stops being JSON Lines."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            while line := file.readline(MAX_RECORD_CHARACTERS):
                yield json.loads(line)
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error):
        yield None
