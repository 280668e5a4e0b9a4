"""What the ISIC tasks share: their inputs, their description and their ids."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import ClassVar

from isicbench.tasks.description import Paper
from isicbench.tasks.isic.controls import CONTROLS
from isicbench.tasks.isic.issues import IssueTask
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.tracks import IsicRanking, with_partitions
from isicbench.tasks.ranking import RankingPolicy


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
