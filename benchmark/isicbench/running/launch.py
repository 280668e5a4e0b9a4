"""Starting a system on a task, and training it if it needs that."""

import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from isicbench import console, files, paths, workers
from isicbench.data.catalogue import task_specs
from isicbench.devices import DEVICES
from isicbench.errors import InputError, IsicbenchError, MissingResource, SystemFailure, unknown
from isicbench.running.command import CommandSystem
from isicbench.running.registry import SystemFolder, find_system
from isicbench.running.system import PROFILES, Context, System
from isicbench.tasks import Item, Task, load_task


@dataclass(frozen=True)
class Launched:
    folder: SystemFolder
    task: Task[Any]
    system: System[Any]

    @property
    def uses(self) -> list[str]:
        """The inputs that the system gets. One for both kinds of task also lists the other kind's."""
        manifest, specs = self.folder.manifest, task_specs()
        elsewhere = {name for task in manifest.tasks if task in specs for name in load_task(task).inputs}
        return self.task.given([name for name in manifest.uses if name in self.task.inputs or name not in elsewhere])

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

    def is_trained(self) -> bool:
        with self.guarded("starting"):
            return all(workers.gather(self.system.is_trained()))

    def load(self, items: Sequence[Item]) -> None:
        """Get ready to predict, which may mean training first."""
        if not self.is_trained():
            lacking = f"{self.task.name} ({self.system.context.profile} profile)"
            console.note(f"{self.folder.name} has no weights for {lacking}, so it is trained first.")
            self.train()
        with self.guarded("loading"):
            self.system.load(items)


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
    manifest, checkpoints = folder.manifest, paths.home() / "checkpoints" / f"{chosen.name}.v{chosen.spec.version}"
    context = Context(chosen.name, profile, device, seed, {**manifest.settings, **settings}, checkpoints)
    if manifest.command:
        return Launched(folder, chosen, CommandSystem(context, manifest.command, folder.path, manifest.timeout))
    with _guarded(folder.name, "starting"):
        return Launched(folder, chosen, _entry_class(folder)(context))


def _entry_class(folder: SystemFolder) -> type[System[Any]]:
    """From the system's own folder, or else from what is installed."""
    name, place = folder.manifest.entry or "", folder.path.resolve()
    top = re.split("[.:]", name)[0]
    if PathFinder.find_spec(top, [str(place)]):
        if str(place) not in sys.path:
            sys.path.append(str(place))  # for its neighbours; last, so that none hides a library
        # Under a package of its own, so that two systems may both have a system.py.
        package = f"_isicbench_system_{files.digest(str(place))[:12]}"
        sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(place)]
        name = f"{package}.{name}"
    try:
        entry = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"{folder.path / 'system.toml'}: the entry {folder.manifest.entry} cannot be imported ({error}). "
            "Put its module in that folder, and install what it imports."
        ) from error
    if not (isinstance(entry, type) and issubclass(entry, System)):
        raise InputError(f"{folder.path / 'system.toml'}: the entry must be a subclass of isicbench.System.")
    return entry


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
