"""What an ISIC split asks of its task: the issues with their values, their wording, and the human captions."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from isicbench.errors import InputError
from isicbench.tasks.base import SplitT, Task
from isicbench.tasks.isic.language import Language, Question, as_question


def tokenise(caption: str) -> list[str]:
    return re.findall(r"[a-z]+(?:[-'][a-z]+)*", caption.lower())


class IssueTask(Task[SplitT]):
    partitions: ClassVar[tuple[str, ...]] = ("value",)
    implied: ClassVar[Mapping[str, str]] = {}  # a value -> a broader one that is then true as well
    groups_name: str = "folders of images"  # what `species` gives, in the plural
    notes_for_raters: ClassVar[str] = ""

    @property
    @abstractmethod
    def values(self) -> Mapping[str, Sequence[str]]:
        """Each issue, in the task's order, with its possible values."""

    @property
    def language(self) -> Language:
        raise InputError(f"{self.name} has no caption reader. Give its class a `language`.")

    def question(self, issue: str) -> Question:
        return Question(as_question(issue))

    def issue_title(self, issue: str) -> str:
        """Return an issue as a column's heading."""
        return issue.replace("_", " ")

    def value_title(self, issue: str, value: str) -> str:
        """Return a value as a rater's choice."""
        return value

    def claim_title(self, issue: str, value: str) -> str:
        return f"{self.issue_title(issue)}: {self.value_title(issue, value).replace('_', ' ')}"

    def describe(self, values: Mapping[str, Sequence[str]]) -> str:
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
