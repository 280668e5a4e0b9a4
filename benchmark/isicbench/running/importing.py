"""Importing a system's class, and tracking the code that it imports from outside its folder and the libraries."""

import pkgutil
import re
import site
import sys
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import invalidate_caches, reload
from importlib.machinery import PathFinder
from pathlib import Path
from types import FunctionType, ModuleType

from isicbench.errors import InputError
from isicbench.running.sources import fingerprint, fingerprints
from isicbench.running.system import System
from isicbench.running.system_folder import SystemFolder
from isicbench.user_code import signing
from isicbench.user_code.loading import system_package

# Ours, a task's or a metric's file, the caller's script, and what torch generates in a temporary folder.
_UNTRACKED_MODULES = re.compile(r"(isicbench|isicbench_systems|__main__|torch)\b|_isicbench_file_|_remote_module")

# By a system's folder: each module's file, with its fingerprint when it was imported. Python imports a module once, so
# this lasts as long as the process.
_imported: dict[Path, dict[str, tuple[Path, str]]] = defaultdict(dict)
_reloads: Counter[Path] = Counter()


class Imports:
    def __init__(self, place: Path) -> None:
        self._place, self._modules = place, _imported[place]
        self._seen: set[str] = set()

    def fingerprints(self) -> dict[str, str]:
        """Return the modules' fingerprints, by each file's absolute path."""
        return {str(file): found for file, found in self._modules.values()}

    def reload_if_edited(self) -> int:
        """After an edit of any of the modules, reload them all. Return how often that has happened."""
        if any(fingerprint(file) != found for file, found in self._modules.values()):
            kept = {name: file for name, (file, _) in self._modules.items() if file.is_file()}
            for name in [name for name in sys.modules if name in kept]:  # each comes after those that it imports
                reload(sys.modules[name])
            self._modules.clear()
            self._modules |= {name: (file, fingerprint(file)) for name, file in kept.items()}
            _reloads[self._place] += 1
        return _reloads[self._place]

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
            if not file.is_relative_to(self._place):
                self._modules.setdefault(name, (file, fingerprint(file)))
            for value in list(vars(sys.modules[name]).values()):
                if issubclass(type(value), ModuleType | type | FunctionType):
                    waiting.append(value.__name__ if isinstance(value, ModuleType) else str(value.__module__))


def _own_file(name: str) -> Path | None:
    """Return a module's file, unless it is isicbench's or installed."""
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if not isinstance(file, str) or _UNTRACKED_MODULES.match(name):
        return None
    is_installed = file.startswith(_installed_folders()) or signing.is_installed(Path(file))
    return None if is_installed or not Path(file).is_file() else Path(file).resolve()


@cache
def _installed_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), *site.getsitepackages()


def entry_class(folder: SystemFolder, imports: Imports) -> type[System]:
    """Import it from the system's own folder, or else from what is installed."""
    name, before = folder.manifest.entry or "", sys.dont_write_bytecode
    invalidate_caches()
    is_own = bool(PathFinder.find_spec(re.split("[.:]", name)[0], [str(folder.place)]))
    sys.dont_write_bytecode = before or is_own  # bytecode is keyed on size and second, and can miss a quick edit
    try:
        reloads = imports.reload_if_edited()
        if is_own:
            code = {file: digest for file, digest in fingerprints(folder).items() if file.endswith(".py")}
            name = f"{system_package(folder.place, [code, reloads])}.{name}"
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
