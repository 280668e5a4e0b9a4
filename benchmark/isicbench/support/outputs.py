"""Writing the files that a user names. One is replaced only by the work that wrote it, and only while it is unchanged.

The home folder has a receipt for each file: its checksum, and what made it.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from isicbench.errors import InputError
from isicbench.support import console, files, paths

ADDITIONS = "additions"  # in `made_by`, what a file holds beyond its work's usual output. A later one may hold more


def check(path: Path, made_by: Mapping[str, Any], *, force: bool) -> None:
    """Refuse a path that this work may not write. `made_by` has the `command`, and as much else as is known yet."""
    files.check_writable(path)
    if force or not (path.exists() and path.stat().st_size):
        return
    if not (receipt := _receipt(path)):
        cause = "isicbench has no record of writing it"
    elif receipt["sha256"] != files.file_digest(path):
        cause = "it has changed since isicbench wrote it"
    elif receipt["made_by"]["command"] != made_by["command"]:
        cause = f"`isicbench {receipt['made_by']['command']}` wrote it"
    elif differing := [part for part in made_by if part != ADDITIONS and receipt["made_by"].get(part) != made_by[part]]:
        cause = f"it is from another run, which differs in its {' and '.join(differing)}"
    elif lost := [one for one in receipt["made_by"].get(ADDITIONS, ()) if one not in made_by.get(ADDITIONS, ())]:
        cause = f"its {lost[0]} would be lost"
    else:
        return
    raise InputError(f"{path} exists, and {cause}. Name another file, or add --force to replace it.")


def write(path: Path, content: bytes, made_by: Mapping[str, Any], *, force: bool) -> None:
    """Check the path, write the file and keep its receipt. A file that already has this content is never refused."""
    size = path.stat().st_size if path.is_file() else 0
    check(path, made_by, force=force or (size == len(content) and path.read_bytes() == content))
    if size:
        console.note(f"Replacing {path}." if force else f"Replacing {path}, an earlier output of the same work.")
    files.write_bytes(path, content)
    with suppress(OSError):  # without a receipt, replacing the file needs --force
        files.write_json(_receipt_path(path), {"sha256": files.file_digest(path), "made_by": dict(made_by)})


def is_ours(path: Path) -> bool:
    """Return whether isicbench wrote the file as it is now."""
    receipt = _receipt(path)
    return receipt is not None and receipt["sha256"] == files.file_digest(path)


def _receipt(path: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        return dict(json.loads(_receipt_path(path).read_bytes()))
    return None


def _receipt_path(path: Path) -> Path:
    return paths.home() / "receipts" / f"{files.digest(os.fspath(path.resolve()))[:32]}.json"
