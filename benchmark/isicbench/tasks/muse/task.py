"""What the explanation tasks share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from isicbench.tasks.base import Task
from isicbench.tasks.muse.controls import CONTROLS
from isicbench.tasks.muse.split import MuseSplit, image_name


class MuseTask(Task[MuseSplit]):
    kind = "explanation"
    inputs = ("caption", "image", "ocr")  # `ocr` is the text in the image, which a system reads for itself
    text_inputs = ("caption",)
    controls = CONTROLS
    introduction = Path(__file__).with_name("introduction.html")

    def unit_of(self, item: str) -> str:
        return item

    def is_export(self, record: Mapping[str, Any]) -> bool:
        return record.keys() == {"id", "caption", "image"} and record["image"] == image_name(record["id"])
