"""What a task's class implements: its frozen splits with their gold, and its description."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple

from typing_extensions import TypeVar

from isicbench.data.catalogue import TaskSpec
from isicbench.data.pictures import Picture
from isicbench.errors import InputError, MissingResource, unknown
from isicbench.support import console, files, notebooks, paths
from isicbench.tasks.corpus import Corpus
from isicbench.tasks.display import SHOWN, facts_html, pictures_html
from isicbench.tasks.images import ImageFolder
from isicbench.tasks.item import Item, Setting, unit_of
from isicbench.tasks.ranking import RankingPolicy
from isicbench.tasks.sampling import shuffled
from isicbench.user_code import signing

T = TypeVar("T")


class Split(Corpus, ABC):
    """A frozen split with its gold. Metrics, controls and training get one; prediction never does."""

    seals_each_item: ClassVar[bool] = False  # whether an image that is no target gets a new sealed name in every item

    def __init__(self, task: "Task", name: str, units: Mapping[str, Sequence[str]]) -> None:
        super().__init__(units, task.name)
        self.task, self.name = task, name
        self.subsets: Mapping[str, Collection[str]] = {}  # name -> its units, or its items

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<Split {self.task.name} {self.name}: {console.counted(len(self), 'item')}>"

    def _repr_html_(self) -> str:
        items = [self.units[unit][0] for unit in islice(self.sample_order(0), SHOWN)]
        pictures = [self.picture_of(self.unit_of(item)) for item in items]
        with suppress(MissingResource):  # scoring needs no images
            self.task.image_files.require(pictures, download=False)
        rows = [
            {"id": item, "image": pictures_html([picture], item)}
            | ({"question": setting.question} if (setting := self.setting(item, "")) else {})
            | self.gold(item)
            for item, picture in zip(items, pictures, strict=True)
        ]
        title = f"{self.task.name} {self.name}: {len(rows)} of {console.counted(len(self), 'item')}, with their gold"
        return notebooks.block(
            [notebooks.table(title, list(rows[0]) if rows else (), [[*row.values()] for row in rows])]
        )

    @cached_property
    def digest(self) -> str:
        return files.digest(self.frozen_content())

    @property
    def signature(self) -> str:
        return f"{self.name},{self.digest[:12]}"

    def picture_of(self, unit: str) -> Picture:
        return self.task.picture(unit)

    def pictures(self) -> list[Picture]:
        return [self.picture_of(unit) for unit in sorted(self.listing())]

    def unit_of(self, item: str) -> str:
        return self.task.unit_of(item)

    def is_in(self, subset: str, item: str) -> bool:
        return item in self.subsets[subset] or self.unit_of(item) in self.subsets[subset]

    @abstractmethod
    def answer_key(self, item: str) -> dict[str, Any]:
        """An item's gold, as JSON."""

    def gold(self, item: str) -> dict[str, str]:
        """The gold for display: what a person needs beside the image to judge a prediction."""
        return {name: str(value) for name, value in self.answer_key(item).items()}

    def setting(self, item: str, track: str) -> Setting | None:
        """Return what an item asks, for display, or None if all items ask the same."""
        return None

    def item_record(self, item: str, text: str) -> dict[str, Any]:
        unit = self.unit_of(item)
        subsets = {"subsets": [name for name in self.subsets if self.is_in(name, item)]} if self.subsets else {}
        image = os.path.relpath(self.picture_of(unit).path, self.task.image_files.path)
        source = {} if self.source(item) is None else {"caption": self.source(item)}
        return {"image": image, **source, **subsets, **super().item_record(item, text)}

    def model_answer(self, item: str) -> str | None:
        """A right answer, to show a prompted model as an example."""
        return next(iter(self.references(item)), None)

    def sample_order(self, seed: int) -> Iterable[str]:
        """All the units, so that the first few are a fair sample."""
        return shuffled(self.units, f"sample/{seed}")

    def lack_of_variety(self, units: Collection[str]) -> str | None:
        """Describe how these units are less varied than the split, as in "2 of 50 species". None if they are not."""
        return None

    @abstractmethod
    def frozen_content(self) -> Any:
        """All that the digest covers, as JSON."""

    @abstractmethod
    def items(self, uses: Collection[str]) -> Sequence[Item]:
        """The items for which all the inputs in `uses` exist, holding those inputs only."""

    @abstractmethod
    def export(self) -> Iterable[dict[str, Any]]:
        """Every item's inputs, as JSON. Images are named relative to the task's folder of images."""

    def suspicions(self, texts: Mapping[str, str]) -> list[str]:
        """Warnings about texts that look like the wrong column of a file."""
        return []


SplitT = TypeVar("SplitT", bound=Split, covariant=True, default=Any)


@dataclass(frozen=True)
class Control:
    """A trivial baseline or an upper bound, which shows what a metric rewards. It may read the gold."""

    description: str
    uses: tuple[str, ...]
    predict: Callable[[Any], dict[str, str]]  # takes the task's kind of Split
    without: tuple[str, ...] = ()  # metric families that would mean nothing for it; see `Metric.is_among`
    runs_a_system: bool = False  # then it needs the images and a model, and only `check --full` recomputes it


@dataclass(frozen=True)
class TaskFacts:
    """What a system may know of its task, say to choose the size of its model."""

    kind: str
    train_size: int  # images or posts
    image_side: int | None = None  # in pixels, where all images have one size


class Paper(NamedTuple):
    authors: str
    year: int
    title: str
    url: str


class TaskDescription:
    """What the site says of a task."""

    purpose: ClassVar[str] = ""  # what a system must do, in a sentence
    terms: ClassVar[str] = ""  # a few sentences for its pages, which define the words that they use
    about_inputs: ClassVar[Mapping[str, str]] = {}  # what each input holds
    usual_inputs: ClassVar[tuple[str, ...]] = ()  # what a prompted model gets, in the site's steps for submitting
    paper: ClassVar[Paper | None] = None  # the one that introduced its kind
    introduction: ClassVar[Path | None] = None  # a template that introduces its kind on the site's front page


class Task(TaskDescription, ABC, Generic[SplitT]):
    """A task's data. Its prose is a `TaskDescription`, and `policy` says which entries are ranked."""

    kind: ClassVar[str] = "other"
    inputs: ClassVar[tuple[str, ...]]  # what `uses` may name
    text_inputs: ClassVar[tuple[str, ...]] = ()  # those of them that need no image
    prompted_instead: ClassVar[Mapping[str, str]] = {}  # an input -> the one that a prompted model gets in its place
    controls: ClassVar[Mapping[str, Control]] = {}
    policy: RankingPolicy = RankingPolicy()
    data_folder: ClassVar[str] = "other"  # in the cache; it may hold {version}
    labels_file: ClassVar[str] = "labels.json"  # what `prepare` writes there
    built_in: bool = False  # made from what the package holds, and so always ready

    def __init__(self, spec: TaskSpec) -> None:
        self.spec = spec
        self.name = spec.name
        self.signature = ",".join([spec.name, f"v{spec.version}", *signing.signature(type(self))])
        self.source: Task = self  # the task that has the images and labels; for puzzles, another one
        self._cache: dict[str, Any] = {}  # all that was read from the prepared data

    def __repr__(self) -> str:
        return f"<Task {self.name}: {console.shorten(self.spec.title, 60)!r}; {', '.join(self.spec.splits)}>"

    def _repr_html_(self) -> str:
        """It downloads nothing, and has pictures only where they are at hand."""
        spec, pictures = self.spec, self.split("test").pictures()[:SHOWN] if self.can_score() else []
        with suppress(MissingResource):
            self.image_files.require(pictures, download=False)
        rows = {
            "purpose": self.purpose,
            "splits": ", ".join(spec.splits),
            "inputs": ", ".join(self.inputs),
            "ranked by": ", ".join(dict.fromkeys(spec.ranking.values())),
            "metrics": ", ".join(spec.metrics),
            "images": pictures_html([one for one in pictures if one.path.exists()], "An image of the task"),
        }
        return facts_html(f"{self.name}: {spec.title}", rows.items())

    @classmethod
    def defaults(cls, spec: TaskSpec) -> dict[str, Any]:
        """Return the `metrics`, `controls` and `ranking` for a task.toml that leaves them out."""
        return {"metrics": ["diversity"], "controls": list(cls.controls), "ranking": ""}

    @property
    def facts(self) -> TaskFacts:
        return TaskFacts(self.kind, self.spec.splits["train"].size if "train" in self.spec.splits else 0)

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

    def unit_of(self, item: str) -> str:
        """Return the item's image or post id. This reads no data, so that a board can rank stored results."""
        return unit_of(item)

    def recognises(self, ids: Iterable[str]) -> bool:
        """Whether a file with these ids may be for this task."""
        return bool(self.spec.id_pattern) and any(map(re.compile(self.spec.id_pattern).match, ids))

    def units(self, split: str) -> Mapping[str, Sequence[str]]:
        """Return a split's item ids by unit. The pins are not checked, so trying a file on every split is cheap."""
        return self._cached(f"units {split}", lambda: self._build(split).units)

    def known_units(self) -> Collection[str]:
        """Return all the data set's images. A file of per-image captions may hold those that the task lacks."""
        return ()

    def canonical_id(self, item: str) -> str:
        """Return the usual spelling of an id."""
        return item

    @cached_property
    def folder(self) -> Path:
        return paths.home() / "data" / self.data_folder.format(version=self.spec.version)

    @cached_property
    def image_files(self) -> ImageFolder:
        advice = f"Run `isicbench data prepare {self.name}`, with `--from DIR` if you have them."
        return ImageFolder(self.folder / "images", self.name, advice, self._supply_pictures)

    def picture(self, name: str) -> Picture:
        return Picture(self.image_files.path / name)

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
        """Return the track of an entry with these inputs. Entries are ranked within a track."""
        return "all"

    def missing_pictures(self) -> list[Path]:
        """The task's images that are not in the cache."""
        pictures = (picture for name in self.spec.splits for picture in self.source._build(name).pictures())
        return [picture.path for picture in pictures if not picture.path.exists()]

    def can_run(self) -> bool:
        """Whether the labels and all the images are there."""
        return self.built_in or (self.can_score() and not self.missing_pictures())

    def is_ready(self, with_images: bool) -> bool:
        return self.can_run() if with_images else self.can_score()

    def can_score(self) -> bool:
        """Whether the labels are there, without any download."""
        return self.built_in or (self.folder / self.labels_file).exists()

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
            self.image_files.require(pictures)

    @abstractmethod
    def _build(self, name: str) -> SplitT: ...

    def _supply_pictures(self, download: bool) -> None:
        """Draw or fetch the images, for a task that does so on first use."""

    def _verify(self, split: Split, *, official: bool = False) -> None:
        pins = self.spec.splits[split.name]
        advice = f"Prepare it again from an unchanged copy: `isicbench data prepare {self.source.name} --from DIR`."
        if self.spec.folder:
            advice = "Restore its tables. If the change is meant, raise `version` in its task.toml, and pin it again."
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
