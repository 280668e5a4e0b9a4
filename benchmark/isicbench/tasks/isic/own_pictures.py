"""An item made of a user's own pictures."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from isicbench.data.pictures import Picture
from isicbench.errors import InputError
from isicbench.support import console
from isicbench.tasks.base import Task
from isicbench.tasks.isic.split import IsicItem, Pool
from isicbench.tasks.isic.task import IsicTask


def own_item(task: Task[Any], target: Path, cell: Path, others: Path, uses: Collection[str]) -> IsicItem:
    """Return the item for `isicbench caption`. `cell` and `others` are folders."""
    if not isinstance(task, IsicTask):
        raise InputError(f"This system is for {task.name}, which has no partitions. Try --system vlm_s1_c_h.")
    if "issue-name" in uses:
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
    return IsicItem(target.name, picture, value=Pool("", tuple(dict.fromkeys(alike)), distractors))


def _pictures_in(folder: Path) -> tuple[Picture, ...]:
    from PIL import Image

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
