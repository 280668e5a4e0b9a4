"""Code from outside the package: a Python file that the user names, or an installed package's entry points."""

import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from isicbench import files
from isicbench.errors import InputError


def import_file(path: Path) -> ModuleType:
    """Once for each content, so that two files may share a name and a notebook sees an edit."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    name = f"_isicbench_file_{files.digest([str(path.resolve()), files.file_digest(path)])[:12]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path.resolve())
        try:
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            raise _failure(str(path), error) from error
    return sys.modules[name]


def installed(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group=group), key=lambda point: point.name)}


def load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:
        raise _failure(point.value, error) from error


def _failure(what: str, error: Exception) -> InputError:
    return InputError(
        f"{what} cannot be imported: {type(error).__name__}: {error}. ISICBENCH_TRACEBACK=1 shows the traceback."
    )
