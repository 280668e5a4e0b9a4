"""Bringing an image with more than 8 bits a channel to the levels 0 to 255."""

import re
from typing import TYPE_CHECKING

from isicbench.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageFile import ImageFile

_NEARLY_BLACK = 16  # of 255. No level of a 12-bit picture in a 16-bit file is above it
_DEEP = re.compile(r";(12|16(?=[BLN]))")  # in the name of Pillow's unpacker, as in RGB;16B


def declared_bits(stored: "ImageFile") -> int | None:
    """12 or 16, where a file that is not yet decoded says so. Pillow's mode does not show it for colour."""
    found = _DEEP.search(str([tile.args for tile in stored.tile[:1]]))
    return int(found[1]) if found else None


def scaled(image: "Image", bits: int | None, label: str) -> "Image":
    """The image on 0 to 255. One whose levels do not show which of them is white is refused."""
    import numpy as np

    is_float, is_integer = image.mode == "F", image.mode.startswith("I")
    if not (is_float or is_integer or bits):
        return image
    levels = np.asarray(image if is_float or is_integer else image.convert("RGB"))
    low, high = float(levels.min()), float(levels.max())
    white = (1 if high <= 1 else 255) if is_float else (4095 if bits == 12 else 65535) if is_integer else 255
    is_declared = bits == 12 or white == 1
    if not 0 <= low <= high <= white:
        fault = f"has levels from {low:g} to {high:g}, so it is not known which are black and white"
    elif not is_declared and 0 < high / white * 255 < _NEARLY_BLACK:
        fault = (
            f"uses only {high / white:.1%} of its range of levels, as 12 bits in a 16-bit file do, and would be black"
        )
    elif is_float:
        return image.point(lambda level: level * 255 + 0.5) if white == 1 else image
    else:
        return image.convert("I").point(lambda level: level / (white / 255)) if is_integer else image
    raise InputError(f"The image {label} {fault}. Scale it, and save it as an 8-bit PNG.")
