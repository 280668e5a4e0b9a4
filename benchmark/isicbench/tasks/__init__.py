"""Finding a task: built in, installed by another package, or in a folder."""

import os
import pkgutil
from collections.abc import Sequence
from pathlib import Path

from isicbench.data.catalogue import task_specs
from isicbench.errors import InputError, unknown
from isicbench.support import console
from isicbench.tasks.base import Split, Task
from isicbench.tasks.item import Item
from isicbench.tasks.manifest import load_folder, load_package
from isicbench.user_code import loading

__all__ = ["Item", "Split", "Task", "TaskArgument", "all_tasks", "load_task", "named_task"]

ENTRY_POINTS = "isicbench.tasks"  # each names a package that holds a task.toml

TaskArgument = str | os.PathLike[str] | Task


def load_task(name: TaskArgument) -> Task:
    """A task by its name, or by the folder with its `task.toml`. No data is read until a split is asked for."""
    if isinstance(name, Task):
        return name
    if isinstance(name, str) and name in _names():
        return named_task(name)
    path = Path(name).expanduser()
    folder = path.parent if path.name == "task.toml" else path
    if (folder / "task.toml").is_file():
        return load_folder(folder)
    if folder.is_dir():
        raise InputError(f"{folder} has no task.toml. `isicbench new-task DIR` writes one.")
    return named_task(str(name))


def named_task(name: str, own: Sequence[Task] = ()) -> Task:
    """Return a built-in or installed task, or one of `own`. A header may give the name, so no folder's code is run."""
    if found := [task for task in own if task.name == name]:
        return found[0]
    if spec := task_specs().get(name):
        source = [named_task(spec.options["source"])] if "source" in spec.options else []
        task: Task = pkgutil.resolve_name(spec.entry)(spec, *source)
        return task
    if point := loading.installed(ENTRY_POINTS).get(name):
        return load_package(point)
    raise InputError(f"{unknown('task', name, _names())} For a task of your own, name its folder with --task.")


def all_tasks(own: Sequence[Task] = ()) -> list[Task]:
    """Return the tasks that are built in or installed, and then `own`."""
    tasks = {}
    for name in _names():
        try:
            tasks[name] = named_task(name)
        except InputError as error:  # another package's fault must not stop the work on other tasks
            console.warn(f"The installed task {name} is left out. {error}")
    for task in own:
        if tasks.get(task.name, task).spec.folder != task.spec.folder:
            raise InputError(f"Two tasks are named {task.name}. Change `name` in the task.toml of one.")
        tasks[task.name] = task
    return list(tasks.values())


def _names() -> list[str]:
    return list(dict.fromkeys([*task_specs(), *loading.installed(ENTRY_POINTS)]))
