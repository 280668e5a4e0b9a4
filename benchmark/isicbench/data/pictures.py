"""Image files: opening them as upright RGB, and copying a data set's into the cache."""

import base64
import io
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

from isicbench.data.finder import Tree
from isicbench.data.image_metadata import without_metadata
from isicbench.errors import InputError, MissingResource
from isicbench.support import console, files, paths

_ORIENTATION = 0x0112  # Exif's tag
_DECODING_ERRORS = OSError, ValueError, SyntaxError, Image.DecompressionBombError
_NEARLY_BLACK = 16  # of 255. No level of a 12-bit picture in a 16-bit file is above it
_DEEP = re.compile(r";(12|16(?=[BLN]))")  # in the name of Pillow's unpacker, as in RGB;16B


@dataclass(frozen=True)
class Picture:
    """One image. A file's name can give the answer away, so systems use `open` and `digest` only."""

    path: Path

    def open(self) -> Image.Image:
        """The image as upright RGB."""
        return _decode(self.path, str(self.path))

    def scaled(self, longest_side: int) -> Image.Image:
        """The image, shrunk if it is larger."""
        image = self.open()
        image.thumbnail((longest_side, longest_side))
        return image

    def jpeg(self, longest_side: int) -> bytes:
        """The image encoded anew, so that it carries neither its name nor its metadata."""
        image, buffer = self.scaled(longest_side), io.BytesIO()
        image.info.clear()
        image.save(buffer, "JPEG", quality=90, subsampling=0)
        return buffer.getvalue()

    def data_url(self, longest_side: int) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode(self.jpeg(longest_side)).decode()}"

    def _repr_jpeg_(self) -> bytes:
        return self.jpeg(512)

    @cached_property
    def digest(self) -> str:
        return files.file_digest(self.path)

    def bare_copy(self, stem: Path) -> "Picture":
        """The same pixels without metadata, in a file named `stem` and a suffix."""
        content, suffix = self._stripped(self.path.read_bytes()) or (self._png(), ".png")
        return _written(stem.with_name(stem.name + suffix), content)

    def bare_link(self, stem: Path) -> "Picture":
        """As `bare_copy`, for a cache: `stem` must change with the file, and a hard link serves where it can."""
        original = self.path.read_bytes()
        content, suffix = self._stripped(original) or (None, ".png")
        target = stem.with_name(stem.name + suffix)
        if content == original and not target.exists():
            with suppress(OSError), files.atomic(target) as scratch:
                scratch.hardlink_to(self.path.resolve())
        if target.exists() and content in (None, target.read_bytes()):
            return Picture(target)
        return _written(target, content or self._png())

    def _stripped(self, content: bytes) -> tuple[bytes, str] | None:
        """The file without its metadata, and its suffix. None where the pixels must be encoded anew."""
        with suppress(*_DECODING_ERRORS), Image.open(io.BytesIO(content)) as image:  # `open` reports a corrupt one
            if _declared_bits(image):
                self.open()  # so that a refusal names this file, and not its copy
            bare = without_metadata(content)
            if bare and (bare[0] == content or image.getexif().get(_ORIENTATION, 1) == 1):
                return bare
        return None

    def _png(self) -> bytes:
        image, buffer = self.open(), io.BytesIO()
        image.info.clear()
        image.save(buffer, "PNG", compress_level=1)
        return buffer.getvalue()


def _written(path: Path, content: bytes) -> Picture:
    with files.atomic(path) as scratch:
        scratch.write_bytes(content)
    return Picture(path)


def _decode(path: Path, label: str) -> Image.Image:
    try:
        with Image.open(path) as stored:
            bits = _declared_bits(stored)
            image = ImageOps.exif_transpose(stored)
    except FileNotFoundError as error:
        raise MissingResource(f"The image {label} is missing. Run `isicbench data prepare` again.") from error
    except Image.DecompressionBombError as error:
        most = f"{2 * (Image.MAX_IMAGE_PIXELS or 0) / 1e6:.0f} megapixels"
        raise InputError(f"The image {label} is too large to open: it has over {most}. Scale it down.") from error
    except _DECODING_ERRORS as error:
        in_cache = label == str(path) and path.is_relative_to(paths.home())
        cause, remedy = f"is corrupt ({type(error).__name__})", "Replace it with a good copy."
        if in_cache:
            remedy = "Run `isicbench data prepare` for its task again."
        elif isinstance(error, UnidentifiedImageError):
            cause, remedy = "is corrupt, or in a format that cannot be read, such as HEIC", "Save it as JPEG or PNG."
        raise InputError(f"The image {label} {cause}. {remedy}") from error
    image = _on_8_bits(image, bits, label)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def save_drawing(image: Image.Image, path: Path, kind: str, **options: Any) -> None:
    """Write an image of a built-in task, unless exactly that file is there."""
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    if not (path.is_file() and path.read_bytes() == buffer.getvalue()):
        _written(path, buffer.getvalue())


def copy_pictures(tree: Tree, targets: Mapping[str, Path], *, one_root: bool = False) -> set[str]:
    """Copy the images that `tree` has, by the end of their paths, and give those. If one is corrupt, none is copied.

    With `one_root`, where most lie below one folder, a namesake elsewhere does not stand in for a missing one.
    """
    root = tree.common_root(targets) if one_root else None
    candidates = {name: root / name if root else tree.find(name) for name in targets}
    found = {name: path for name, path in candidates.items() if path and path.is_file()}
    with console.progress("Checking images", len(found)) as advance:
        for path in found.values():
            _decode(path, tree.describe(path))
            advance(1)
    for name, path in found.items():
        with files.atomic(targets[name]) as scratch:
            shutil.copyfile(path, scratch)
    return set(found)


def _declared_bits(stored: ImageFile.ImageFile) -> int | None:
    """12 or 16, where a file that is not yet decoded says so. Pillow's mode does not show it for colour."""
    found = _DEEP.search(str([tile.args for tile in stored.tile[:1]]))
    return int(found[1]) if found else None


def _on_8_bits(image: Image.Image, bits: int | None, label: str) -> Image.Image:
    """Return the image with levels from 0 to 255. One whose levels do not show which of them is white is refused."""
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
        share = f"{high / white:.1%} of its range of levels"
        fault = f"uses only {share}, as 12 bits in a 16-bit file do, and would be black"
    elif is_float:
        return image.point(lambda level: level * 255 + 0.5) if white == 1 else image
    else:
        return image.convert("I").point(lambda level: level / (white / 255)) if is_integer else image
    raise InputError(f"The image {label} {fault}. Scale it, and save it as an 8-bit PNG.")
