"""What the ISIC tasks share: inputs, tracks, and the vocabulary of issues."""

import re
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from isicbench.errors import InputError
from isicbench.tasks.base import Paper, Task
from isicbench.tasks.isic.controls import CONTROLS
from isicbench.tasks.isic.language import Language
from isicbench.tasks.isic.own_pictures import own_item
from isicbench.tasks.isic.questions import Question, as_question
from isicbench.tasks.isic.split import POOL_SIZE, IsicItem, IsicSplit


def tokenise(caption: str) -> list[str]:
    return re.findall(r"[a-z]+(?:[-'][a-z]+)*", caption.lower())


class IsicTask(Task[IsicSplit]):
    kind = "isic"
    inputs = ("image", "mention-partition", "value-partition", "issue-name")
    text_inputs = ("issue-name",)
    tracks: ClassVar = {
        "mention": "The setting of the ISIC paper. A system is not told the issue, and must infer it from the "
        "images: the cell holds those whose human captions mention the issue.",
        "value": "A system is not told the issue. The cell holds the images that have the same answer to it as "
        "the target, which itself reveals much of that answer.",
        "named": "A system is told the issue in words, as a prompted model is. Entries that declare no inputs are here "
        "too.",
    }
    controls = CONTROLS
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
    partitions: ClassVar[tuple[str, ...]]
    implied: ClassVar[Mapping[str, str]] = {}  # a value -> a broader one that is then true as well
    groups_name: str = "folders of images"  # what `species` gives, in the plural
    notes_for_raters: ClassVar[str] = ""

    @property
    @abstractmethod
    def values(self) -> Mapping[str, Sequence[str]]:
        """Each issue, in the task's order, with its possible values."""

    @property
    def language(self) -> Language:
        """How captions are read and written."""
        raise InputError(f"{self.name} has no caption reader. Give its class a `language`.")

    @property
    def tracks_with_cells(self) -> Sequence[str]:
        return self.partitions

    def question(self, issue: str) -> Question:
        return Question(as_question(issue))

    def issue_title(self, issue: str) -> str:
        """For a column's heading."""
        return issue.replace("_", " ")

    def value_title(self, issue: str, value: str) -> str:
        """For a rater's choices."""
        return value

    def claim_title(self, issue: str, value: str) -> str:
        return f"{self.issue_title(issue)}: {self.value_title(issue, value).replace('_', ' ')}"

    def names_part(self, caption: str) -> bool:
        """False for a caption such as "Black.", where claims need the name of a part."""
        return True

    def describe(self, values: Mapping[str, Sequence[str]]) -> str:
        """A sentence that states exactly these values."""
        return self.language.describe(values)

    @abstractmethod
    def captions(self) -> Mapping[str, Sequence[str]]:
        """Every image's human captions. The first five are the references."""

    def has_captions(self) -> bool:
        return True

    def training_captions(self, image: str, count: int) -> list[list[str]]:
        """The words of the first `count` human captions, for a captioner to learn from."""
        return [tokenise(caption) for caption in self.captions()[image][:count]]

    def species(self, image: str) -> str:
        """The folder in an image's name, which for CUB is its species."""
        return image.rpartition("/")[0]

    def known_units(self) -> Collection[str]:
        """Every image of the underlying data set, whether or not this task has it."""
        images = (image for split in self.spec.splits for image in self._build(split).images)
        return self._cached("images", lambda: set(images))

    def canonical_id(self, item: str) -> str:
        """The ISIC authors' files give the issue by its number."""
        image, _, issue = item.rpartition("#")
        by_number = self._cached("issues", lambda: {str(number): issue for number, issue in enumerate(self.values)})
        return f"{image}#{by_number[issue]}" if image and issue in by_number else item

    def own_item(self, target: Path, cell: Path, others: Path, uses: Collection[str]) -> IsicItem:
        if "issue-name" in uses:
            raise InputError("This system needs an issue's name. Use a speaker, such as vlm_s1_c_h.")
        return own_item(target, cell, others)

    @property
    def _substitutes(self) -> dict[str, str]:
        return {} if "mention" in self.partitions else {"mention-partition": "value-partition"}

    def given(self, uses: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self._substitutes.get(name, name) for name in super().given(uses)))

    def objection(self, uses: Collection[str], pool_limit: int | None = None) -> str | None:
        if {"issue-name", "value-partition"} <= {self._substitutes.get(name, name) for name in uses}:
            return "it had both the issue's name and the value partition, which together give much of the answer away"
        track = self.track(uses)
        if track == "mention" and "mention-partition" in uses and pool_limit is not None and pool_limit < POOL_SIZE:
            return f"it saw {pool_limit} of the {POOL_SIZE} images on each side of a pool, and ranked entries saw all"
        return self.unranked_tracks.get(track)

    def track(self, uses: Collection[str] | None) -> str:
        if not uses or not set(uses) <= {"image", "mention-partition", "value-partition"}:
            return "named"
        return "value" if "value-partition" in uses else self.partitions[0]
