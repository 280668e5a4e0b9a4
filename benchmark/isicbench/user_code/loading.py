"""Importing a metric's or a task's file, or an installed package's entry point.

Each version of a file is imported under a package name of its own. So two folders may both have a `utils.py`, and a
notebook sees an edit.
"""

import builtins
import re
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from isicbench.errors import InputError, Terminated
from isicbench.support import files
from isicbench.user_code import signing

_PREFIX = "_isicbench_file_"
_named_files: dict[str, str] = {}  # by module name, which cannot spell every file's


def import_file(path: Path) -> ModuleType:
    """Import a metric's or a task's file, which may import its neighbours."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    file = path.resolve()
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
    package = package_for(_PREFIX, file.parent, [file.name, signing.digest(file, file.parent, only_neighbours=True)])
    _named_files[name := f"{package}." + re.sub(r"\W", "_", file.stem)] = str(file)
    try:
        return import_module(name)
    except (KeyboardInterrupt, Terminated):
        raise
    except BaseException as error:
        raise _failure(str(path), error) from error


def package_for(prefix: str, folder: Path, version: Any) -> str:
    """Return the name of a package that holds this version of a folder's modules."""
    invalidate_caches()
    name = prefix + files.digest([str(folder), version])[:12]
    sys.modules.setdefault(name, ModuleType(name)).__path__ = [str(folder)]
    return name


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        """Run the source, since a quick edit can leave bytecode stale, with neighbours from its own package."""
        package = self.name.partition(".")[0]
        folder = Path(sys.modules[package].__path__[0])

        def importing(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            if not level and signing.is_neighbour(name.partition(".")[0], folder):
                globals, level = {"__package__": package}, 1
            return builtins.__import__(name, globals, locals, fromlist, level)

        vars(module)["__builtins__"] = vars(builtins) | {"__import__": importing}
        exec(compile(Path(self.path).read_bytes(), self.path, "exec"), vars(module))


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in _named_files:
            return spec_from_file_location(name, _named_files[name], loader=_Loader(name, _named_files[name]))
        spec = PathFinder.find_spec(name, path) if name.startswith(_PREFIX) else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        return spec


def installed(group: str) -> dict[str, EntryPoint]:
    return {point.name: point for point in sorted(entry_points(group=group), key=lambda point: point.name)}


def load(point: EntryPoint) -> Any:
    try:
        return point.load()
    except Exception as error:
        raise _failure(point.value, error) from error


def cause(error: BaseException) -> str:
    """The exception with its notes, and the last line of the user's code that it came through."""
    frames = traceback.walk_tb(error.__traceback__)
    own = [(frame, line) for frame, line in frames if frame.f_globals.get("__name__", "").startswith(_PREFIX)]
    place = [f"at {Path(frame.f_code.co_filename).name}:{line}" for frame, line in own[-1:]]
    what = re.sub(rf"{_PREFIX}\w+\.", "", f"{type(error).__name__}: {error}").rstrip(": .")
    return ", ".join([what, *place, *getattr(error, "__notes__", ())])


def _failure(what: str, error: BaseException) -> InputError:
    return InputError(f"{what} cannot be imported: {cause(error)}. ISICBENCH_TRACEBACK=1 shows the traceback.")
