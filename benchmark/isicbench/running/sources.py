"""The files that make up a system, so that a run can tell whether it has been edited."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from isicbench.running.system_folder import SystemFolder
from isicbench.support import files, outputs

# Files and folders that a run or an editor leaves behind, and installed libraries.
_NOT_A_PART = re.compile(
    r"^\.|~$|(^|[._-])(logs?|cache|pycache)([._-]|$)|\.(out|err|lock|tmp|db|sqlite3?)$"
    r"|^(runs|wandb|node_modules|site-packages|conda-meta)$",
    re.IGNORECASE,
)
_WEIGHTS = (".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".gguf", ".onnx", ".h5", ".keras", ".pkl", ".npz")
_MOST_FILES = 2_000  # the folder may hold a data set too
_LARGEST_READ = 1 << 18


def source_files(folder: SystemFolder, settings: Iterable[Any] = ()) -> dict[str, Path]:
    """Return a system's files: those in its folder, those that a command or a setting names, and its entry's."""
    place, manifest = folder.place, folder.manifest
    inside = (path for path in _below(place) if not outputs.is_ours(path))  # --out may name a file in the folder
    reads_its_folder = not (manifest.entry or "").startswith(("isicbench.", "isicbench_systems."))
    own = islice(inside, _MOST_FILES) if reads_its_folder else ()
    found = {path.relative_to(place).as_posix(): path for path in own}
    found.pop("system.toml", None)  # its contents are compared one by one, so that `timeout` may change
    for word in (*(manifest.command or ()), *(value for value in settings if isinstance(value, str | Path))):
        found |= {os.path.relpath(path, place): path for path in _named(str(word), place)}
    if module := sys.modules.get((manifest.entry or "").partition(":")[0]):
        root = Path(module.__file__ or place)
        # The reference systems share their code. Of any other package, the entry's own module counts.
        package = Path(sys.modules[module.__name__.partition(".")[0]].__file__ or root).parent
        code = package.rglob("*.py") if folder.is_shipped else filter(Path.is_file, [root])
        found |= {path.relative_to(package).as_posix(): path for path in code}
    return {name: path for name, path in found.items() if os.access(path, os.R_OK)}


def fingerprints(folder: SystemFolder, settings: Iterable[Any] = ()) -> dict[str, str]:
    found = {name: fingerprint(path) for name, path in source_files(folder, settings).items()}
    # A new file does not count as an edit, unless it holds weights: the system may load the newest.
    return {"its weights": files.digest(sorted(name for name in found if name.endswith(_WEIGHTS))), **found}


def fingerprint(path: Path) -> str:
    """Return a file's digest; for a large one, its size and time; and for a missing one, nothing."""
    if not path.is_file():
        return ""
    status = path.stat()
    large = status.st_size > _LARGEST_READ
    return f"{status.st_size},{status.st_mtime_ns}" if large else files.file_digest(path)[:16]


def _named(word: str, place: Path) -> Iterator[Path]:
    """The file that a word names, or the weights in that folder. Most words are no paths, and name nothing."""
    for path in (start / os.path.expanduser(word) for start in (Path.cwd(), place) if word):  # noqa: PTH111
        if os.path.isfile(path) and not _NOT_A_PART.search(path.name):  # noqa: PTH113 (pathlib raises on a long text)
            yield path
        elif os.path.isdir(path):  # noqa: PTH112
            yield from (inside for inside in path.glob("*") if inside.name.endswith(_WEIGHTS) and inside.is_file())


def _below(place: Path) -> Iterator[Path]:
    """Yield the files below a folder, shallow ones first. Links are followed, to each folder once."""
    folders, seen = [place], {place}
    for folder in folders:
        for path in sorted(folder.glob("*")):
            if path.suffix != ".py" and _NOT_A_PART.search(path.name):
                continue
            if path.is_file():
                yield path
            elif path.is_dir() and path.resolve() not in seen:
                folders.append(path)
                seen.add(path.resolve())
