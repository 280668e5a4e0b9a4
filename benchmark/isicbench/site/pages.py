"""Which pages a board has, and what each is given."""

import json
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jinja2 import DictLoader

from isicbench import __version__
from isicbench.board.state import Board, Entry
from isicbench.board.stored import StoredResult
from isicbench.metrics.registry import describe
from isicbench.scoring.results import WHOLE
from isicbench.scoring.rows import Row
from isicbench.scoring.seeds import LEVEL
from isicbench.site import entry_page, validation
from isicbench.site.downloads import write_downloads
from isicbench.site.examples import ShownData, gallery, write_examples
from isicbench.site.rendering import STATIC, templates
from isicbench.site.repository import Repository
from isicbench.site.scatter import Scatter
from isicbench.site.views import View, is_listed, shown_header, shown_seed, views_of
from isicbench.tasks import Task


class Pages:
    def __init__(self, board: Board, folder: Path, with_data: bool, repository: Repository) -> None:
        self._board, self._folder, self._with_data = board, folder, with_data
        self._views = {name: views for name in board.tasks if (views := list(views_of(board, name)))}
        self._boards = [view for views in self._views.values() for view in views if view.subset == WHOLE]
        # A task opens on its first track that has entries.
        self._homes = {name: min(views, key=lambda view: not view.entries) for name, views in self._views.items()}
        self._leading = self._leading_boards()
        self._evidence = validation.evidence([*self._leading, *self._homes.values()])
        introductions = {task.kind: task.introduction for task in board.tasks.values() if task.introduction}
        own_templates = {f"introduction/{kind}": path.read_text("utf-8") for kind, path in introductions.items()}
        own_templates |= {f"validation/{name}": one.account for name, one in self._evidence.items()}
        self._templates = templates(DictLoader(own_templates))
        self._browsable: set[str] = set()  # the files of the entries in the example browsers
        self._galleries: dict[str, str] = {}  # by task, the page that has pictures
        self._templates.globals |= {
            "leading": self._leading,
            "boards": self._boards,
            "galleries": self._galleries,
            "repository": repository,
            "with_data": with_data,
            "version": __version__,
            "level": LEVEL,
            "Scatter": Scatter,
            "shown_seed": shown_seed,
            "argument": self._argument,
            "evidence": self._evidence,
        }

    def write(self) -> None:
        shutil.copytree(STATIC, self._folder / "static", copy_function=shutil.copyfile)
        # Every page links a gallery, so none is rendered until it is known which there are.
        for page, template, context in [one for name in self._views for one in self._example_pages(name)]:
            self._page(page, template, **context)
        for name, views in self._views.items():
            for view in views:
                self._page(view.page, "table.html", task=view.task, view=view, views=views)
            for control in self._board.controls_of(name):
                self._write_control(self._homes[name], control)
            write_downloads(self._board, views, self._folder / name)
        for system in (system for task in self._board.tasks for system in self._board.systems_of(task)):
            for run in system.runs:
                self._write_entry(run, system)
        unranked = [entry for _, entry in sorted(self._board.entries.items()) if not is_listed(entry)]
        self._page("boards.html", "boards.html", unranked=unranked)
        self._page("validation.html", "validation.html")
        own_tasks = [word for task in self._board.own_tasks for word in ("--task", self._argument(task))]
        self._page("index.html", "front.html", build=shlex.join(["isicbench", "leaderboard", "build", *own_tasks]))

    def _leading_boards(self) -> list[View]:
        """The user's own tasks, and the featured ones that have entries. Failing those, any that has entries."""
        homes = self._homes.values()
        own = [view for view in homes if view.task in self._board.own_tasks]
        featured = [view for view in homes if view.task.spec.featured]
        chosen = [*own, *(view for view in featured if view.entries)]
        return chosen or [view for view in homes if view.entries] or featured

    def _example_pages(self, name: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
        """Writes the data of the browser and the gallery, and gives their pages to render."""
        task = self._board.tasks[name]
        # They pair entries item by item, so they are not for a task whose editions have different items.
        views = [view for view in self._boards if view.task is task and view.browsable and not view.digest]
        if not (shown := [entry for view in views for entry in view.browsable]):
            return
        self._browsable |= {entry.source.file for entry in shown}
        written = write_examples(task, shown, self._folder / name / "data", self._with_data)
        scores = describe(task, [views[0].score.name, *task.spec.per_item]).values()
        yield f"{name}/examples.html", "examples.html", {"task": task, "views": views, "scores": scores, **written}
        data: ShownData | None = written["data"]
        if data and (parts := gallery(views, data)):
            self._galleries[name] = f"{name}/data/{data.prefix}gallery.html" if data.prefix else f"{name}/gallery.html"
            yield self._galleries[name], "gallery.html", {"task": task, "parts": parts}
        elif task.policy.tracks_with_cells:
            yield f"{name}/gallery.html", "gallery.html", {"task": task, "parts": [], "has_data": bool(data)}

    def _write_control(self, view: View, control: StoredResult) -> None:
        command = shlex.join(["isicbench", "control", control.slug, "--task", self._argument(view.task)])
        none = dict.fromkeys(("standing", "extremes", "browsable", "record"))
        self._entry_page(control, view.control_row(control.result), [command], view=view, runs=(), **none)

    def _write_entry(self, run: Entry, system: Entry) -> None:
        entry, slug = self._board.entries[run.source.file], run.stored.slug
        result, header, task = entry.result, shown_header(entry), self._board.tasks[entry.result.task]
        view = next((view for view in self._boards if view.task is task and slug in view.slugs), None)
        standing = entry_page.standing(view, system.stored.slug) if view else None
        self._entry_page(
            entry.stored,
            view.row(entry) if view else Row.of([result], slug=slug, header=header),
            view=view,
            standing=standing,
            subset_ranks=entry_page.subset_ranks(self._views.get(task.name, ()), system.stored.slug),
            extremes=entry_page.best_and_worst(view, entry) if view and standing else None,
            browsable=entry.source.file in self._browsable,
            runs=system.runs,
            commands=entry_page.commands(entry, self._argument(task)),
            record=json.dumps(header.run, indent=1) if header.run else None,
        )

    def _entry_page(self, stored: StoredResult, row: Row, commands: Sequence[str], **details: Any) -> None:
        task = self._board.tasks[stored.result.task]
        context = {"task": task, "result": stored.result, "row": row, "columns": describe(task, stored.result.scores)}
        self._page(f"{task.name}/entries/{stored.slug}.html", "entry.html", commands=commands, **context, **details)

    def _argument(self, task: Task) -> str:
        """What `--task` takes, without any path from outside the board."""
        folder, root = task.spec.folder, self._board.root.resolve()
        if not (folder and task in self._board.own_tasks):
            return task.name
        return folder.relative_to(root).as_posix() if folder.is_relative_to(root) else f"./{folder.name}"

    def _page(self, page: str, template: str, **context: Any) -> None:
        path = self._folder / page
        path.parent.mkdir(parents=True, exist_ok=True)
        html = self._templates.get_template(template).render(root="../" * page.count("/"), page=page, **context)
        path.write_text(html, encoding="utf-8", errors="backslashreplace")
