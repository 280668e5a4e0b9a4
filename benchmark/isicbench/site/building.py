"""Rendering the pages, and putting the finished site in place of the old one."""

import glob
import json
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any

from jinja2 import DictLoader

from isicbench import __version__, files
from isicbench.board.ranks import LEVEL
from isicbench.board.state import Board, Entry
from isicbench.errors import InputError
from isicbench.metrics.registry import describe
from isicbench.reports.formats import as_csv
from isicbench.scoring.results import FORMAT, WHOLE
from isicbench.site.examples import write_examples
from isicbench.site.rendering import STATIC, templates
from isicbench.site.views import View, is_listed, views_of
from isicbench.submissions.submission import Header
from isicbench.tasks import Task

_MARKER = ".isicbench-site"
_HOSTING_FILES = {".git", ".gitignore", ".nojekyll", "CNAME", ".DS_Store"}  # a folder with only these counts as empty


def check_replaceable(out: Path) -> None:
    """The site's pages replace those of the same names, so the folder must be its own."""
    if out.is_dir() and ((out / _MARKER).exists() or {path.name for path in out.iterdir()} <= _HOSTING_FILES):
        return
    if out.exists():
        raise InputError(f"{out} exists and is not a site that isicbench built. Name a new or empty folder with --out.")


def build_site(board: Board, out: Path, *, with_data: bool = False) -> None:
    """What else `out` holds beside the site's own pages and folders, such as .git and CNAME, stays."""
    check_replaceable(out)
    out = out.resolve()
    for left in out.parent.glob(f".{glob.escape(out.name)}.*.part"):  # by a killed build
        shutil.rmtree(left, ignore_errors=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".part", f".{out.name}.", out.parent) as scratch:
        files.hide_from_git(Path(scratch))
        new = Path(scratch, "site")
        _Site(board, new, with_data).write()
        out.mkdir(exist_ok=True)
        (out / _MARKER).touch()
        for name in {*board.tasks, *(path.name for path in new.iterdir())}:
            if (out / name).exists():  # moved, so that no private file is ever without its .gitignore
                (out / name).rename(Path(scratch, f"old-{name}"))
            if (new / name).exists():
                (new / name).rename(out / name)


class _Site:
    def __init__(self, board: Board, folder: Path, with_data: bool) -> None:
        self._board, self._folder, self._with_data = board, folder, with_data
        self._views = {name: views for name in board.tasks if (views := list(views_of(board, name)))}
        introductions = {task.kind: task.introduction for task in board.tasks.values() if task.introduction}
        self._introductions = {kind: path.read_text("utf-8") for kind, path in introductions.items()}
        self._templates = templates(DictLoader(self._introductions))
        self._browsable: set[str] = set()  # the files of the entries in the example browsers
        self._templates.globals |= {
            "first_pages": {name: views[0].page for name, views in self._views.items()},
            "with_data": with_data,
            "version": __version__,
            "level": LEVEL,
        }

    def write(self) -> None:
        shutil.copytree(STATIC, self._folder / "static", copy_function=shutil.copyfile)
        leaders = [summary for task in self._views for summary in self._write_task(task)]
        for system in (system for task in self._board.tasks for system in self._board.systems_of(task)):
            for run in system.runs:
                self._write_entry(self._board.entries[run.source.file], system.runs)
        unranked = [entry for _, entry in sorted(self._board.entries.items()) if not is_listed(entry)]
        self._page("index.html", "front.html", views=leaders, unranked=unranked, introductions=self._introductions)

    def _write_task(self, name: str) -> list[View]:
        task, views = self._board.tasks[name], self._views[name]
        whole = [view for view in views if view.subset == WHOLE]
        # The browser pairs entries item by item, so it is not for a task whose editions have different items.
        ranked = [entry for view in whole for entry in view.ranking.entries if not view.digest]
        self._browsable |= {entry.source.file for entry in ranked}
        for view in views:
            self._page(view.page, "table.html", task=task, view=view, views=views, has_examples=bool(ranked))
        for control in self._board.controls_of(name):
            known = task.control(control.slug)
            header = Header(uses=list(known.uses), description=known.description)
            commands = [shlex.join(["isicbench", "control", control.slug, "--task", self._argument(task)])]
            details: dict[str, Any]
            details = {
                "header": header,
                "commands": commands,
                "link": None,
                "record": None,
                "kind": "control",
                "runs": (),
            }
            details |= {"home": views[0].page, "columns": describe(task, control.result.scores), "browsable": False}
            self._page(f"{name}/entries/{control.slug}.html", "entry.html", task=task, stored=control, **details)
        if ranked:
            written = write_examples(task, ranked, self._folder / name / "data", self._with_data)
            self._page(f"{name}/examples.html", "examples.html", task=task, entries=ranked, **written)
        self._write_downloads(name, whole)
        return whole

    def _write_entry(self, entry: Entry, runs: Sequence[Entry]) -> None:
        header, result, task = entry.source.header, entry.result, self._board.tasks[entry.result.task]
        pages = [view.page for view in self._views.get(result.task, ()) if entry.stored.slug in view.slugs]
        self._page(
            f"{result.task}/entries/{entry.stored.slug}.html",
            "entry.html",
            task=task,
            columns=describe(task, result.scores),
            browsable=entry.source.file in self._browsable,
            stored=entry.stored,
            runs=runs,
            header=header,
            kind="entry",
            home=pages[0] if pages else None,
            commands=_commands(entry, self._argument(task)),
            link=header.url if re.fullmatch(r"https?://\S+", header.url or "", re.IGNORECASE) else None,
            record=json.dumps(header.run, indent=1) if header.run else None,
        )

    def _write_downloads(self, name: str, views: Sequence[View]) -> None:
        rows = [(view.track, row) for view in views for row in (*view.entries, *view.unranked)]
        rows += [("", row) for row in (*views[0].controls, *views[0].reported)]
        records = [
            {"track": track, "rank": row.rank if record["subset"] == WHOLE else None, **record}
            for track, row in rows
            for record in row.records(row.scores[WHOLE])
        ]
        document = {
            "format": FORMAT,
            "task": name,
            "entries": [
                {"rank": rank, "uses": entry.source.header.uses, "file": entry.source.file, **entry.result.to_json()}
                | {"seeds": [run.source.header.seed for run in entry.runs]}
                for view in views
                for entry, rank in zip_longest([*view.ranking.entries, *view.without_rank], view.ranking.ranks)
            ],
            "controls": [control.result.to_json() for control in self._board.controls_of(name)],
            "reported": [vars(paper) for paper in views[0].papers],
        }
        # With a BOM, so that a spreadsheet reads names as UTF-8.
        (self._folder / name / "results.csv").write_text(as_csv(records), encoding="utf-8-sig")
        (self._folder / name / "results.json").write_text(json.dumps(document), encoding="utf-8")

    def _argument(self, task: Task[Any]) -> str:
        """What `--task` takes, without any path from outside the board."""
        folder, root = task.spec.folder, self._board.root.resolve()
        if not (folder and task in self._board.own_tasks):
            return task.name
        return folder.relative_to(root).as_posix() if folder.is_relative_to(root) else f"./{folder.name}"

    def _page(self, page: str, template: str, **context: Any) -> None:
        path = self._folder / page
        path.parent.mkdir(parents=True, exist_ok=True)
        html = self._templates.get_template(template).render(root="../" * page.count("/"), **context)
        path.write_text(html, encoding="utf-8", errors="backslashreplace")


def _commands(entry: Entry, task: str) -> list[str]:
    """How to reproduce an entry. Only the reference systems are at hand to run."""
    result, record = entry.result, entry.source.header.run
    commands = [["isicbench", "score", entry.source.file, "--task", task]]
    if record and entry.source.file.startswith("submissions/reference/"):
        chosen = {"split": result.split, "profile": record.get("profile", "cpu"), "seed": record.get("seed", 0)}
        defaults = {"split": "test", "profile": "cpu", "seed": 0}
        options = [word for key, value in chosen.items() if value != defaults[key] for word in (f"--{key}", str(value))]
        commands.insert(0, ["isicbench", "run", "--system", result.system, "--task", task, *options])
    return [shlex.join(command) for command in commands]
