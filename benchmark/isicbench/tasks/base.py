"""What every task offers: frozen splits, the inputs that a system may see, and controls."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

from isicbench import console, files
from isicbench.data.catalogue import TaskSpec
from isicbench.data.pictures import Picture
from isicbench.errors import InputError, MissingResource, unknown


@dataclass(frozen=True)
class Item:
    """The inputs for one prediction. An input that the system did not declare is None."""

    id: str
    image: Picture | None

    @property
    def batch_key(self) -> str:
        """Items with the same key share work, so the runner hands them over together."""
        return self.id

    def pictures(self) -> Iterable[Picture]:
        return [self.image] if self.image else []

    def to_json(self) -> dict[str, Any]:
        """The id and the declared inputs, with images as paths."""
        return {"id": self.id, **({"image": str(self.image.path)} if self.image else {})}


def pictures_of(items: Iterable[Item]) -> set[Picture]:
    # Items share their pools' pictures, and identity is far cheaper to hash than a path.
    return set({id(picture): picture for item in items for picture in item.pictures()}.values())


class Split(ABC):
    """A frozen split with its gold. Metrics, controls and training get one; prediction never does."""

    def __init__(self, task: "Task[Any]", name: str, units: Mapping[str, Sequence[str]]) -> None:
        self.task = task
        self.name = name
        self.units = units  # a post or an image -> the ids of its items
        self.ids = [item for items in units.values() for item in items]
        self.subsets: Mapping[str, Collection[str]] = {}  # name -> its units

    @cached_property
    def digest(self) -> str:
        return files.digest(self.frozen_content())

    @property
    def signature(self) -> str:
        return f"{self.name},{self.digest[:12]}"

    @abstractmethod
    def listing(self) -> Sequence[str]:
        """The names of all the split's images or posts."""

    def picture_of(self, unit: str) -> Picture:
        return self.task.picture(unit)

    def pictures(self) -> list[Picture]:
        """The images of all that `listing` names."""
        return [self.picture_of(unit) for unit in sorted(self.listing())]

    @abstractmethod
    def answer_key(self, item: str) -> dict[str, Any]:
        """An item's gold, as JSON."""

    @abstractmethod
    def gold(self, item: str) -> dict[str, str]:
        """What a person needs beside the image to judge a prediction, as labelled texts."""

    @abstractmethod
    def frozen_content(self) -> Any:
        """All that the digest covers, as JSON."""

    @abstractmethod
    def items(self, uses: Collection[str]) -> Sequence[Item]:
        """The items for which all the inputs in `uses` exist, holding those inputs only."""

    @abstractmethod
    def export(self) -> Iterable[dict[str, Any]]:
        """Every item's inputs, as JSON. Images are named relative to the task's `image_folder`."""

    def suspicions(self, texts: Mapping[str, str]) -> list[str]:
        """Warnings about texts that look like the wrong column of a file."""
        return []


SplitT = TypeVar("SplitT", bound=Split, covariant=True)


@dataclass(frozen=True)
class Control:
    """A trick or a bound, computed from the gold, that shows what a metric rewards."""

    description: str
    uses: tuple[str, ...]
    predict: Callable[[Any], dict[str, str]]  # takes the task's kind of Split
    without: tuple[str, ...] = ()  # metric families that would mean nothing for it


class Task(ABC, Generic[SplitT]):
    inputs: ClassVar[tuple[str, ...]]  # what `uses` may name
    controls: ClassVar[Mapping[str, Control]]
    built_in: ClassVar[bool] = False  # made from what the package holds, and so always ready

    def __init__(self, spec: TaskSpec) -> None:
        self.spec = spec
        self.name = spec.name
        self.signature = f"{spec.name},v{spec.version}"
        self._splits: dict[str, SplitT] = {}

    def split(self, name: str = "test") -> SplitT:
        """A split, checked against its pins in `tasks.toml`."""
        if name not in self.spec.splits:
            raise unknown(f"split of {self.name}", name, self.spec.splits)
        if name not in self._splits:
            split = self._build(name)
            self._verify(split)
            self._splits[name] = split
        return self._splits[name]

    def units(self, split: str) -> Mapping[str, Sequence[str]]:
        """A split's units with their ids. Unverified, so that trying a file against every split stays cheap."""
        return self._build(split).units

    def known_units(self) -> Collection[str]:
        """The images that a file of per-image captions may hold beyond this task's."""
        return ()

    def canonical_id(self, item: str) -> str:
        """The id that another spelling stands for."""
        return item

    @property
    @abstractmethod
    def folder(self) -> Path:
        """The task's prepared data in the cache."""

    @property
    def image_folder(self) -> Path:
        return self.folder / "images"

    def picture(self, name: str) -> Picture:
        return Picture(self.image_folder / name)

    def control(self, name: str) -> Control:
        if name not in self.spec.controls:
            raise unknown(f"control of {self.name}", name, self.spec.controls)
        return self.controls[name]

    def given(self, uses: Sequence[str]) -> list[str]:
        """The inputs that a system which asks for `uses` gets on this task."""
        for name in uses:
            if name not in self.inputs:
                raise unknown(f"input of {self.name}", name, self.inputs)
        return list(uses)

    def track(self, uses: Collection[str] | None) -> str:
        """The group of entries that one with these inputs may be ranked with."""
        return "all"

    def objection(self, uses: Collection[str]) -> str | None:
        """Why an entry with these inputs is listed but not ranked, if so."""
        return None

    def require_pictures(self, pictures: Iterable[Picture], *, download: bool = True) -> None:
        """Make sure that these images are there, before any work starts."""
        paths = sorted({picture.path for picture in pictures})
        if not all(path.exists() for path in paths):
            self._supply_pictures(download)
        if missing := [path for path in paths if not path.exists()]:
            raise MissingResource(
                f"{len(missing):,} of the {len(paths):,} images needed for {self.name} are missing, such as "
                f"{missing[0]}. Run `isicbench data prepare {self.name}`, with `--from DIR` if you have them."
            )

    def missing_pictures(self) -> list[Path]:
        """The task's images that are not in the cache."""
        pictures = (picture for name in self.spec.splits for picture in self._build(name).pictures())
        return [picture.path for picture in pictures if not picture.path.exists()]

    def can_run(self) -> bool:
        """Whether the labels and all the images are there."""
        return self.built_in or (self.can_score() and not self.missing_pictures())

    def can_score(self) -> bool:
        """Whether the labels are there, without any download."""
        return self.built_in

    def configure(self, settings: Mapping[str, Any]) -> None:
        """Take settings for the next `prepare`."""
        if settings:
            raise InputError(f"The splits of {self.name} are frozen, so preparing it takes no settings.")

    def prepare(self, origin: Path | None = None, *, images: bool = True) -> None:
        """Fill the cache from the folder `origin`, the mirror or upstream, and verify the splits."""
        pictures = [picture for name in self.spec.splits for picture in self.split(name).pictures()]
        if images:
            if self.built_in:  # drawn again, which mends a damaged one
                self._supply_pictures(download=False)
            self.require_pictures(pictures)

    @abstractmethod
    def _build(self, name: str) -> SplitT: ...

    def _supply_pictures(self, download: bool) -> None:
        """Draw or fetch the images, for a task that does so on first use."""

    def _verify(self, split: Split, *, official: bool = False) -> None:
        pins = self.spec.splits[split.name]
        advice = f"Prepare it again from an unchanged copy: `isicbench data prepare {self.name} --from DIR`."
        if pins.listing and files.digest(sorted(split.listing())) != pins.listing:
            raise InputError(
                f"The {split.name} split of {self.name} does not list the {pins.size:,} entries that are "
                f"pinned in tasks.toml (it lists {len(split.listing()):,}). {advice}"
            )
        if pins.digest and split.digest != pins.digest:
            mismatch = (
                f"The {split.name} split of {self.name} has digest {split.digest[:12]}, "
                f"not the pinned {pins.digest[:12]}"
            )
            if not official:
                raise InputError(f"{mismatch}: its items or gold differ. {advice}")
            console.warn(f"{mismatch}, though it comes from the official archive. Scores are signed with it.")
