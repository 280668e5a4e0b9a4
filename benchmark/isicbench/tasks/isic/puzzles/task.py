"""Puzzles on the images and labels of another ISIC task, their source."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field

from isicbench.data import prepared
from isicbench.data.catalogue import TaskSpec
from isicbench.errors import InputError
from isicbench.support import console, files
from isicbench.support.cache import cached_text
from isicbench.support.settings import parse_settings
from isicbench.tasks.base import TaskFacts
from isicbench.tasks.isic.language import Language, Question
from isicbench.tasks.isic.puzzles import builder
from isicbench.tasks.isic.puzzles.builder import Puzzle
from isicbench.tasks.isic.puzzles.controls import CONTROLS
from isicbench.tasks.isic.puzzles.evidence import Evidence, Property, from_labels
from isicbench.tasks.isic.puzzles.split import PuzzleSplit
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.task import IsicTask
from isicbench.tasks.ranking import RankingPolicy
from isicbench.tasks.sampling import shuffled
from isicbench.user_code import signing

_ABOUT_DIFFICULTY = {
    "easy": "The puzzles in which no other property comes near the answer.",
    "hard": "The puzzles in which another property sets most of the images apart too.",
}
_PARTITIONS = {"value-partition", "mention-partition"}
_MOST_IMAGES = 20_000  # of a larger split, a sample serves


@dataclass(frozen=True)
class Preparation:
    train_puzzles: Annotated[int, Field(ge=2, le=100_000)]


@dataclass(frozen=True)
class PuzzleRanking(RankingPolicy):
    side: int = 0  # the images on either side of a puzzle

    def unranked_because(self, track: str, uses: Collection[str], pool_limit: int | None) -> str | None:
        if pool_limit is not None and pool_limit < (side := self.side) and not _PARTITIONS.isdisjoint(uses):
            return f"it saw {pool_limit} of the {side} images on a side, so its puzzles may have had other answers too"
        return "it was told the issue, which a puzzle asks it to find" if "issue-name" in uses else None


class PuzzleTask(IsicTask):
    """Its `options` hold `side`, the images on either side, and `puzzles`, how many to build for each split."""

    source: IsicTask
    policy = RankingPolicy()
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

    def __init__(self, spec: TaskSpec, source: IsicTask) -> None:
        super().__init__(replace(spec, about_subsets=spec.about_subsets | _ABOUT_DIFFICULTY))
        self.signature = ",".join([self.signature, *signing.signature(type(source))])
        self.source, self.built_in, self.groups_name = source, source.built_in, source.groups_name
        self.folder, self.image_files = source.folder, source.image_files
        self.policy = PuzzleRanking(tracks_with_cells=("all",), side=spec.options["side"])

    @classmethod
    def defaults(cls, spec: TaskSpec) -> dict[str, Any]:
        controls = [name for name, control in CONTROLS.items() if not control.runs_a_system]
        return {"metrics": ["puzzles", "alignment"], "controls": controls, "ranking": "solved"}

    @property
    def asked_issues(self) -> Mapping[str, str]:
        """The issues that a puzzle may be about, each with the subset of its puzzles, or "" for none."""
        return {issue: issue if self.built_in else "" for issue in self.values}

    def track(self, uses: Collection[str] | None) -> str:
        return "all"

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
        return type(self)(replace(self.spec, options={**self.spec.options, "train_puzzles": wanted}), self.source)

    def _prepare(self, origin: Path | None, images: bool) -> None:
        self.source.prepare(origin, images=images)
        if wanted := self.spec.options.get("train_puzzles"):
            prepared.save(self._settings_path, {"train_puzzles": wanted})
        for name in self.spec.splits:
            if (built := len(self.split(name).ids)) + 1 < self._count(name) and not self.spec.splits[name].digest:
                console.note(f"The labels of {name} allow {built:,} of the {self._count(name):,} puzzles asked for.")

    def _count(self, split: str) -> int:
        if split == "train" and not self.spec.folder and self._settings_path.exists():
            return int(prepared.load(self._settings_path, self.name)["train_puzzles"])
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
        return PuzzleSplit(self, name, puzzles, labelled.labels, self.asked_issues, self.twins)

    def _puzzles(self, labelled: IsicSplit) -> list[Puzzle]:
        """Build a split's puzzles. That takes seconds, so they are cached."""
        asked = self._count(labelled.name), self.spec.options["side"], labelled.name
        key = files.digest([asked, labelled.labels, self.language.claims_signature, self.has_captions()])

        def built() -> str:
            return json.dumps([astuple(one) for one in self.build_puzzles(labelled)])

        rows = json.loads(cached_text("puzzles", f"{self.signature},{builder.VERSION}", key, built))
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

    def question(self, issue: str) -> Question:
        return self.source.question(issue)

    def issue_title(self, issue: str) -> str:
        return self.source.issue_title(issue)

    def value_title(self, issue: str, value: str) -> str:
        return self.source.value_title(issue, value)

    def captions(self) -> Mapping[str, Sequence[str]]:
        return self.source.captions()

    def has_captions(self) -> bool:
        return self.source.has_captions()

    def training_captions(self, image: str, count: int) -> list[list[str]]:
        return self.source.training_captions(image, count)

    def recognises(self, ids: Iterable[str]) -> bool:
        return self.source.recognises(ids) if self.spec.folder else super().recognises(ids)

    def can_score(self) -> bool:
        return self.source.can_score()
