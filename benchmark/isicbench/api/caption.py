"""One item at a time: a user's own pictures or post, or an item of a task."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from isicbench.errors import InputError, MissingResource, unknown
from isicbench.running.launch import Launched, launch, preferred_tasks
from isicbench.running.system import System
from isicbench.running.system_folder import find_system
from isicbench.tasks import Item
from isicbench.tasks.isic.own_pictures import own_item
from isicbench.tasks.muse.task import own_post


def launch_speaker(system: str | Path, task: str | None, options: Mapping[str, Any]) -> Launched:
    """A system that can show how it chose its words. Any other is refused before it is trained."""
    launched = launch(system, task, **options)
    check_traceable(launched)
    return launched


def check_traceable(launched: Launched) -> None:
    if type(launched.system).trace is System.trace:
        raise InputError(f"{launched.folder.name} is no speaker that can show its choices. Try --system s1_c_h.")


def launch_on_pictures(
    target: Path, cell: Path, others: Path, system: str | Path, task: str | None, options: Mapping[str, Any]
) -> tuple[Launched, Item]:
    """The task only says which weights to use, so its data need not be there."""
    launched = launch(system, task or preferred_tasks(find_system(system))[0], **options)
    return launched, own_item(launched.task, target, cell, others, launched.uses)


def launch_on_post(
    image: Path, caption: str, system: str | Path, task: str | None, options: Mapping[str, Any]
) -> tuple[Launched, Item]:
    """A system without weights is refused, since its training may take hours."""
    launched = launch(system, task or preferred_tasks(find_system(system))[0], **options)
    item = own_post(launched.task, image, caption, launched.uses)
    if not launched.is_trained():
        command = shlex.join(["isicbench", "train", "--system", str(system), "--task", task or launched.task.name])
        raise MissingResource(
            f"{launched.lacking_weights()}.{launched.shipped_weights_hint()} To train it, run `{command}` with the "
            "same seed and settings. Or name the task that it was trained on with --task."
        )
    return launched, item


def task_item(launched: Launched, split: str, item: str | None) -> Item:
    task = launched.task
    items: dict[str, Item] = {one.id: one for one in task.split(split).items(launched.uses)}
    if item is not None and item not in items:
        if near := [other for other in items if task.unit_of(other) == task.unit_of(item)]:
            raise unknown("item", item, near)
        raise InputError(f"{task.name} {split} has no item {item}. Its ids are like {next(iter(items))}.")
    chosen = items[item or next(iter(items))]
    task.image_files.require(chosen.pictures())
    return chosen
