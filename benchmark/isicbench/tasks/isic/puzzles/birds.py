"""Puzzles on CUB's birds. Those of val and test are frozen, so that no change of a reader or a label moves them."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from isicbench.tasks.isic.cub import CubTask
from isicbench.tasks.isic.puzzles.builder import Puzzle
from isicbench.tasks.isic.puzzles.evidence import Evidence, from_agreement
from isicbench.tasks.isic.puzzles.task import PuzzleTask
from isicbench.tasks.isic.split import IsicSplit

FROZEN = Path(__file__).with_name("birds.csv")

# The nape and the tails are hidden in many photos, and so is the pattern of the breast or the belly.
_ASKED = {
    **{f"has_{part}_color": "plumage_color" for part in ("crown", "throat", "breast", "belly", "back", "wing")},
    **{f"has_{part}_color": "bare_part_color" for part in ("bill", "eye", "leg")},
    **dict.fromkeys(("has_wing_pattern", "has_bill_shape", "has_bill_length"), "pattern_or_shape"),
}
_TOO_FINE = ("about_the_same_as_head", "all-purpose", "specialized", "hooked_seabird")


class BirdPuzzles(PuzzleTask):
    twins: ClassVar = {("has_nape_color", "blue"): ("has_crown_color", "blue")}  # the three buntings have both
    implied = CubTask.implied
    notes_for_raters = CubTask.notes_for_raters

    @property
    def asked_issues(self) -> Mapping[str, str]:
        return _ASKED

    def _puzzles(self, labelled: IsicSplit) -> list[Puzzle]:
        if labelled.name == "train":
            return super()._puzzles(labelled) if self.has_captions() else []

        def images(numbers: str) -> tuple[str, ...]:
            return tuple(labelled.images[int(number)] for number in numbers.split())

        with FROZEN.open(encoding="ascii") as file:
            rows = [row for row in csv.DictReader(file) if row["split"] == labelled.name]
        return [
            Puzzle(row["issue"], row["value"], int(row["lead"]), images(row["cell"]), images(row["distractors"]))
            for row in rows
        ]

    def _may_be_asked(self, issue: str, value: str) -> bool:
        return issue in _ASKED and value not in _TOO_FINE

    def _evidence(self, labelled: IsicSplit) -> Evidence:
        """A species' rates come from all its labelled images, but for train from those of train alone."""
        splits = [labelled] if labelled.name == "train" else map(self.source.split, self.spec.splits)
        labels = {
            image: {issue: [one for one in own[issue] if (issue, one) not in self.twins] for issue in own}
            for split in splits
            for image, own in split.labels.items()
        }
        claimed = {image: self._claimed(image) for image in labelled.labels}
        return from_agreement(sorted(claimed), labels, claimed, {image: self.species(image) for image in labels})

    def _claimed(self, image: str) -> dict[str, list[str]]:
        found: dict[str, list[str]] = defaultdict(list)
        for caption in self.captions()[image]:
            for issue, values in self.language.claims(caption).items():
                found[issue] += values
        return found
