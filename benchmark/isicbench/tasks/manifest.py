"""A task from a folder: its `task.toml`, and the digests that are pinned beside it."""

import pkgutil
import re
from dataclasses import asdict, replace
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, StringConstraints

from isicbench.data.catalogue import SplitPins, TaskSpec, task_specs
from isicbench.errors import InputError, unknown
from isicbench.support import files
from isicbench.support.formats import read_manifest
from isicbench.tasks.base import Task
from isicbench.tasks.isic.puzzles.task import PuzzleTask
from isicbench.tasks.isic.task import IsicTask
from isicbench.user_code import loading

FORMAT = 1
TABLE_TASKS = {
    "isic": "isicbench.tasks.isic.table:TableTask",
    "explanation": "isicbench.tasks.muse.table:ExplanationTable",
}
_PINS = "pins.toml"
_SPLITS = ("train", "val", "test")
_EXAMPLE = "`isicbench new-task DIR` writes an example."
_PLACEHOLDER_TITLE = "Say here what the task is"  # the starters'
_PROMPT_FIELD = re.compile(r"\{\{\w+\}\}|\{(\w+)\}")  # doubled braces are sent as braces

_Text = Annotated[str, StringConstraints(strip_whitespace=True)]


class _Puzzles(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    side: int = Field(5, ge=2, le=20)  # images in the cell, with the target, and as many distractors
    train: int = Field(600, ge=2, le=100_000)  # the most puzzles of each split
    val: int = Field(200, ge=2, le=100_000)
    test: int = Field(600, ge=2, le=100_000)


class TaskManifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: int = 1
    kind: str | None = None
    entry: str | None = Field(None, pattern=r"^[\w.]+:\w+$")
    name: str | None = Field(None, pattern=r"^[a-z0-9][a-z0-9_-]*$", max_length=60)
    title: str = ""
    version: PositiveInt = 1
    splits: dict[Literal["train", "val", "test"], str]  # each one's table
    images: str = "."
    captions: str | list[str] = []
    words: dict[str, list[str]] = {}
    prompt: _Text = ""
    questions: dict[str, Annotated[_Text, Field(min_length=1)]] = {}
    instructions: _Text = ""
    metrics: list[str] | None = Field(None, min_length=1)
    controls: list[str] | None = None
    ranking: str | None = None
    puzzles: _Puzzles | None = None  # with this table, the items are puzzles that are built from the labels
    options: dict[str, Any] = {}  # for the class that `entry` names


class _Pins(BaseModel):
    format: int = 1
    version: int
    splits: dict[str, SplitPins]


def load_folder(folder: Path, name: str | None = None) -> Task:
    path = folder / "task.toml"
    manifest = read_manifest(path, TaskManifest, FORMAT, f"Plain keys go above the first [table]. {_EXAMPLE}")
    name = name or manifest.name or re.sub(r"[^a-z0-9_]+", "-", folder.resolve().name.lower()).strip("-")
    if not name or name in (*task_specs(), "static"):  # the site has a folder for each task, beside static/
        raise InputError(f"{path}: the task cannot be named {name!r}. Set another `name` there.")
    if "test" not in manifest.splits:
        raise InputError(f"{path}: [splits] needs a test split. {_EXAMPLE}")
    task_class, pins = _task_class(manifest, path), _pins(folder, manifest.version)
    _check_wording(manifest, task_class, path)
    captions = [manifest.captions] if isinstance(manifest.captions, str) else manifest.captions
    tables = {"tables": manifest.splits, "images": manifest.images, "captions": captions, "words": manifest.words}
    spec = TaskSpec(
        name=name,
        kind=task_class.kind,
        version=manifest.version,
        title=name if manifest.title in ("", _PLACEHOLDER_TITLE) else manifest.title,
        splits={split: pins.get(split, SplitPins()) for split in _SPLITS if split in manifest.splits},
        options=tables | manifest.options,
        folder=folder.resolve(),
        prompt=manifest.prompt,
        questions=manifest.questions,
        instructions=manifest.instructions,
    )
    if manifest.puzzles is None:
        return task_class(_with_choices(spec, task_class, manifest, path))
    if not issubclass(task_class, IsicTask):
        raise InputError(f"{path}: only a task of the kind {IsicTask.kind} has puzzles. Remove [puzzles].")
    # A prompt either passes on the issue's question, as the source's does, or poses the puzzle.
    asking, posing = (spec.prompt, "") if "{question}" in spec.prompt else ("", spec.prompt)
    source = task_class(replace(spec, splits=dict.fromkeys(spec.splits, SplitPins()), prompt=asking))
    options = {"side": manifest.puzzles.side, "puzzles": manifest.puzzles.model_dump()}
    return PuzzleTask(_with_choices(replace(spec, options=options, prompt=posing), PuzzleTask, manifest, path), source)


def _check_wording(manifest: TaskManifest, task_class: type[Task], path: Path) -> None:
    has_issues = issubclass(task_class, IsicTask)
    if manifest.questions and not has_issues:
        raise InputError(f"{path}: only a task of the kind {IsicTask.kind} has issues. Remove [questions].")
    if manifest.entry:  # its items may have any fields
        return
    fields = ["caption"] if not has_issues else ["question", "issues"] if manifest.puzzles else ["question"]
    if strange := [name for name in _PROMPT_FIELD.findall(manifest.prompt) if name and name not in fields]:
        fault = unknown("field of `prompt`", strange[0], fields)
        raise InputError(f"{path}: {fault} To send the braces themselves, double them.")


def _with_choices(spec: TaskSpec, task_class: type[Task], manifest: TaskManifest, path: Path) -> TaskSpec:
    """Add the metrics, controls and ranking that the manifest names, or else the class's defaults."""
    chosen = task_class.defaults(spec) | manifest.model_dump(exclude_none=True)
    if strange := [control for control in chosen["controls"] if control not in task_class.controls]:
        raise InputError(f"{path}: {unknown('control', strange[0], task_class.controls)}")
    scores = [chosen["ranking"]] if chosen["ranking"] else []
    ranking = {track: score for score in scores for track in task_class.policy.tracks}
    return replace(spec, metrics=chosen["metrics"], controls=chosen["controls"], ranking=ranking, per_item=scores)


def load_package(point: EntryPoint) -> Task:
    folders = [Path(folder) for folder in getattr(loading.load(point), "__path__", ())]
    if not (folders and (folders[0] / "task.toml").is_file()):
        raise InputError(f"The entry point {point.name} = {point.value} must name a package that holds a task.toml.")
    return load_folder(folders[0], point.name)


def write_pins(task: Task) -> Path:
    """Record the splits' digests. Tables that give others are then refused until the version is raised."""
    if task.spec.folder is None:
        raise InputError(f"Only a task from a folder can be pinned, and {task.name} is built in.")
    lines = ["# Written by `isicbench data prepare --pin`.", f"format = {FORMAT}", f"version = {task.spec.version}"]
    for split in map(task.split, task.spec.splits):
        listing = sorted(split.listing())
        pins = SplitPins(len(listing), files.digest(listing), len(split.ids), split.digest)
        lines += ["", f"[splits.{split.name}]", *(f"{key} = {value!r}" for key, value in asdict(pins).items())]
    files.write_bytes(task.spec.folder / _PINS, "\n".join([*lines, ""]).encode())
    return task.spec.folder / _PINS


def _pins(folder: Path, version: int) -> dict[str, SplitPins]:
    if not (folder / _PINS).exists():
        return {}
    pins = read_manifest(folder / _PINS, _Pins, FORMAT, "Delete it, and run `isicbench data prepare --pin` again.")
    return pins.splits if pins.version == version else {}


def _task_class(manifest: TaskManifest, path: Path) -> type[Task]:
    if not manifest.entry:
        if manifest.kind not in TABLE_TASKS:
            raise InputError(f"{path}: `kind` must be {' or '.join(TABLE_TASKS)}. {_EXAMPLE}")
        built_in: type[Task] = pkgutil.resolve_name(TABLE_TASKS[manifest.kind])
        return built_in
    module, _, name = manifest.entry.partition(":")
    if (file := path.with_name(f"{module}.py")).is_file():
        found = getattr(loading.import_file(file), name, None)
    else:
        found = loading.load(EntryPoint(name, manifest.entry, ""))
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise InputError(f"{path}: the entry {manifest.entry} must be a subclass of isicbench.Task.")
    if manifest.kind not in (None, found.kind):
        raise InputError(f"{path}: `kind` is {manifest.kind}, but that of {name} is {found.kind}. Remove `kind`.")
    return found
