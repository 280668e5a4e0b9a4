"""A partition drawn as one labelled picture, since many services take only a few images in a request."""

import math
from dataclasses import dataclass
from functools import cached_property

from PIL import Image, ImageDraw, ImageFont, ImageOps

from isicbench.data.pictures import Picture
from isicbench.support import files

_VERSION = 1  # of the drawing, which stored replies depend on
_IN_ONE_ROW = 6


@dataclass(frozen=True)
class Sheet(Picture):
    """It has no file, and is drawn whenever it is opened. Its size depends only on the number of pictures."""

    target: Picture | None
    cell: tuple[Picture, ...]
    distractors: tuple[Picture, ...]
    longest_side: int

    @cached_property
    def digest(self) -> str:
        groups = [[picture.digest for picture in group] for group in self._groups.values()]
        return files.digest([_VERSION, self.longest_side, bool(self.target), groups])

    @property
    def _groups(self) -> dict[str, list[Picture]]:
        return {"Group A": [*filter(None, [self.target]), *self.cell], "Group B": list(self.distractors)}

    def scaled(self, longest_side: int) -> Image.Image:
        return self.open()

    def open(self) -> Image.Image:
        sizes = [len(group) for group in self._groups.values()]
        columns = max(3, *sizes) if max(sizes) <= _IN_ONE_ROW else math.ceil(math.sqrt(1.5 * sum(sizes)))
        rows = [math.ceil(size / columns) for size in sizes]
        heading = max(1, self.longest_side // 32)
        tile = max(1, min(self.longest_side // columns, (self.longest_side - 2 * heading) // sum(rows)))
        margin, font = tile // 40, ImageFont.load_default(max(1, heading * 2 // 3))

        sheet = Image.new("RGB", (columns * tile, 2 * heading + sum(rows) * tile), "white")
        draw, top = ImageDraw.Draw(sheet), 0
        for (name, group), height in zip(self._groups.items(), rows, strict=True):
            draw.rectangle((0, top, sheet.width, top + heading - 1), "black")
            label = f"{name} (the first image, in a frame, is the target)" if self.target and not top else name
            draw.text((heading // 4, top + heading // 2), label, "white", font, "lm")
            for place, picture in enumerate(group):
                inner = (tile - 4 * margin,) * 2
                corner = place % columns * tile + 2 * margin, top + heading + place // columns * tile + 2 * margin
                sheet.paste(ImageOps.pad(picture.open(), inner, Image.Resampling.LANCZOS, "white"), corner)
            top += heading + height * tile
        if self.target:
            draw.rectangle((0, heading, tile - 1, heading + tile - 1), outline="black", width=max(1, margin))
        return sheet
