"""The folder of a task's images."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from isicbench.data.pictures import Picture
from isicbench.errors import MissingResource


@dataclass(frozen=True)
class ImageFolder:
    path: Path
    task: str
    advice: str  # the next step when an image is missing
    supply: Callable[[bool], None]  # draws the images or, if given True, downloads them

    def require(self, pictures: Iterable[Picture], *, download: bool = True) -> None:
        """Make sure that these images are there, before any work starts."""
        paths = sorted({picture.path for picture in pictures})
        if not all(path.exists() for path in paths):
            self.supply(download)
        if missing := [path for path in paths if not path.exists()]:
            raise MissingResource(
                f"{len(missing):,} of the {len(paths):,} images needed for {self.task} are missing, such as "
                f"{missing[0]}. {self.advice}"
            )
