"""Atomic writes, locks and digests. A kill, a full disk or a second process leaves nothing half-written."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from isicbench import workers
from isicbench.errors import InputError
from isicbench.support import console


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path, for a file or a folder, that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with atomic(path) as scratch:
        scratch.write_bytes(content)
        sync(scratch)


def sync(path: Path) -> None:
    """Flush a file to the disk. Otherwise a power cut after a rename can leave it full of zeros."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def hide_from_git(folder: Path) -> None:
    """Make a folder that git ignores in any repository. Call it before anything private is put there."""
    if not (folder / ".gitignore").exists():
        write_bytes(folder / ".gitignore", b"# Other people's data, which must not be published.\n*\n")


def write_json(path: Path, value: Any) -> None:
    write_bytes(path, json.dumps(value).encode())


def check_writable(path: Path) -> None:
    """Fail now, not after the work, if `path` cannot be written."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file to write.")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Name a file to write.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        probe = path.with_name(f".{uuid.uuid4().hex}.part")
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock `path` against other processes, with a note if that means waiting."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f"{path.name}.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        console.note(f"Waiting for another isicbench process that is working on {path}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked_for_workers(path: Path) -> Iterator[None]:
    """Lock `path` against other commands, on behalf of all the workers."""
    with locked(path) if workers.rank() == 0 else nullcontext():
        workers.gather(None)
        yield


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """SHA-256 of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
