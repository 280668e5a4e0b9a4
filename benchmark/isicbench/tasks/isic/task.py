"""What the ISIC tasks share: inputs, tracks, and the vocabulary of issues."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from isicbench.errors import InputError
from isicbench.tasks.base import Task
from isicbench.tasks.isic.controls import CONTROLS
from isicbench.tasks.isic.language import Language
from isicbench.tasks.isic.split import IsicSplit


class IsicTask(Task[IsicSplit]):
    inputs = ("image", "mention-partition", "value-partition", "issue-name")
    controls = CONTROLS
    partitions: ClassVar[tuple[str, ...]]
    implied: ClassVar[Mapping[str, str]] = {}  # a value -> a broader one that is then true as well

    @property
    @abstractmethod
    def values(self) -> Mapping[str, Sequence[str]]:
        """Each issue, in the task's order, with its possible values."""

    @property
    def language(self) -> Language:
        """How captions are read and written, for a task with a fixed vocabulary of issues."""
        raise InputError(f"The issues of {self.name} are free questions, which the caption readers do not know.")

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

    def species(self, image: str) -> str:
        """The folder in an image's name, which for CUB gives its species away."""
        return image.rpartition("/")[0]

    def known_units(self) -> Collection[str]:
        """Every image of the underlying data set, whether or not this task has it."""
        return {image for split in self.spec.splits for image in self._build(split).images}

    def canonical_id(self, item: str) -> str:
        """The ISIC authors' files give the issue by its number."""
        image, _, issue = item.rpartition("#")
        return f"{image}#{self._issue_by_number[issue]}" if image and issue in self._issue_by_number else item

    @cached_property
    def _issue_by_number(self) -> dict[str, str]:
        return {str(number): issue for number, issue in enumerate(self.values)}

    @property
    def _stand_ins(self) -> dict[str, str]:
        return {} if "mention" in self.partitions else {"mention-partition": "value-partition"}

    def given(self, uses: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self._stand_ins.get(name, name) for name in super().given(uses)))

    def objection(self, uses: Collection[str]) -> str | None:
        if {"issue-name", "value-partition"} <= {self._stand_ins.get(name, name) for name in uses}:
            return "it had both the issue's name and the value partition, which together give much of the answer away"
        return None

    def track(self, uses: Collection[str] | None) -> str:
        if not uses or not set(uses) <= {"image", "mention-partition", "value-partition"}:
            return "named"
        return "value" if "value-partition" in uses else self.partitions[0]
