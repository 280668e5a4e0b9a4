"""Starting a system on a task, and training it if it needs that."""

import os
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isicbench import console, paths
from isicbench.devices import DEVICES
from isicbench.errors import InputError, IsicbenchError, MissingResource, SystemFailure, unknown
from isicbench.running.registry import SystemFolder, find_system
from isicbench.running.system import PROFILES, Context, System
from isicbench.tasks import Task, load_task


@dataclass(frozen=True)
class Launched:
    folder: SystemFolder
    task: Task[Any]
    system: System[Any]

    @contextmanager
    def guarded(self, doing: str) -> Iterator[None]:
        with _guarded(self.folder.name, doing):
            yield

    def train(self) -> None:
        splits = self.task.split("train"), self.task.split("val")
        if self.folder.manifest.needs_images:
            self.task.require_pictures(picture for split in splits for picture in split.pictures())
        with self.guarded("training"):
            self.system.train(*splits)


def launch(
    system: str | Path, task: str | None, profile: str, device: str, seed: int, settings: Mapping[str, Any]
) -> Launched:
    if profile not in PROFILES:
        raise unknown("profile", profile, PROFILES)
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    folder = find_system(system)
    chosen = load_task(task) if task else _first_ready_task(folder)
    if chosen.name not in folder.manifest.tasks:
        raise InputError(f"{folder.name} is for {', '.join(folder.manifest.tasks)}, not {chosen.name}.")
    try:
        entry = pkgutil.resolve_name(folder.manifest.entry)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{folder.path / 'system.toml'}: the entry {folder.manifest.entry} cannot be imported ({error}). "
            "Install its package, or put its folder on PYTHONPATH."
        ) from error
    if not (isinstance(entry, type) and issubclass(entry, System)):
        raise InputError(f"{folder.path / 'system.toml'}: the entry must be a subclass of isicbench.System.")
    checkpoints = paths.home() / "checkpoints" / f"{chosen.name}.v{chosen.spec.version}"
    context = Context(chosen.name, profile, device, seed, {**folder.manifest.settings, **settings}, checkpoints)
    with _guarded(folder.name, "starting"):
        return Launched(folder, chosen, entry(context))


def _runnable(task: Task[Any], folder: SystemFolder) -> bool:
    return task.can_run() if folder.manifest.needs_images else task.can_score()


def _first_ready_task(folder: SystemFolder) -> Task[Any]:
    tasks = [load_task(name) for name in folder.manifest.tasks]
    ready = [task for task in tasks if _runnable(task, folder)]
    if not ready:
        raise MissingResource(f"No task of {folder.name} is ready. Run `isicbench data prepare {tasks[0].name}`.")
    console.note(f"Using {ready[0].name}, the first task of {folder.name} whose data is ready.")
    for task in (task for task in tasks if task is not ready[0]):
        first_step = "" if task in ready else f"`isicbench data prepare {task.name}`, then "
        console.note(f"  For {task.name}: {first_step}`--task {task.name}`.")
    return ready[0]


@contextmanager
def _guarded(name: str, doing: str) -> Iterator[None]:
    """Keep a system's prints off standard output, and turn its crash into an error that says where."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except IsicbenchError:
        raise
    except Exception as error:
        if os.environ.get("ISICBENCH_TRACEBACK"):
            raise
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise SystemFailure(
            f"{name} failed while {doing}: {type(error).__name__}: {error} ({place.filename}:{place.lineno}). "
            "Finished work is kept, and the same command resumes. ISICBENCH_TRACEBACK=1 shows the traceback."
        ) from error
