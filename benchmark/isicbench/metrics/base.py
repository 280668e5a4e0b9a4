"""A metric is a row of numbers per unit, and a reducer over summed rows.

Subsets, intervals and paired tests only ever add rows up, so they are written once for all metrics.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from isicbench.tasks import Split

Floats = NDArray[np.float64]
SplitT = TypeVar("SplitT", bound=Split)


class Metric(ABC, Generic[SplitT]):
    family: ClassVar[str]
    version: ClassVar[int]  # raised whenever a result can change
    lexical: ClassVar[bool] = True  # needs neither torch nor spaCy

    def __init__(self, split: SplitT, device: str = "auto") -> None:
        self.split = split
        self.device = device

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """The scores that `reduce` gives."""

    @abstractmethod
    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        """One row for each of `units`. `texts` holds at least one item of each."""

    @abstractmethod
    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        """Scores (...) from sums of rows (..., columns)."""

    def weights(self, item_rows: Floats) -> Floats:
        """For rows of one item each: the weights under which a ranking score is the mean of the items' own."""
        return np.ones(len(item_rows))

    def depends_on(self) -> Sequence[str]:
        """Tokenisers, word lists and model revisions, for the signature."""
        return ()

    def fetch(self, origin: Path | None) -> None:
        """Find (in `origin` too) or download what `rows` needs, or raise MissingResource. It loads nothing."""

    def unavailable(self) -> str | None:
        """Why the prepared data does not allow this metric, if so."""
        return None

    def covers(self, unit: str) -> bool:
        """Whether the unit has the gold that this metric needs. If not, its row is zero."""
        return True

    def scores(self, item: str) -> bool:
        """Whether an item of a unit that is covered gets a score."""
        return True

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        return []

    @property
    def signature(self) -> str:
        return ",".join([f"v{self.version}", *self.depends_on()])


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, or 0 where the denominator is."""
    return np.divide(numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator != 0)


def precision_recall_f1(hits: Floats, predicted: Floats, true: Floats) -> tuple[Floats, Floats, Floats]:
    """On 0–100."""
    return 100 * ratio(hits, predicted), 100 * ratio(hits, true), 200 * ratio(hits, predicted + true)
