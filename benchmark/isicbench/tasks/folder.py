"""What the tasks in a user's folder share. Their tables and images are read in place."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from isicbench.data.pictures import Picture
from isicbench.errors import InputError
from isicbench.support import console, files, paths
from isicbench.support.cache import cached_text
from isicbench.tasks.base import Split, SplitT, Task, TaskFacts
from isicbench.tasks.images import ImageFolder

_COMPRESSED = (".jpg", ".jpeg", ".png", ".webp")


class FolderTask(Task[SplitT]):
    @cached_property
    def folder(self) -> Path:
        assert self.spec.folder
        return self.spec.folder

    @cached_property
    def image_files(self) -> ImageFolder:
        advice = f"Put them there, or set `images` in {self.folder / 'task.toml'} to their folder."
        path = self.folder / Path(self.spec.options["images"]).expanduser()
        return ImageFolder(path, self.name, advice, self._supply_pictures)

    def file(self, name: str) -> Path:
        if not (path := self.folder / name).is_file():
            raise InputError(f"{self.folder / 'task.toml'} names {name}, which is not a file. Check the path.")
        return path

    def table(self, split: str) -> Path:
        return self.file(self.spec.options["tables"][split])

    def can_score(self) -> bool:
        return True

    def recognises(self, ids: Iterable[str]) -> bool:
        units = {unit for split in self.spec.splits for unit in self.units(split)}
        return any(self.unit_of(item) in units for item in ids)

    @property
    def facts(self) -> TaskFacts:
        return replace(super().facts, train_size=len(self.units("train")) if "train" in self.spec.splits else 0)

    @cached_property
    def checkpoint_name(self) -> str:
        """The folder's name changes with the training data, which may be edited without a new version."""
        splits = [self.split(name) for name in self.spec.splits if name != "test"]
        pictures = [one for split in splits for one in split.pictures() if one.path.exists()]
        gold = [[split.digest, *map(split.answer_key, split.ids)] for split in splits]
        name = f"{super().checkpoint_name}.{files.digest([gold, _digest_of(pictures)])[:12]}"
        self._migrate_weights(splits, pictures, name)
        return name

    def _migrate_weights(self, splits: Sequence[Split], pictures: Sequence[Picture], name: str) -> None:
        """Rename a folder of weights that 9ff3187 keyed on the images' sizes, if the images cannot have changed."""
        gold = [[split.digest, *map(split.references, split.listing())] for split in splits]
        by_sizes = files.digest([gold, [one.path.stat().st_size for one in pictures]])[:8]
        earlier = paths.home() / "checkpoints" / f"{super().checkpoint_name}.{by_sizes}"
        if not earlier.is_dir() or earlier.with_name(name).exists():
            return
        trained = min((path.stat().st_mtime for path in earlier.iterdir()), default=0)
        # A compressed file's size follows its content.
        if all(one.path.suffix.lower() in _COMPRESSED and one.path.stat().st_mtime <= trained for one in pictures):
            with suppress(FileNotFoundError):  # another worker was first
                earlier.rename(earlier.with_name(name))
        else:
            console.note(
                f"An earlier release kept weights in {earlier}, with no record of their images. "
                f"If the images of {self.name} are unchanged, rename that folder to {name} to use them."
            )

    def _prepare(self, origin: Path | None, images: bool) -> None:
        """Check the tables and the images. There is nothing to fetch."""
        by_split = {name: set(self.split(name).pictures()) for name in self.spec.splits}
        for name, pictures in by_split.items():
            if name != "test" and (shared := sorted(picture.path for picture in pictures & by_split["test"])):
                count = console.counted(len(shared), "image")
                console.warn(f"The {name} and test splits share {count}, such as {shared[0]}.")
        if images:
            pictures = set().union(*by_split.values())
            self.image_files.require(pictures)
            with console.progress("Checking images", len(pictures)) as advance:
                for picture in sorted(pictures, key=lambda picture: picture.path):
                    picture.open()
                    advance(1)


def _digest_of(pictures: Sequence[Picture]) -> str:
    """One digest of their files. They are read again only when the file system shows a change."""
    found = ((str(one.path), one.path.stat()) for one in pictures)
    state = files.digest([(path, own.st_size, own.st_mtime_ns, own.st_ctime_ns, own.st_ino) for path, own in found])
    return cached_text(
        "images", "sha256", state, lambda: files.digest([files.file_digest(one.path) for one in pictures])
    )


def image_name(cell: str, place: str) -> str:
    """A table's cell as a relative path with forward slashes."""
    image = PurePosixPath(cell.replace("\\", "/"))
    if not image.parts:
        raise InputError(f"{place}: the image is empty. Fill or remove that row.")
    if image.is_absolute() or ".." in image.parts or ":" in image.parts[0]:
        raise InputError(f"{place}: {cell} must be a path below the folder of images, and relative to it.")
    return str(image)
