"""A built-in task after the paper's Figure 2: coloured shapes, drawn from hashes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from PIL import Image

from isicbench.data.pictures import save_drawing
from isicbench.support import console
from isicbench.tasks.base import TaskFacts
from isicbench.tasks.isic.language import join_words
from isicbench.tasks.isic.readers.table_language import TableLanguage
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.task import IsicTask
from isicbench.tasks.sampling import pick, shuffled

SIDE = 32
_RGB = {
    "red": (215, 45, 45),
    "green": (45, 160, 65),
    "blue": (45, 80, 215),
    "yellow": (230, 205, 35),
    "purple": (145, 55, 180),
    "orange": (235, 130, 30),
}
_RADIUS = {"small": 7, "large": 12}
VALUES = {
    "color": tuple(_RGB),
    "shape": ("circle", "square", "triangle", "cross"),
    "size": tuple(_RADIUS),
    "pattern": ("solid", "striped"),
}
_OPENINGS = ("a", "this is a", "there is a", "a picture of a")


def _phrase(values: Mapping[str, Sequence[str]]) -> str:
    adjectives = [join_words(values.get(issue, ())) for issue in ("size", "pattern", "color")]
    return " ".join([*filter(None, adjectives), join_words(values.get("shape", ())) or "shape"])


class ShapesLanguage(TableLanguage):
    def __init__(self) -> None:
        super().__init__(VALUES, {"large": ["big"], "striped": ["stripes"], "solid": ["plain"]})

    def describe(self, values: Mapping[str, Sequence[str]]) -> str:
        return f"this is a {_phrase(values)}"


class ShapesTask(IsicTask):
    data_folder = "shapes-{version}"
    built_in = True
    values = VALUES
    language = ShapesLanguage()

    @property
    def facts(self) -> TaskFacts:
        return replace(super().facts, image_side=SIDE)

    def captions(self) -> Mapping[str, Sequence[str]]:
        images = (image for name in self.spec.splits for image in self._images(name))
        return self._cached("captions", lambda: {image: list(captions_of(image)) for image in images})

    def _images(self, split: str) -> list[str]:
        return [f"{split}/{number:04d}.png" for number in range(self.spec.splits[split].size)]

    def _build(self, name: str) -> IsicSplit:
        labels = {image: labels_of(image) for image in self._images(name)}
        return IsicSplit(self, name, dict.fromkeys(labels, tuple(VALUES)), labels)

    def _supply_pictures(self, download: bool) -> None:
        images = self.known_units()
        with console.progress("Drawing shapes", len(images)) as advance:
            for image in images:
                # Uncompressed, so that the bytes and their fingerprint do not depend on zlib's tuning.
                save_drawing(Image.fromarray(pixels_of(image)), self.picture(image).path, "PNG", compress_level=0)
                advance(1)


def labels_of(image: str) -> dict[str, list[str]]:
    return {issue: [value] for issue, value in zip(VALUES, _values_of(image), strict=True)}


@cache
def _values_of(image: str) -> tuple[str, ...]:
    return tuple(pick(values, f"shapes/{image}/{issue}") for issue, values in VALUES.items())


@cache
def captions_of(image: str) -> tuple[str, ...]:
    labels = labels_of(image)
    return tuple(_caption(labels, f"shapes/{image}/caption/{number}") for number in range(5))


def _caption(labels: Mapping[str, Sequence[str]], key: str) -> str:
    named = shuffled(VALUES, key)[: pick((1, 2), f"{key}/count")]
    caption = f"{pick(_OPENINGS, key)} {_phrase({issue: labels[issue] for issue in named})}"
    return caption.replace("a orange", "an orange")


def pixels_of(image: str) -> np.ndarray:
    (color,), (shape,), (size,), (pattern,) = labels_of(image).values()
    radius = _RADIUS[size]
    centre_x, centre_y = (pick(range(radius + 1, SIDE - radius - 1), f"shapes/{image}/{axis}") for axis in "xy")
    rows, columns = np.indices((SIDE, SIDE))
    x, y = abs(columns - centre_x), rows - centre_y
    in_box = np.maximum(x, abs(y)) <= radius
    inside = {
        "circle": x**2 + y**2 <= radius**2,
        "square": in_box,
        "triangle": in_box & (2 * x <= y + radius),
        "cross": in_box & (3 * np.minimum(x, abs(y)) <= radius),
    }[shape]
    tint = [pick(range(-15, 16), f"shapes/{image}/tint/{channel}") for channel in range(3)]
    pixels = np.full((SIDE, SIDE, 3), 245, dtype=np.uint8)
    pixels[inside] = np.add(_RGB[color], tint)
    if pattern == "striped":
        pixels[inside & (y % 4 < 2)] //= 3
    return pixels
