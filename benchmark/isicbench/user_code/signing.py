"""Which files make up a user's class, so that an edit of any of them changes its signature."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from isicbench.support import files

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def is_own(kind: type) -> bool:
    """Whether the class is a user's or another package's."""
    return not _is_built_in(kind.__module__.partition(".")[0])


@cache  # a class keeps the code that it was made from
def signature(kind: type) -> tuple[str, ...]:
    """Return a signature's part for the code of a user's class and its bases. It is empty for a built-in class."""
    modules = [sys.modules.get(base.__module__) for base in kind.__mro__ if is_own(base)]
    digests = set()
    for module in filter(None, modules):
        if (file := Path(getattr(module, "__file__", None) or "")).suffix == ".py" and file.is_file():
            top = sys.modules[module.__name__.partition(".")[0]]
            is_package = hasattr(top, "__path__") and top.__spec__
            package = Path(next(iter(top.__path__))) if is_package else None
            digests.add(digest(file, package.parent if package else file.parent, package))
    return (f"code-{files.digest(sorted(digests))[:8]}",) if digests else ()


def digest(file: Path, folder: Path, package: Path | None = None, *, only_neighbours: bool = False) -> str:
    """One digest of a file and all that it imports, at any depth, but libraries. `package` counts as no library."""
    waiting, found = [file], dict[Path, str]()
    while waiting:
        if (path := waiting.pop()) not in found:
            content = path.read_bytes().replace(b"\r\n", b"\n")  # git may check it out either way
            found[path] = hashlib.sha256(content).hexdigest()
            for level, name in _imports(content):
                top = name.partition(".")[0]
                if level:
                    waiting += _files_of(name, path.joinpath(*[".."] * level).resolve())
                elif top == package.name if package else is_neighbour(top, folder):
                    waiting += _files_of(name, folder)
                elif not only_neighbours and (origin := _origin(top)) and not _is_library(top):
                    waiting += _files_of(name, origin.parents[origin.stem == "__init__"])
    return files.digest(sorted(found.values()))


def is_neighbour(name: str, folder: Path) -> bool:
    """Return whether `import name` in a file of that folder means the folder's module. A library comes first."""
    if (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file():
        return not _is_library(name)
    if _is_built_in(name) or not (folder / name).is_dir():
        return False
    spec = find_spec(name)  # a folder without __init__.py yields to any module of that name
    return not (spec and (spec.origin or any(map(is_installed, map(Path, spec.submodule_search_locations or ())))))


def is_installed(file: Path) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(file.parts)


def _is_built_in(name: str) -> bool:
    return name in {"isicbench", "isicbench_systems", "__main__"} or name in sys.stdlib_module_names


def _is_library(name: str) -> bool:
    return _is_built_in(name) or is_installed(_origin(name) or Path())


def _origin(name: str) -> Path | None:
    if _is_built_in(name):
        return None
    if name in sys.modules:
        file = getattr(sys.modules[name], "__file__", None)
    else:
        file = getattr(find_spec(name), "origin", None)
    return Path(file) if file else None


def _files_of(name: str, folder: Path) -> Iterator[Path]:
    """Those that importing a dotted name runs."""
    for part in name.split("."):
        yield from filter(Path.is_file, [folder / f"{part}.py", folder / part / "__init__.py"])
        folder /= part


@cache
def _imports(content: bytes) -> list[tuple[int, str]]:
    """Each import's leading dots and name. Those inside functions count, whether or not they have run."""
    try:
        nodes = list(ast.walk(ast.parse(content)))
    except (SyntaxError, ValueError):  # importing it reports that
        return []
    found = [(0, alias.name) for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
        found += [(node.level, ".".join(filter(None, [node.module, alias.name]))) for alias in node.names]
    return found
