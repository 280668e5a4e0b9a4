"""One item at a time: a user's own pictures or post, or an item of a task."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image

from isicbench.data.pictures import Picture
from isicbench.errors import InputError, MissingResource, unknown
from isicbench.running.launch import Launched, launch, preferred_tasks
from isicbench.running.system import System
from isicbench.running.system_folder import find_system
from isicbench.site.explanation import MADE_BY, write_explanation
from isicbench.support import console, outputs
from isicbench.tasks.isic.split import IsicItem, Pool
from isicbench.tasks.isic.task import IsicTask
from isicbench.tasks.item import Item, Setting
from isicbench.tasks.muse.split import MuseItem
from isicbench.tasks.muse.task import MuseTask


def check_traceable(launched: Launched) -> None:
    if type(launched.system).trace is System.trace:
        raise InputError(f"{launched.folder.name} is no speaker that can show its choices. Try --system s1_c_h.")


def launch_on_pictures(
    target: Path, cell: Path, others: Path, system: str | Path, task: str | None, options: Mapping[str, Any]
) -> tuple[Launched, Item]:
    """Start a speaker on a user's picture and two folders. The task only names the weights, and needs no data."""
    launched = launch(system, task or preferred_tasks(find_system(system))[0], **options)
    if not isinstance(launched.task, IsicTask):
        raise InputError(f"This system is for {launched.task.name}, which has no partitions. Try --system vlm_s1_c_h.")
    if "issue-name" in launched.uses:
        raise InputError("This system needs an issue's name. Use a speaker, such as vlm_s1_c_h.")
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
    if not alike:
        console.warn(f"{cell} holds no picture, so the caption may name anything that sets the target apart.")
    return launched, IsicItem(target.name, picture, value=Pool("", tuple(dict.fromkeys(alike)), distractors))


def launch_on_post(
    image: Path, caption: str, system: str | Path, task: str | None, options: Mapping[str, Any]
) -> tuple[Launched, Item]:
    """Start a system on a user's post. One without weights is refused, since its training may take hours."""
    launched = launch(system, task or preferred_tasks(find_system(system))[0], **options)
    if not isinstance(launched.task, MuseTask):
        raise InputError(f"This system is for {launched.task.name}, which has no posts. Try --system bart_context.")
    if not image.is_file():
        raise InputError(f"{image} is not a file. Name the post's image first, and then its caption in quotes.")
    if not caption.strip():
        raise InputError("The caption is empty. Give the post's text, in quotes.")
    picture = Picture(image)
    picture.open()
    # Bytes that are not UTF-8 reach us as lone surrogates, which crash the tokenisers.
    item = MuseItem.of("post", picture, caption.encode(errors="replace").decode(), launched.uses, launched.task.spec)
    if not launched.is_trained():
        command = shlex.join(["isicbench", "train", "--system", str(system), "--task", task or launched.task.name])
        raise MissingResource(
            f"{launched.lacking_weights()} To train it, run `{command}` with the "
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


def speak(launched: Launched, item: Item, page: Path | None, force: bool, setting: Setting | None = None) -> None:
    """Print the text for an item. With `page`, also write how it was chosen."""
    if page:
        outputs.check(page, MADE_BY, force=force)
    launched.load([item])
    with launched.guarded("predicting"):
        trace = launched.system.trace(item) if page else None
        text = trace.caption if trace else launched.system.predict([item])[0]
    if page and trace:
        write_explanation(trace, item.id, launched.folder.name, page, setting, force=force)
        console.note(f"Wrote {page}.")
    print(console.printable(text))


def _pictures_in(folder: Path) -> tuple[Picture, ...]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name one that holds pictures.")
    readable = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
    visible = [path for path in sorted(folder.iterdir()) if not path.name.startswith(".")]
    if skipped := [path.name for path in visible if path.suffix.lower() not in readable or not path.is_file()]:
        console.note(
            f"{folder}: left out {len(skipped):,} of {len(visible):,}, such as {skipped[0]}. "
            "Only pictures such as JPEG, PNG and WebP are read: no HEIC, and no subfolders."
        )
    pictures = tuple(Picture(path) for path in visible if path.name not in skipped)
    for picture in pictures:
        picture.open()
    return pictures
