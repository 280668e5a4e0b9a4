"""The code that a system imports from outside its folder and outside installed packages. It counts as its own."""

import importlib
import re
import site
import sys
import sysconfig
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType

from isicbench.running.sources import fingerprint
from isicbench.user_code import signing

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
        """Return them by each file's absolute path."""
        return {str(file): found for file, found in self._modules.values()}

    def reload_if_edited(self) -> int:
        """After an edit of any of the modules, reload them all. Return how often that has happened."""
        if any(fingerprint(file) != found for file, found in self._modules.values()):
            kept = {name: file for name, (file, _) in self._modules.items() if file.is_file()}
            for name in [name for name in sys.modules if name in kept]:  # each comes after those that it imports
                importlib.reload(sys.modules[name])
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
