"""The files that make up a system, so that a run can tell whether it has been edited."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from isicbench import files
from isicbench.running.registry import SystemFolder

# Code, prompts, configuration and weights. Logs and predictions that a run leaves in the folder do not count.
_SOURCE = re.compile(
    r"\.(py|sh|bat|ps1|[cm]?js|ts|rb|pl|php|r|jl|lua|go|rs|java|jar|c|cc|cpp|h|so"
    r"|txt|prompt|jinja2?|j2|toml|ya?ml|json|ini|cfg|safetensors|pth?|ckpt|bin|gguf|onnx|np[yz])$",
    re.IGNORECASE,
)
_MOST_FILES = 2_000  # the folder may hold a data set too
_LARGEST_READ = 1 << 20


def source_files(folder: SystemFolder) -> dict[str, Path]:
    """By name: those in its folder, those that its command names, and the code of an entry that is imported."""
    place, manifest = folder.place, folder.manifest
    found = {path.relative_to(place).as_posix(): path for path in islice(_below(place), _MOST_FILES)}
    found.pop("system.toml", None)  # its contents are compared one by one, so that `timeout` may change
    found |= {word: place / word for word in manifest.command or () if os.path.isfile(place / word)}  # noqa: PTH113
    if module := sys.modules.get((manifest.entry or "").partition(":")[0]):
        root = Path(module.__file__ or place)
        # The reference systems share their code. Of any other package, the entry's own module counts.
        package = Path(sys.modules[module.__name__.partition(".")[0]].__file__ or root).parent
        code = package.rglob("*.py") if folder.is_shipped else filter(Path.is_file, [root])
        found |= {path.relative_to(package).as_posix(): path for path in code}
    return {name: path for name, path in found.items() if os.access(path, os.R_OK)}


def fingerprints(folder: SystemFolder) -> dict[str, str]:
    """A digest for each source file; for a large one, its size and time."""
    found = {}
    for name, path in source_files(folder).items():
        status = path.stat()
        large = status.st_size > _LARGEST_READ
        found[name] = f"{status.st_size},{status.st_mtime_ns}" if large else files.file_digest(path)[:16]
    return found


def mentions(folder: SystemFolder, word: str) -> bool:
    small = (path for path in source_files(folder).values() if path.stat().st_size <= _LARGEST_READ)
    return any(re.search(rb"\b%s\b" % re.escape(os.fsencode(word)), path.read_bytes()) for path in small)


def _below(place: Path) -> Iterator[Path]:
    """Shallow files first, without hidden folders and installed libraries."""
    folders = [place]
    for folder in folders:
        for path in sorted(folder.glob("[!.]*")):
            if path.is_file() and _SOURCE.search(path.name):
                yield path
            elif path.is_dir() and not (path.is_symlink() or _holds_libraries(path)):
                folders.append(path)


def _holds_libraries(folder: Path) -> bool:
    return folder.name in ("node_modules", "site-packages", "conda-meta")
