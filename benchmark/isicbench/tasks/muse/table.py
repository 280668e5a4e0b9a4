"""An explanation task from a user's tables."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

from isicbench.data.catalogue import TaskSpec, task_specs
from isicbench.data.csv_files import read_records, texts_in
from isicbench.errors import InputError
from isicbench.tasks.folder import FolderTask, image_name
from isicbench.tasks.muse.controls import CONTROLS
from isicbench.tasks.muse.split import MuseSplit, Post
from isicbench.tasks.muse.task import MuseTask

_REFERENCE = re.compile(r"references?[ _-]?\d*")
_FIRST_REFERENCE = re.compile(r"references?[ _-]?0?[01]?")
_REFERENCE_OR_EXPLANATION = re.compile(r"(?:reference|explanation)s?[ _-]?\d*")
DEFAULTS_FROM = "muse"  # the task whose metrics these, and `score_texts`, take by default


@dataclass(frozen=True)
class TablePost(Post):
    image: str = ""
    other_references: tuple[str, ...] = ()

    def references(self) -> tuple[str, ...]:
        return self.explanation, *self.other_references

    def image_name(self) -> str:
        return self.image


class ExplanationTable(FolderTask[MuseSplit], MuseTask):
    """What its explanations are of is unknown, so it is described without MuSE's words."""

    paper = None
    purpose = "Say in plain words what an image with a caption means."
    terms = (
        "An item is an image with a caption. A system explains it, and is scored against the item's reference "
        "explanations."
    )
    about_inputs: ClassVar = {**MuseTask.about_inputs, "caption": "the item's text"}
    controls: ClassVar = {
        **CONTROLS,
        "copy": replace(CONTROLS["copy"], description="The caption, unchanged."),
        "constant": replace(CONTROLS["constant"], description="One fixed sentence for every item."),
    }

    @classmethod
    def defaults(cls, spec: TaskSpec) -> dict[str, Any]:
        controls = [name for name in cls.controls if name != "nearest_neighbour" or "train" in spec.splits]
        return {"metrics": task_specs()[DEFAULTS_FROM].metrics, "controls": controls, "ranking": "meaning"}

    def _posts(self, split: str) -> dict[str, TablePost]:
        return self._cached(f"posts {split}", lambda: _read_posts(self.table(split)))

    def _build(self, name: str) -> MuseSplit:
        return MuseSplit(self, name, list(self._posts(name).values()), {})


def _read_posts(path: Path) -> dict[str, TablePost]:
    """Read a table of posts. Further references are in a list, in further columns, or in rows with the same id."""
    posts: dict[str, TablePost] = {}
    for line, record in read_records(path, (("image",), ("caption",))):
        wanted = _REFERENCE if any(map(_FIRST_REFERENCE.fullmatch, record)) else _REFERENCE_OR_EXPLANATION
        cells = (cell for column, cell in record.items() if wanted.fullmatch(column))
        references = [text for cell in cells for text in texts_in(cell, f"{path}:{line}")]
        if not (record["caption"] and references):
            raise InputError(f"{path}:{line}: the row needs a caption, and a text in a column named reference.")
        image = image_name(record["image"], f"{path}:{line}")
        name = record.get("id") or image
        post = posts.get(name) or TablePost(name, record["caption"], references[0], image)
        if (post.image, post.caption) != (image, record["caption"]):
            raise InputError(
                f"{path}:{line}: an earlier row has the id {name}, with another image or caption. "
                "Give each post its own value in a column named id."
            )
        posts[name] = replace(post, other_references=tuple(dict.fromkeys([*post.references(), *references]))[1:])
    if not posts:
        raise InputError(f"{path} has no rows. Add some below the header.")
    return posts
