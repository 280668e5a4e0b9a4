"""The tasks, by name."""

import pkgutil
from typing import Any

from isicbench.data.catalogue import task_specs
from isicbench.errors import unknown
from isicbench.tasks.base import Item, Split, Task

__all__ = ["Item", "Split", "Task", "all_tasks", "load_task"]

_KINDS = {
    "cub": "isicbench.tasks.isic.cub:CubTask",
    "shapes": "isicbench.tasks.isic.shapes:ShapesTask",
    "vqa": "isicbench.tasks.isic.vqa:VqaTask",
    "more": "isicbench.tasks.muse.more:MoreTask",
    "mini": "isicbench.tasks.muse.mini:MiniTask",
}


def load_task(name: str) -> Task[Any]:
    """The task of that name in `tasks.toml`. No data is read until a split is asked for."""
    specs = task_specs()
    if name not in specs:
        raise unknown("task", name, specs)
    task: Task[Any] = pkgutil.resolve_name(_KINDS[specs[name].kind])(specs[name])
    return task


def all_tasks() -> list[Task[Any]]:
    return [load_task(name) for name in task_specs()]
