"""Importing the class that a system.toml names."""

import pkgutil
import re
import sys
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from typing import Any

from isicbench.errors import InputError
from isicbench.running import sources
from isicbench.running.outside_imports import Imports
from isicbench.running.system import System
from isicbench.running.system_folder import SystemFolder
from isicbench.user_code.loading import system_package


def entry_class(folder: SystemFolder, imports: Imports) -> type[System[Any]]:
    """Import it from the system's own folder, or else from what is installed."""
    name, before = folder.manifest.entry or "", sys.dont_write_bytecode
    invalidate_caches()
    is_own = bool(PathFinder.find_spec(re.split("[.:]", name)[0], [str(folder.place)]))
    sys.dont_write_bytecode = (
        before or is_own
    )  # Python tells stale bytecode by size and second, and misses a quick edit
    try:
        reloads = imports.reload_if_edited()
        if is_own:
            code = {file: digest for file, digest in sources.fingerprints(folder).items() if file.endswith(".py")}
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
