"""Putting a finished site in place of the old one."""

import glob
import shutil
import tempfile
from pathlib import Path

from isicbench import files
from isicbench.board.state import Board
from isicbench.errors import InputError
from isicbench.site.pages import Pages
from isicbench.site.repository import find_repository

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
    for left in out.parent.glob(f".{glob.escape(out.name)}.*.part"):  # by a killed build
        shutil.rmtree(left, ignore_errors=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".part", f".{out.name}.", out.parent) as scratch:
        files.hide_from_git(Path(scratch))
        new = Path(scratch, "site")
        Pages(board, new, with_data, find_repository(board.root, repository)).write()
        out.mkdir(exist_ok=True)
        (out / _MARKER).touch()
        for name in {*board.tasks, *(path.name for path in new.iterdir())}:
            if (out / name).exists():  # moved, so that no private file is ever without its .gitignore
                (out / name).rename(Path(scratch, f"old-{name}"))
            if (new / name).exists():
                (new / name).rename(out / name)
