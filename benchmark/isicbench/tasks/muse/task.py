"""What the explanation tasks share."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from isicbench.data.pictures import Picture
from isicbench.errors import InputError
from isicbench.tasks.base import Task
from isicbench.tasks.muse.controls import CONTROLS
from isicbench.tasks.muse.split import MuseItem, MuseSplit, image_name


class MuseTask(Task[MuseSplit]):
    kind = "explanation"
    inputs = ("caption", "image", "ocr")  # `ocr` is the text in the image, which a system reads for itself
    text_inputs = ("caption",)
    controls = CONTROLS
    introduction = Path(__file__).with_name("introduction.html")

    def unit_of(self, item: str) -> str:
        return item

    def own_post(self, image: Path, caption: str, uses: Collection[str]) -> MuseItem:
        if not image.is_file():
            raise InputError(f"{image} is not a file. Name the post's image first, and then its caption in quotes.")
        if not caption.strip():
            raise InputError("The caption is empty. Give the post's text, in quotes.")
        picture = Picture(image)
        picture.open()
        # Bytes that are not UTF-8 reach us as lone surrogates, which crash the tokenisers.
        return MuseItem.of("post", picture, caption.encode(errors="replace").decode(), uses)

    def is_export(self, record: Mapping[str, Any]) -> bool:
        return record.keys() == {"id", "caption", "image"} and record["image"] == image_name(record["id"])
