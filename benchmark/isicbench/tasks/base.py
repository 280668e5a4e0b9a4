"""What every task offers: frozen splits, the inputs that a system may see, and controls."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from isicbench import console, files, own_code
from isicbench.data.catalogue import TaskSpec
from isicbench.data.pictures import Picture
from isicbench.errors import InputError, MissingResource, unknown
from isicbench.tasks.drawing import shuffled

DESCRIBE = "Describe the image in one short sentence."

T = TypeVar("T")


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

    def default_prompt(self) -> str:
        """A template for a prompted model."""
        return DESCRIBE

    def comparison_prompt(self) -> str:
        """The template for a model that is shown the item's `groups` too."""
        return self.default_prompt()

    def prompt_fields(self) -> dict[str, str | None]:
        """What a template may name. None where the task, or the system's `uses`, does not give it."""
        return dict.fromkeys(("caption", "question", "part", "aspect"))

    def groups(self) -> tuple[Sequence[Picture], Sequence[Picture]] | None:
        """The other images of the item's own group, and those of the group that it is compared with."""
        return None


def unit_of(item: str) -> str:
    """The image or post behind an id. The items of a unit that has several are `<unit>#<anything>`."""
    return item.rpartition("#")[0] or item


def pictures_of(items: Iterable[Item]) -> set[Picture]:
    # Items share their pools' pictures, and identity is far cheaper to hash than a path.
    return set({id(picture): picture for item in items for picture in item.pictures()}.values())


@dataclass(frozen=True)
class Setting:
    """What an item asks, for a person who reads its predictions."""

    question: str
    grouping: str = ""  # a sentence on what its cell is
    cell: Sequence[Picture] = ()  # it may hold the target
    distractors: Sequence[Picture] = ()


class Split(ABC):
    """A frozen split with its gold. Metrics, controls and training get one; prediction never does."""

    references_in_digest: ClassVar[bool] = True  # where they are optional, metrics sign them instead
    seals_each_item: ClassVar[bool] = False  # whether an image that is no target gets a new sealed name in every item

    def __init__(self, task: "Task[Any]", name: str, units: Mapping[str, Sequence[str]]) -> None:
        self.task = task
        self.name = name
        self.units = units  # a post or an image -> the ids of its items
        self.ids = [item for items in units.values() for item in items]
        self.subsets: Mapping[str, Collection[str]] = {}  # name -> its units, or its items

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

    def unit_of(self, item: str) -> str:
        return self.task.unit_of(item)

    def is_in(self, subset: str, item: str) -> bool:
        return item in self.subsets[subset] or self.unit_of(item) in self.subsets[subset]

    def references(self, item: str) -> Sequence[str]:
        """The human texts that a prediction is compared with, for an item or its unit. Empty if there are none."""
        return ()

    def source(self, item: str) -> str | None:
        """The text that a prediction is about, such as a sarcastic caption."""
        return None

    @abstractmethod
    def answer_key(self, item: str) -> dict[str, Any]:
        """An item's gold, as JSON."""

    def gold(self, item: str) -> dict[str, str]:
        """The gold for display: what a person needs beside the image to judge a prediction."""
        return {name: str(value) for name, value in self.answer_key(item).items()}

    def setting(self, item: str, track: str) -> Setting | None:
        """None where all items ask the same."""
        return None

    def item_record(self, item: str, text: str) -> dict[str, Any]:
        """An item's inputs and gold beside a prediction, as JSON."""
        unit = self.unit_of(item)
        subsets = {"subsets": [name for name in self.subsets if self.is_in(name, item)]} if self.subsets else {}
        image = os.path.relpath(self.picture_of(unit).path, self.task.image_folder)
        source = {} if self.source(item) is None else {"caption": self.source(item)}
        return {"image": image, **source, **subsets, "references": list(self.references(item)), "prediction": text}

    def model_answer(self, item: str) -> str | None:
        """A right answer, to show a prompted model as an example."""
        return next(iter(self.references(item)), None)

    def sample_order(self, seed: int) -> Iterable[str]:
        """All the units, so that the first few are a fair sample."""
        return shuffled(self.units, f"sample/{seed}")

    def narrowness(self, units: Collection[str]) -> str | None:
        """What some of the units lack of the whole split's variety, if anything."""
        return None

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
    """A trivial baseline or an upper bound, which shows what a metric rewards. It may read the gold."""

    description: str
    uses: tuple[str, ...]
    predict: Callable[[Any], dict[str, str]]  # takes the task's kind of Split
    without: tuple[str, ...] = ()  # metric families that would mean nothing for it; see `Metric.is_among`
    runs_a_system: bool = False  # then it needs the images and a model, and only `check --full` recomputes it


class Defaults(NamedTuple):
    """For the keys that a task.toml leaves out."""

    metrics: Sequence[str]
    controls: Sequence[str]
    ranking: str  # empty for a task that is not ranked


class Paper(NamedTuple):
    authors: str
    year: int
    title: str
    url: str


@dataclass(frozen=True)
class TaskFacts:
    """What a system may know of its task, say to choose the size of its model."""

    kind: str
    train_size: int  # images or posts
    image_side: int | None = None  # in pixels, where all images have one size


class Task(ABC, Generic[SplitT]):
    kind: ClassVar[str] = "other"
    inputs: ClassVar[tuple[str, ...]]  # what `uses` may name
    text_inputs: ClassVar[tuple[str, ...]] = ()  # those of them that need no image
    tracks: ClassVar[Mapping[str, str]] = {"all": ""}  # each with its description
    unranked_tracks: ClassVar[Mapping[str, str]] = {}  # each with the reason
    controls: ClassVar[Mapping[str, Control]] = {}
    built_in: bool = False  # made from what the package holds, and so always ready
    introduction: ClassVar[Path | None] = None  # a template that introduces its kind on the site's front page
    paper: ClassVar[Paper | None] = None  # the one that introduced its kind
    purpose: ClassVar[str] = ""  # what a system must do, in a sentence
    terms: ClassVar[str] = ""  # a few sentences for its pages, which define the words that they use
    about_inputs: ClassVar[Mapping[str, str]] = {}
    usual_inputs: ClassVar[tuple[str, ...]] = ()  # what a prompted model gets, in the site's steps for submitting
    prompted_instead: ClassVar[Mapping[str, str]] = {}  # an input -> the one that a prompted model gets in its place

    def __init__(self, spec: TaskSpec) -> None:
        self.spec = spec
        self.name = spec.name
        self.signature = ",".join([spec.name, f"v{spec.version}", *own_code.signature(type(self))])
        self._cache: dict[str, Any] = {}  # all that was read from the prepared data

    @classmethod
    def defaults(cls, spec: TaskSpec) -> Defaults:
        return Defaults(["diversity"], list(cls.controls), "")

    @property
    def facts(self) -> TaskFacts:
        return TaskFacts(self.kind, self.spec.splits["train"].size if "train" in self.spec.splits else 0)

    @property
    def source(self) -> "Task[Any]":
        """The task whose images and labels this one is made from. For most, that is the task itself."""
        return self

    @property
    def checkpoint_name(self) -> str:
        """The cache's folder for the weights that are trained on it."""
        return f"{self.name}.v{self.spec.version}"

    def split(self, name: str = "test") -> SplitT:
        """A split, checked against its pins."""
        if name not in self.spec.splits:
            raise unknown(f"split of {self.name}", name, self.spec.splits)

        def verified() -> SplitT:
            self._verify(split := self._build(name))
            return split

        return self._cached(f"split {name}", verified)

    @property
    def tracks_with_cells(self) -> Sequence[str]:
        """Those on which `Split.setting` has pictures, for the site's gallery."""
        return ()

    def edition(self, digest: str) -> str:
        """Results are compared within one edition. Only a task that is made from any files given has several."""
        return ""

    def unit_of(self, item: str) -> str:
        """It needs no data, so that a board can rank stored results."""
        return unit_of(item)

    def recognises(self, ids: Iterable[str]) -> bool:
        """Whether a file with these ids may be for this task."""
        return bool(self.spec.id_pattern) and any(map(re.compile(self.spec.id_pattern).match, ids))

    def statistics(self) -> dict[str, dict[str, float]]:
        """Figures that describe the data, by split and by name."""
        return {name: {"items": len(self.split(name).ids)} for name in self.spec.splits}

    def own_item(self, target: Path, cell: Path, others: Path, uses: Collection[str]) -> Item:
        """An item of a user's own pictures, for `isicbench caption`."""
        raise InputError(f"This system is for {self.name}, which has no partitions. Try --system vlm_s1_c_h.")

    def own_post(self, image: Path, caption: str, uses: Collection[str]) -> Item:
        """An item of a user's own post, for `isicbench sarcasm`."""
        raise InputError(f"This system is for {self.name}, which has no posts. Try --system bart_context.")

    def units(self, split: str) -> Mapping[str, Sequence[str]]:
        """A split's units with their ids. Unverified, so that trying a file against every split stays cheap."""
        return self._cached(f"units {split}", lambda: self._build(split).units)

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

    def needs_images(self, uses: Collection[str]) -> bool:
        return any(name in self.inputs and name not in self.text_inputs for name in uses)

    def track(self, uses: Collection[str] | None) -> str:
        """The group of entries that one with these inputs may be ranked with."""
        return "all"

    def objection(self, uses: Collection[str], pool_limit: int | None = None) -> str | None:
        """Why an entry is listed but not ranked, if so. It saw at most `pool_limit` images on a side of a pool."""
        return None

    def require_pictures(self, pictures: Iterable[Picture], *, download: bool = True) -> None:
        """Make sure that these images are there, before any work starts."""
        paths = sorted({picture.path for picture in pictures})
        if not all(path.exists() for path in paths):
            self._supply_pictures(download)
        if missing := [path for path in paths if not path.exists()]:
            raise MissingResource(
                f"{len(missing):,} of the {len(paths):,} images needed for {self.name} are missing, such as "
                f"{missing[0]}. {self.advice_on_images}"
            )

    @property
    def advice_on_images(self) -> str:
        return f"Run `isicbench data prepare {self.name}`, with `--from DIR` if you have them."

    @property
    def advice_on_pins(self) -> str:
        return f"Prepare it again from an unchanged copy: `isicbench data prepare {self.name} --from DIR`."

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

    def with_settings(self, settings: Mapping[str, Any]) -> "Task[SplitT]":
        """The same task, whose `prepare` uses these settings."""
        if settings:
            raise InputError(f"Preparing {self.name} takes no settings. Leave out --set.")
        return self

    def prepare(self, origin: Path | None = None, *, images: bool = True) -> None:
        """Fill the cache from the folder `origin`, the mirror or upstream, and verify the splits."""
        try:
            self._prepare(origin, images)
        finally:
            self._cache.clear()

    def _cached(self, key: str, read: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = read()
        value: T = self._cache[key]
        return value

    def _prepare(self, origin: Path | None, images: bool) -> None:
        pictures = [picture for name in self.spec.splits for picture in self.split(name).pictures()]
        if images:
            if self.built_in:  # drawing them again replaces any that is damaged
                self._supply_pictures(download=False)
            self.require_pictures(pictures)

    @abstractmethod
    def _build(self, name: str) -> SplitT: ...

    def _supply_pictures(self, download: bool) -> None:
        """Draw or fetch the images, for a task that does so on first use."""

    def _verify(self, split: Split, *, official: bool = False) -> None:
        pins, advice = self.spec.splits[split.name], self.advice_on_pins
        if pins.listing and files.digest(sorted(split.listing())) != pins.listing:
            raise InputError(
                f"The {split.name} split of {self.name} does not list the {pins.size:,} entries that are "
                f"pinned (it lists {len(split.listing()):,}). {advice}"
            )
        if pins.digest and split.digest != pins.digest:
            mismatch = (
                f"The {split.name} split of {self.name} has digest {split.digest[:12]}, "
                f"not the pinned {pins.digest[:12]}"
            )
            if not official:
                raise InputError(f"{mismatch}: its items or gold differ. {advice}")
            console.warn(f"{mismatch}, though it comes from the official archive. Scores are signed with it.")
