"""What differs between the studies. There is one for each kind of task, after its paper's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from isicbench.data.pictures import Picture
from isicbench.study.key import Key, Trial
from isicbench.tasks import Split, Task

Form = list[tuple[str, str]]  # (item, condition), in the order shown
Figures = dict[str, float | None]  # None where a figure is undefined
Judgements = dict[str, dict[str, float]]  # kind of rating -> item -> its value


@dataclass(frozen=True)
class Rating:
    """A part is None where the rater left it open, or the study does not ask for it."""

    trial: Trial
    choice: str | None
    fluency: float | None = None

    @property
    def parts(self) -> dict[str, Any]:
        """Those that are given."""
        return {name: part for name in ("choice", "fluency") if (part := getattr(self, name)) is not None}


RatingsByItem = Mapping[str, Sequence[Rating]]


class Sizes(NamedTuple):
    """A size that is None is the paper's, or less where the items are too few for that."""

    units: int | None
    raters: int | None
    per_rater: int | None


class Study(ABC):
    kind: ClassVar[str]  # of the tasks that it is for
    fields: ClassVar[tuple[str, ...]]  # what a rater fills in for each text, the choice first
    tables: ClassVar[Mapping[str, Mapping[str, str]]]  # title -> figure -> its format
    test_title: ClassVar[str]

    @abstractmethod
    def template(self, task: Task) -> str: ...

    @abstractmethod
    def forms(
        self, items_of: Mapping[str, Sequence[str]], conditions: list[str], sizes: Sizes, seed: int
    ) -> list[Form]:
        """One for each rater. `items_of` gives each unit's items that all conditions have, shuffled."""

    def choices(self, split: Any, items: Sequence[str]) -> dict[str, list[str]] | None:
        """Return each item's possible answers, or None if they do not differ by item."""
        return None

    @abstractmethod
    def choices_of(self, key: Key, item: str) -> Sequence[str]: ...

    @abstractmethod
    def shown(self, key: Key, split: Any, item: str) -> dict[str, Any]:
        """The texts that a rater sees beside a prediction, and the choices."""

    def blinded(self, key: Key, split: Any, item: str, text: str) -> str:
        """A prediction as raters see it."""
        return text

    def picture(self, split: Split, item: str) -> Picture | None:
        return None

    def rating(self, trial: Trial, choice: str | None, others: Sequence[str]) -> Rating:
        """Make a rating from the cells of the other `fields`, or raise a ValueError that says what is wrong."""
        return Rating(trial, choice)

    def is_whole(self, rating: Rating) -> bool:
        return len(rating.parts) == len(self.fields)

    @abstractmethod
    def judgements(self, by_item: RatingsByItem, split: Any) -> Judgements: ...

    @abstractmethod
    def figures(self, human: Judgements, by_item: RatingsByItem, texts: Mapping[str, str], split: Split) -> Figures:
        """One condition's row of `tables`."""

    @abstractmethod
    def p_value(self, first: Judgements, second: Judgements) -> float | None: ...
