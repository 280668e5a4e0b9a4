"""What the ISIC tasks share: their inputs and tracks, their description, and their ids."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import ClassVar

from isicbench.tasks.base import Paper
from isicbench.tasks.isic.controls import CONTROLS
from isicbench.tasks.isic.issues import IssueTask
from isicbench.tasks.isic.split import POOL_SIZE, IsicSplit
from isicbench.tasks.ranking import RankingPolicy

_TRACKS = {
    "mention": "The setting of the ISIC paper. A system is not told the issue, and must infer it from the "
    "images: the cell holds those whose human captions mention the issue.",
    "value": "A system is not told the issue. The cell holds the images that have the same answer to it as "
    "the target, which itself reveals much of that answer.",
    "named": "A system is told the issue in words, as a prompted model is. Entries that declare no inputs are here "
    "too.",
}


class IsicRanking(RankingPolicy):
    @classmethod
    def of(cls, partitions: Sequence[str]) -> "IsicRanking":
        return cls({track: _TRACKS[track] for track in (*partitions, "named")}, tracks_with_cells=partitions)

    def unranked_because(self, track: str, uses: Collection[str], pool_limit: int | None) -> str | None:
        if {"issue-name", "value-partition"} <= {*with_partitions(uses, self.tracks)}:
            return "it had both the issue's name and the value partition, which together give much of the answer away"
        if track == "mention" and "mention-partition" in uses and pool_limit is not None and pool_limit < POOL_SIZE:
            return f"it saw {pool_limit} of the {POOL_SIZE} images on each side of a pool, and ranked entries saw all"
        return super().unranked_because(track, uses, pool_limit)


def with_partitions(uses: Iterable[str], partitions: Collection[str]) -> list[str]:
    """Return the inputs, with the value partition in place of the mention partition if the task lacks that."""
    substitutes = {} if "mention" in partitions else {"mention-partition": "value-partition"}
    return list(dict.fromkeys(substitutes.get(name, name) for name in uses))


class IsicTask(IssueTask[IsicSplit]):
    kind = "isic"
    inputs = ("image", "mention-partition", "value-partition", "issue-name")
    text_inputs = ("issue-name",)
    controls = CONTROLS
    policy: RankingPolicy = IsicRanking.of(IssueTask.partitions)
    introduction = Path(__file__).with_name("introduction.html")
    paper = Paper(
        "Nie, Cohn-Gordon and Potts",
        2020,
        "Pragmatic Issue-Sensitive Image Captioning",
        "https://arxiv.org/abs/2004.14451",
    )
    purpose = "Issue-sensitive image captioning: caption an image so as to answer a question about it, the issue."
    terms = (
        "An issue is a question about an image, such as its color. It sorts images into groups: the target's group is "
        "its cell, and the other images are distractors. An item is a target image with one issue, and its caption "
        "should answer that issue."
    )
    about_inputs: ClassVar = {
        "image": "the target",
        "mention-partition": "the cell and the distractors of the mention track",
        "value-partition": "the cell and the distractors of the value track",
        "issue-name": "the issue in words",
    }
    usual_inputs = ("image", "issue-name")

    def known_units(self) -> Collection[str]:
        images = (image for split in self.spec.splits for image in self._build(split).images)
        return self._cached("images", lambda: set(images))

    def canonical_id(self, item: str) -> str:
        """The ISIC authors' files give the issue by its number."""
        image, _, issue = item.rpartition("#")
        by_number = self._cached("issues", lambda: {str(number): issue for number, issue in enumerate(self.values)})
        return f"{image}#{by_number[issue]}" if image and issue in by_number else item

    def given(self, uses: Sequence[str]) -> list[str]:
        return with_partitions(super().given(uses), self.partitions)

    def track(self, uses: Collection[str] | None) -> str:
        if not uses or not set(uses) <= {"image", "mention-partition", "value-partition"}:
            return "named"
        return "value" if "value-partition" in uses else self.partitions[0]
