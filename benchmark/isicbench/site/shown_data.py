"""The part of a task's own data that a site shows. Unless we made that data, it lies where git ignores it."""

import shutil
from pathlib import Path
from typing import Any

from isicbench.data.pictures import Picture
from isicbench.errors import MissingResource
from isicbench.metrics.registry import families_of
from isicbench.support import console, files
from isicbench.tasks import Task

PRIVATE = "private/"  # a folder that no public site has, so that git tracks none of its files
_OF_A_GROUP = 6  # the pictures that stand for a cell, or for the distractors


class ShownData:
    def __init__(self, task: Task[Any], task_folder: Path) -> None:
        self.split, self.prefix = task.split("test"), "" if task.built_in else PRIVATE
        self._task_folder, self._images = task_folder, dict[Picture, str | None]()
        try:
            task.image_files.require(self.split.pictures(), download=False)
        except MissingResource as error:
            console.warn(f"{error} The site shows those that are there.")
        if self.prefix:
            files.hide_from_git(task_folder / "data" / self.prefix)
        (task_folder / "data" / self.prefix / "images").mkdir(parents=True)
        self.metrics = [family(self.split) for family in families_of(task).values() if family.lexical]

    def image(self, picture: Picture) -> str | None:
        """Its copy's address, from the task's folder. None if it is missing."""
        if picture not in self._images:
            address = f"data/{self.prefix}images/{len(self._images)}{picture.path.suffix}"
            self._images[picture] = address if picture.path.exists() else None
            if self._images[picture]:
                shutil.copyfile(picture.path, self._task_folder / address)
        return self._images[picture]

    def target(self, item: str) -> str | None:
        return self.image(self.split.picture_of(self.split.unit_of(item)))

    def setting(self, item: str, track: str) -> dict[str, Any] | None:
        """The cell has one picture to spare, since the target may be among them."""
        if not (setting := self.split.setting(item, track)):
            return None
        sides = {"cell": setting.cell[: _OF_A_GROUP + 1], "distractors": setting.distractors[:_OF_A_GROUP]}
        images = {side: list(filter(None, map(self.image, pictures))) for side, pictures in sides.items()}
        return {"question": setting.question, "grouping": setting.grouping, **images}

    def reading(self, score: str, item: str, text: str) -> str:
        return next((metric.reading(item, text) for metric in self.metrics if score in metric.names), "")


def shown_data(task: Task[Any], task_folder: Path, with_data: bool) -> ShownData | None:
    if task.built_in or (with_data and task.can_score()):
        return ShownData(task, task_folder)
    if with_data:
        console.warn(f"{task.name} is shown without its data. To add it, run `isicbench data prepare {task.name}`.")
    return None
