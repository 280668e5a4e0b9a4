"""Image files: opening them as upright RGB, and copying a data set's into the cache."""

import base64
import filecmp
import io
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from isicbench import console, files, paths
from isicbench.data.finder import Tree
from isicbench.errors import InputError, MissingResource

if TYPE_CHECKING:
    from PIL.Image import Image

# What Pillow reports of a file's encoding. Any other key is metadata: some of CUB's comments name the species.
_ENCODING_KEYS = ("jfif", "adobe", "progress", "dpi", "icc_profile", "gamma", "srgb", "transparency", "interlace")


@dataclass(frozen=True)
class Picture:
    """One image. A file's name can give the answer away, so systems use `open` and `digest` only."""

    path: Path

    def open(self) -> "Image":
        """The image as upright RGB."""
        return _decode(self.path, str(self.path))

    def jpeg(self, longest_side: int) -> bytes:
        """The image encoded anew, so that it carries neither its name nor its metadata."""
        image, buffer = self.open(), io.BytesIO()
        image.thumbnail((longest_side, longest_side))
        image.info.clear()
        image.save(buffer, "JPEG", quality=90, subsampling=0)
        return buffer.getvalue()

    def data_url(self, longest_side: int) -> str:
        return f"data:image/jpeg;base64,{base64.b64encode(self.jpeg(longest_side)).decode()}"

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the file."""
        return files.file_digest(self.path)

    def bare_copy(self, stem: Path) -> "Picture":
        """The same pixels without metadata, in a file named `stem` and a suffix."""
        suffix = self._suffix_if_bare()
        target = stem.with_name(stem.name + (suffix or ".png"))
        with files.atomic(target) as scratch:
            if suffix:
                shutil.copyfile(self.path, scratch)
            else:
                image = self.open()
                image.info.clear()
                image.save(scratch, "PNG", compress_level=1)
        return Picture(target)

    def bare_link(self, stem: Path) -> "Picture":
        """As `bare_copy`, for a cache: `stem` must change with the file, and a hard link serves where it can."""
        suffix = self._suffix_if_bare()
        target = stem.with_name(stem.name + (suffix or ".png"))
        if target.exists() and (not suffix or filecmp.cmp(self.path, target)):
            return Picture(target)
        if suffix:
            with suppress(OSError), files.atomic(target) as scratch:
                scratch.hardlink_to(self.path.resolve())
            if target.exists() and target.samefile(self.path):
                return Picture(target)
        return self.bare_copy(stem)

    def _suffix_if_bare(self) -> str | None:
        """The suffix of the file's format, unless the file holds metadata."""
        from PIL import Image

        with suppress(*_decoding_errors()), Image.open(self.path) as image:  # `open` reports a corrupt one
            if all(str(key).startswith(_ENCODING_KEYS) for key in image.info):
                return {"JPEG": ".jpg", "PNG": ".png"}.get(image.format or "")
        return None


def _decoding_errors() -> tuple[type[Exception], ...]:
    from PIL import Image

    return OSError, ValueError, SyntaxError, Image.DecompressionBombError


def _decode(path: Path, label: str) -> "Image":
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored)
    except FileNotFoundError as error:
        raise MissingResource(f"The image {label} is missing. Run `isicbench data prepare` again.") from error
    except _decoding_errors() as error:
        in_cache = label == str(path) and path.is_relative_to(paths.home())
        cause, remedy = f"is corrupt ({type(error).__name__})", "Replace it with a good copy."
        if in_cache:
            remedy = "Run `isicbench data prepare` for its task again."
        elif isinstance(error, UnidentifiedImageError):
            cause, remedy = "is corrupt, or in a format that cannot be read, such as HEIC", "Save it as JPEG or PNG."
        raise InputError(f"The image {label} {cause}. {remedy}") from error
    if image.mode.startswith("I"):  # 16-bit grey, which a plain conversion would clip to white
        image = image.convert("I").point(lambda level: level / 257)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def save_drawing(image: "Image", path: Path, kind: str, **options: Any) -> None:
    """Write an image of a built-in task, unless exactly that file is there."""
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    if not (path.is_file() and path.read_bytes() == buffer.getvalue()):
        with files.atomic(path) as scratch:
            scratch.write_bytes(buffer.getvalue())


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
