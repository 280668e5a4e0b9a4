"""Code from outside the package: a Python file that the user names, or an installed package's entry points."""

import builtins
import re
import sys
import traceback
from collections.abc import Sequence
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from isicbench import files, own_code
from isicbench.errors import InputError, Terminated

_PREFIX = "_isicbench_file_"


def import_file(path: Path) -> ModuleType:
    """The file's module, which may import its neighbours.

    Each content of those files gets a package, so that two folders may share a name and a notebook sees an edit.
    """
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    file = path.resolve()
    package = _PREFIX + files.digest([str(file), own_code.digest(file, file.parent, only_neighbours=True)])[:12]
    name = f"{package}." + re.sub(r"\W", "_", file.stem)
    if name not in sys.modules:
        if _Finder not in sys.meta_path:
            sys.meta_path.insert(0, _Finder)
        invalidate_caches()
        sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(file.parent)]
        loader = _Loader(name, str(file))
        spec = spec_from_file_location(name, file, loader=loader)
        assert spec
        sys.modules[name] = module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException as error:
            del sys.modules[name]
            if isinstance(error, KeyboardInterrupt | Terminated):
                raise
            raise _failure(str(path), error) from error
    return sys.modules[name]


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        """Run the source, since stale bytecode is told by size and second, with neighbours from its own package."""
        package = self.name.partition(".")[0]
        folder = Path(sys.modules[package].__path__[0])

        def importing(name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
            if not level and own_code.is_neighbour(name.partition(".")[0], folder):
                globals, level = {"__package__": package}, 1
            return builtins.__import__(name, globals, locals, fromlist, level)

        vars(module)["__builtins__"] = vars(builtins) | {"__import__": importing}
        exec(compile(Path(self.path).read_bytes(), self.path, "exec"), vars(module))


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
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
