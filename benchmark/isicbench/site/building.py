"""Putting a finished site in place of the old one."""

import glob
import json
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from isicbench.board.state import Board
from isicbench.errors import InputError
from isicbench.site.examples import PRIVATE
from isicbench.site.pages import Pages
from isicbench.site.repository import find_repository
from isicbench.support import files

_MARKER = ".isicbench-site"
_HOSTING_FILES = {".git", ".gitignore", ".nojekyll", "CNAME", ".DS_Store"}  # a folder with only these counts as empty


def check_replaceable(out: Path) -> None:
    """The site's pages replace those of the same names, so the folder must be its own."""
    if out.is_dir() and ((out / _MARKER).exists() or {path.name for path in out.iterdir()} <= _HOSTING_FILES):
        return
    if out.exists():
        raise InputError(f"{out} exists and is not a site that isicbench built. Name a new or empty folder with --out.")


def build_site(board: Board, out: Path, *, with_data: bool = False, repository: str | None = None) -> None:
    """What else `out` holds beside the site's own pages and folders, such as .git and CNAME, stays."""
    check_replaceable(out)
    out = out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()
    with files.locked(out / _MARKER):
        # Remove what a killed build left. The pattern does not match those of another site, such as site.v2.
        for left in out.parent.glob(f".{glob.escape(out.name)}.{'[!.]' * 8}.part"):
            shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(".part", f".{out.name}.", out.parent) as name:
            scratch = Path(name)
            files.hide_from_git(scratch)
            Pages(board, scratch / "site", with_data, find_repository(board.root, repository)).write()
            _replace(out, scratch / "site", board.tasks, scratch)


def _replace(out: Path, new: Path, tasks: Iterable[str], scratch: Path) -> None:
    """What goes is moved to `scratch`, so that no private file is ever without its .gitignore."""
    for number, private in enumerate(list(out.glob(f"*/data/{PRIVATE}.gitignore"))):
        private.parent.rename(scratch / f"private-{number}")
    earlier = [path.parent.name for path in out.glob("*/results.json") if _is_a_tasks_download(path)]
    for name in {*tasks, *earlier, *(path.name for path in new.iterdir())}:
        if (out / name).exists():
            (out / name).rename(scratch / f"old-{name}")
        if (new / name).exists():
            (new / name).rename(out / name)


def _is_a_tasks_download(path: Path) -> bool:
    """Whether its folder is that of a task in an earlier build, and so is none of the host's."""
    try:
        document = json.loads(path.read_bytes())
        return bool(document["task"] == path.parent.name) and {"entries", "controls", "reported"} <= document.keys()
    except (ValueError, KeyError, TypeError):
        return False
