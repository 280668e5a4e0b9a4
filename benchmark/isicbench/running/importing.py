"""Importing a system's class, and tracking the user's modules that it imports."""

import pkgutil
import re
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType

from isicbench.errors import InputError
from isicbench.running.sources import fingerprint, fingerprints
from isicbench.running.system import System
from isicbench.running.system_folder import SystemFolder
from isicbench.user_code import signing
from isicbench.user_code.loading import package_for

_PREFIX = "_isicbench_system_"
_INSTALLED = sysconfig.get_path("stdlib"), *site.getsitepackages()
# Ours, a task's or a metric's file, the caller's script, and what torch generates in a temporary folder.
_UNTRACKED_MODULES = re.compile(r"(isicbench|isicbench_systems|__main__|torch)\b|_isicbench_file_|_remote_module")

# By a system's folder: each module's file, with its fingerprint when it was imported. Python imports a module once, so
# this lasts as long as the process.
_imported: dict[Path, dict[str, tuple[Path, str]]] = defaultdict(dict)
_on_path: set[str] = set()  # the systems' folders that we have put on sys.path


class Imports:
    def __init__(self, place: Path) -> None:
        self._place, self._modules = place, _imported[place]
        self._seen: set[str] = set()

    def fingerprints(self) -> dict[str, str]:
        """Return the fingerprints of the modules from outside the system's folder, by each file's absolute path."""
        return {str(file): found for file, found in self._modules.values() if not file.is_relative_to(self._place)}

    @contextmanager
    def watching(self) -> Iterator[None]:
        if len(sys.modules) != len(self._seen):
            self._seen = set(sys.modules)
        try:
            yield
        finally:
            if len(sys.modules) != len(self._seen):
                self.add(sys.modules.keys() - self._seen)

    def add(self, names: Iterable[str]) -> None:
        """Add these modules, and those that they refer to, which the caller may have imported earlier."""
        waiting, seen = list(names), set()
        for name in waiting:
            if name in seen or not (file := _own_file(name)):
                continue
            seen.add(name)
            if not name.startswith(_PREFIX):
                self._modules.setdefault(name, (file, fingerprint(file)))
            for value in list(vars(sys.modules[name]).values()):
                if issubclass(type(value), ModuleType | type | FunctionType):
                    waiting.append(value.__name__ if isinstance(value, ModuleType) else str(value.__module__))


def _own_file(name: str) -> Path | None:
    """Return a module's file, unless it is isicbench's or installed."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if not isinstance(file, str) or _UNTRACKED_MODULES.match(name):
        return None
    is_installed = file.startswith(_INSTALLED) or signing.is_installed(Path(file))
    return None if is_installed or not Path(file).is_file() else Path(file).resolve()


def needs_new_process(folder: SystemFolder) -> bool:
    """Return whether this process has imported a module that is edited since, or that another system's folder holds."""
    if folder.manifest.command or (folder.manifest.entry or "").startswith(("isicbench.", "isicbench_systems.")):
        return False
    return any(
        fingerprint(file) != found or (place != folder.place and file.is_relative_to(place))
        for place, modules in _imported.items()
        for file, found in modules.values()
    )


def path_without_systems() -> list[str]:
    """Return `sys.path` without the systems' folders, and the subfolders that they have added."""
    return [entry for entry in sys.path if not any(map(Path(entry).resolve().is_relative_to, _on_path))]


def entry_class(folder: SystemFolder, imports: Imports) -> type[System]:
    """Import it from the system's own folder, or else from what is installed."""
    name, before = folder.manifest.entry or "", sys.dont_write_bytecode
    invalidate_caches()
    if PathFinder.find_spec(re.split("[.:]", name)[0], [place := str(folder.place)]):
        # The entry's module gets a package for each version, so that two systems may both have a system.py.
        code = {file: digest for file, digest in fingerprints(folder).items() if file.endswith(".py")}
        name = f"{package_for(_PREFIX, folder.place, code)}.{name}"
        # Its neighbours are found on sys.path. The folder comes last, so that it hides no library.
        _on_path.update({place} - {*sys.path})
        sys.path[:] = list(dict.fromkeys([*(one for one in sys.path if one not in _on_path), place]))
        sys.dont_write_bytecode = True  # bytecode is keyed on size and second, and can miss a quick edit
    try:
        entry = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{folder.path / 'system.toml'}: the entry {folder.manifest.entry} cannot be imported ({error}). "
            "Put its module in that folder, and install what it imports."
        ) from error
    finally:
        sys.dont_write_bytecode = before
    if not (isinstance(entry, type) and issubclass(entry, System)):
        raise InputError(f"{folder.path / 'system.toml'}: the entry must be a subclass of isicbench.System.")
    imports.add([entry.__module__])
    return entry
