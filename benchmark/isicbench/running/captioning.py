"""One item at a time: a user's own pictures, or an item of a task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from isicbench import console
from isicbench.data.pictures import Picture
from isicbench.errors import InputError, unknown
from isicbench.running.launch import Launched, launch
from isicbench.running.registry import find_system
from isicbench.scoring.items import unit_of
from isicbench.tasks.isic.split import IsicItem, Pool
from isicbench.tasks.isic.task import IsicTask


def launch_speaker(system: str | Path, task: str | None, options: Mapping[str, Any]) -> Launched:
    launched = launch(system, task, **options)
    if not isinstance(launched.task, IsicTask):
        raise InputError(f"{launched.folder.name} is no speaker for ISIC. Try --system s1_c_h or vlm_s1_c_h.")
    return launched


def own_item(
    target: Path, cell: Path, others: Path, system: str | Path, task: str | None, options: Mapping[str, Any]
) -> tuple[Launched, IsicItem]:
    """The task only says which weights to use, so its data need not be there."""
    if not target.is_file():
        raise InputError(f"{target} is not a file. Name the picture to caption.")
    picture = Picture(target)
    picture.open()
    alike = tuple(picture if other.digest == picture.digest else other for other in _pictures_in(cell))
    distractors = _pictures_in(others)
    in_cell = {member.digest for member in (picture, *alike)}
    if shared := [one for one in distractors if one.digest in in_cell]:
        raise InputError(f"{shared[0].path} is also the target or in its cell. Keep it on one side.")
    if not distractors:
        raise InputError(f"{others} holds no picture. Put there those that the target differs from.")
    launched = launch_speaker(system, task or find_system(system).manifest.tasks[0], options)
    if "issue-name" in launched.uses:
        raise InputError(f"{launched.folder.name} needs an issue's name. Use a speaker, such as vlm_s1_c_h.")
    return launched, IsicItem(target.name, picture, value=Pool("", tuple(dict.fromkeys(alike)), distractors))


def task_item(launched: Launched, split: str, item: str | None) -> IsicItem:
    items: dict[str, IsicItem] = {one.id: one for one in launched.task.split(split).items(launched.uses)}
    if item is not None and item not in items:
        image = unit_of(item)
        if near := [other for other in items if other.startswith(f"{image}#")]:
            raise unknown("item", item, near)
        raise InputError(f"{launched.task.name} {split} has no item {item}. Its ids are like {next(iter(items))}.")
    chosen = items[item or next(iter(items))]
    launched.task.require_pictures(chosen.pictures())
    return chosen


def _pictures_in(folder: Path) -> tuple[Picture, ...]:
    from PIL import Image

    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name one that holds pictures.")
    readable = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    visible = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    if skipped := [path.name for path in visible if path.suffix.lower() not in readable or not path.is_file()]:
        console.note(f"{folder}: left out {len(skipped):,} that are no readable pictures, such as {skipped[0]}.")
    pictures = tuple(Picture(path) for path in visible if path.name not in skipped)
    for picture in pictures:
        picture.open()
    return pictures
