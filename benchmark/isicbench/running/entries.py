"""Importing the class that a system.toml names."""

import pkgutil
import re
import sys
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from isicbench import files
from isicbench.errors import InputError
from isicbench.running import sources
from isicbench.running.imports import Imports
from isicbench.running.registry import SystemFolder
from isicbench.running.system import System

_packages: dict[Path, str] = {}  # by folder, the package that its system was last imported under
_added_to_path: list[Path] = []  # the one system folder that we have put on sys.path, if any


def entry_class(folder: SystemFolder, imports: Imports) -> type[System[Any]]:
    """From the system's own folder, or else from what is installed."""
    name, place = folder.manifest.entry or "", folder.place
    invalidate_caches()
    if imports.forget_if_edited():  # its own modules refer to the old ones
        _packages[place] = ""
    if PathFinder.find_spec(re.split("[.:]", name)[0], [str(place)]):
        name = f"{_package_for(folder)}.{name}"
    try:
        # Python tells stale bytecode by size and second, which misses the edits of a quick sweep.
        with mock.patch.object(sys, "dont_write_bytecode", sys.dont_write_bytecode or name != folder.manifest.entry):
            entry = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{folder.path / 'system.toml'}: the entry {folder.manifest.entry} cannot be imported ({error}). "
            "Put its module in that folder, and install what it imports."
        ) from error
    if not (isinstance(entry, type) and issubclass(entry, System)):
        raise InputError(f"{folder.path / 'system.toml'}: the entry must be a subclass of isicbench.System.")
    imports.add([entry.__module__])
    return entry


def _package_for(folder: SystemFolder) -> str:
    """A package of its own, so that two systems may both have a system.py, and a notebook sees an edit."""
    place = folder.place
    code = {name: digest for name, digest in sources.fingerprints(folder).items() if name.endswith(".py")}
    package = f"_isicbench_system_{files.digest([str(place), code])[:12]}"
    if _packages.get(place, package) != package:
        _forget_modules_in(place)
        for name in [name for name in sys.modules if name.startswith(package)]:
            del sys.modules[name]
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(place)]
    _packages[place] = package
    if _added_to_path and place not in _added_to_path:  # or `import utils` would give the last system's module
        earlier = _added_to_path.pop()
        _forget_modules_in(earlier)
        sys.path[:] = [entry for entry in sys.path if entry != str(earlier)]
    if str(place) not in sys.path:
        sys.path.append(str(place))  # for its neighbours; last, so that none hides a library
        _added_to_path[:] = [place]
    return package


def _forget_modules_in(place: Path) -> None:
    for name, module in list(sys.modules.items()):
        file, top = getattr(module, "__dict__", {}).get("__file__"), place / name.partition(".")[0]
        if isinstance(file, str) and (Path(file) == top.with_suffix(".py") or Path(file).is_relative_to(top)):
            del sys.modules[name]
