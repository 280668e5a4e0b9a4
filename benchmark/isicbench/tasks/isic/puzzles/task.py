"""Puzzles on the images and labels of another ISIC task, their source."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import Field

from isicbench import console, files, own_code
from isicbench.cache import Array, ArrayCache
from isicbench.data import store
from isicbench.data.catalogue import TaskSpec
from isicbench.data.pictures import Picture
from isicbench.errors import InputError
from isicbench.settings import parse_settings
from isicbench.tasks import named_task
from isicbench.tasks.base import Defaults, TaskFacts
from isicbench.tasks.drawing import shuffled
from isicbench.tasks.isic.language import Language
from isicbench.tasks.isic.puzzles import builder
from isicbench.tasks.isic.puzzles.builder import Puzzle
from isicbench.tasks.isic.puzzles.controls import CONTROLS
from isicbench.tasks.isic.puzzles.evidence import Evidence, Property, from_labels
from isicbench.tasks.isic.puzzles.split import PuzzleSplit
from isicbench.tasks.isic.questions import Question
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.task import IsicTask

_ABOUT_DIFFICULTY = {
    "easy": "The puzzles in which no other property comes near the answer.",
    "hard": "The puzzles in which another property sets most of the images apart too.",
}
_PARTITIONS = {"value-partition", "mention-partition"}
_MOST_IMAGES = 20_000  # of a larger split, a sample serves


@dataclass(frozen=True)
class Preparation:
    train_puzzles: Annotated[int, Field(ge=2, le=100_000)]


class PuzzleTask(IsicTask):
    """Its `options` hold `side`, the images on either side, and `puzzles`, how many to build for each split."""

    tracks: ClassVar = {"all": ""}
    partitions = ("value",)
    controls = CONTROLS
    purpose = "Issue-sensitive image captioning: find what sets a group of images apart, and say it of one of them."
    terms = (
        "A puzzle has a target image, a few more images in its group, the cell, and a few distractors. Exactly one "
        "visible property sets the cell apart, and the caption should state it. Each target has two puzzles, a pair."
    )
    about_inputs: ClassVar = {**IsicTask.about_inputs, "value-partition": "the cell and the distractors"}
    usual_inputs = ("image", "value-partition")
    prompted_instead: ClassVar = {"issue-name": "value-partition"}  # here the partition poses the issue
    twins: ClassVar[Mapping[Property, Property]] = {}  # a property -> one that no image could tell it from

    def __init__(self, spec: TaskSpec, source: IsicTask | None = None) -> None:
        super().__init__(replace(spec, about_subsets=spec.about_subsets | _ABOUT_DIFFICULTY))
        self._source = source or cast(IsicTask, named_task(spec.options["source"]))
        self.signature = ",".join([self.signature, *own_code.signature(type(self._source))])
        self.built_in, self.groups_name = self._source.built_in, self._source.groups_name

    @classmethod
    def defaults(cls, spec: TaskSpec) -> Defaults:
        controls = [name for name, control in CONTROLS.items() if not control.runs_a_system]
        return Defaults(["puzzles", "alignment"], controls, "solved")

    @property
    def source(self) -> IsicTask:
        return self._source

    @property
    def asked_issues(self) -> Sequence[str]:
        return list(self.values)

    def kind_of(self, issue: str) -> str:
        """The subset that an issue's puzzles belong to, if `about_subsets` names it."""
        return issue if self.built_in else ""

    def track(self, uses: Collection[str] | None) -> str:
        return "all"

    def objection(self, uses: Collection[str], pool_limit: int | None = None) -> str | None:
        side = self.spec.options["side"]
        if pool_limit is not None and pool_limit < side and not _PARTITIONS.isdisjoint(uses):
            return f"it saw {pool_limit} of the {side} images on a side, so its puzzles may have had other answers too"
        return "it was told the issue, which a puzzle asks it to find" if "issue-name" in uses else None

    @property
    def tracks_with_cells(self) -> Sequence[str]:
        return list(self.tracks)

    @cached_property
    def checkpoint_name(self) -> str:
        trained_on = [self.source.checkpoint_name, self.spec.options["side"], self._count("train")]
        return f"{super().checkpoint_name}.{files.digest(trained_on)[:12]}"

    def with_settings(self, settings: Mapping[str, Any]) -> "PuzzleTask":
        if not settings:
            return self
        if self.spec.folder:
            raise InputError(f"Leave out --set. The numbers of puzzles go under [puzzles] in {self.name}'s task.toml.")
        wanted = parse_settings(Preparation, settings).train_puzzles
        return type(self)(replace(self.spec, options={**self.spec.options, "train_puzzles": wanted}))

    def _prepare(self, origin: Path | None, images: bool) -> None:
        self.source.prepare(origin, images=images)
        if wanted := self.spec.options.get("train_puzzles"):
            store.save(self._settings_path, {"train_puzzles": wanted})
        for name in self.spec.splits:
            if (built := len(self.split(name).ids)) + 1 < self._count(name) and not self.spec.splits[name].digest:
                console.note(f"The labels of {name} allow {built:,} of the {self._count(name):,} puzzles asked for.")

    def _count(self, split: str) -> int:
        if split == "train" and not self.spec.folder and self._settings_path.exists():
            return int(store.load(self._settings_path, self.name)["train_puzzles"])
        return int(self.spec.options["puzzles"][split])

    @property
    def _settings_path(self) -> Path:
        return self.folder / f"{self.name}.json"

    def _build(self, name: str) -> IsicSplit:
        labelled = self.source.split(name)
        puzzles = self._cached(f"puzzles {name}", lambda: self._puzzles(labelled))
        if not puzzles and name == "test":
            side = self.spec.options["side"]
            raise InputError(
                f"No puzzle can be built from the test split of {self.name}. A target needs two issues, each with a "
                f"value that {side} images have and {side} lack, and that no other value goes along with. Add "
                "images, or lower `side` under [puzzles] in task.toml."
            )
        return PuzzleSplit(self, name, puzzles, labelled.labels)

    def _puzzles(self, labelled: IsicSplit) -> list[Puzzle]:
        """They take seconds to build, so they are cached."""
        asked = self._count(labelled.name), self.spec.options["side"], labelled.name
        key = files.digest([asked, labelled.labels, self.language.claims_signature, self.has_captions()])

        def compute(_: list[str]) -> Iterator[dict[str, Array]]:
            yield {key: np.array(json.dumps([astuple(one) for one in self.build_puzzles(labelled)]).encode())}

        (stored,) = ArrayCache("puzzles", f"{self.signature},{builder.VERSION}").get_or_compute([key], compute)
        rows = json.loads(stored.item())
        return [Puzzle(issue, value, lead, tuple(cell), tuple(others)) for issue, value, lead, cell, others in rows]

    def build_puzzles(self, labelled: IsicSplit) -> list[Puzzle]:
        evidence = self._evidence(labelled)
        answers = [(issue, value) for issue, value in evidence.properties if self._may_be_asked(issue, value)]
        count, side = self._count(labelled.name), self.spec.options["side"]
        return builder.build_puzzles(evidence, answers, count, side, labelled.name)

    def _evidence(self, labelled: IsicSplit) -> Evidence:
        sample = shuffled(labelled.labels, "puzzles", _MOST_IMAGES)
        return from_labels({image: labelled.labels[image] for image in sample})

    def _may_be_asked(self, issue: str, value: str) -> bool:
        """An answer that the caption reader cannot tell from others could never be given."""
        return self.language.claims(self.describe({issue: [value]})) == {issue: {value}}

    # All else is the source's.

    @property
    def values(self) -> Mapping[str, Sequence[str]]:
        return self.source.values

    @property
    def language(self) -> Language:
        return self.source.language

    @property
    def facts(self) -> TaskFacts:
        return self.source.facts

    @property
    def folder(self) -> Path:
        return self.source.folder

    @property
    def image_folder(self) -> Path:
        return self.source.image_folder

    def question(self, issue: str) -> Question:
        return self.source.question(issue)

    def issue_title(self, issue: str) -> str:
        return self.source.issue_title(issue)

    def value_title(self, issue: str, value: str) -> str:
        return self.source.value_title(issue, value)

    def names_part(self, caption: str) -> bool:
        return self.source.names_part(caption)

    def captions(self) -> Mapping[str, Sequence[str]]:
        return self.source.captions()

    def has_captions(self) -> bool:
        return self.source.has_captions()

    def training_captions(self, image: str, count: int) -> list[list[str]]:
        return self.source.training_captions(image, count)

    def known_units(self) -> Collection[str]:
        return self.source.known_units()

    def canonical_id(self, item: str) -> str:
        return self.source.canonical_id(item)

    def recognises(self, ids: Iterable[str]) -> bool:
        return self.source.recognises(ids) if self.spec.folder else super().recognises(ids)

    def can_score(self) -> bool:
        return self.source.can_score()

    def can_run(self) -> bool:
        return self.source.can_run()

    def missing_pictures(self) -> list[Path]:
        return self.source.missing_pictures()

    def require_pictures(self, pictures: Iterable[Picture], *, download: bool = True) -> None:
        self.source.require_pictures(pictures, download=download)

    @property
    def advice_on_pins(self) -> str:
        return self.source.advice_on_pins
