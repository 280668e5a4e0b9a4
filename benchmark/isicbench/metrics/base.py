"""A metric is a row of numbers per unit, and a reducer over summed rows.

Subsets, intervals and paired tests only ever add rows up, so they are written once for all metrics.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic

import numpy as np
from numpy.typing import NDArray
from typing_extensions import TypeVar

from isicbench.errors import InputError
from isicbench.metrics.columns import Score
from isicbench.tasks import Task
from isicbench.tasks.corpus import Corpus
from isicbench.user_code import signing

Floats = NDArray[np.float64]
LOST_BECAUSE = "lost_because"  # the key of `details` that says why an item lost its points, or None if it lost none
SplitT = TypeVar("SplitT", bound=Corpus, default=Any)


class Metric(ABC, Generic[SplitT]):
    family: ClassVar[str]
    version: ClassVar[int] = 1  # raised whenever a result can change
    columns: ClassVar[Sequence[Score]] = ()
    kinds: ClassVar[tuple[str, ...]] = ()  # the kinds of task that it is for; empty for all
    lexical: ClassVar[bool] = True  # needs neither torch nor spaCy
    reads_references: ClassVar[bool] = False
    needs_sources: ClassVar[bool] = False
    by_item: ClassVar[bool] = True  # False where only a unit's items together have a meaningful score
    of_several_texts: ClassVar[tuple[str, ...]] = ()  # the scores that one text alone does not decide
    figures_of: ClassVar[str] = ""  # another family, whose figures from `make validity` the site shows for this one
    detail_fields: ClassVar[tuple[str, ...]] = ()  # the keys of `details`, which no score may be named after

    def __init__(self, split: SplitT, device: str = "auto") -> None:
        self.split = split
        self.device = device
        self.keeps_model = False  # between calls, for a caller that scores a few texts at a time

    @property
    def names(self) -> Sequence[str]:
        return [column.name for column in self.columns]

    @classmethod
    def column(cls, task: Task, name: str) -> Score | None:
        """Return the description of one of its scores, or None for another metric's. This reads no data."""
        return next((column for column in cls.columns if column.name == name), None)

    @classmethod
    def validation(cls, task: Task, name: str) -> Path | None:
        """A template for the site, which tells how that score was validated for that task."""
        return None

    @classmethod
    def is_among(cls, families: Collection[str]) -> bool:
        """Return whether `families` names it. There, `references` stands for every family that reads them."""
        return cls.family in families or (cls.reads_references and "references" in families)

    @abstractmethod
    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        """One row for each of `units`. `texts` holds at least one item of each."""

    @abstractmethod
    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        """Scores (...) from sums of rows (..., columns)."""

    def rows_within(self, units: Sequence[str], part: Mapping[str, str], texts: Mapping[str, str]) -> Floats:
        """`rows` for a part of `texts`. Override it where an item's score depends on another item's text."""
        return self.rows(units, part)

    def weights(self, item_rows: Floats) -> Floats:
        """Given a row for each item, return the weights under which a ranking score is the mean of the items'."""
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

    def details(self, item: str, text: str) -> dict[str, Any]:
        """What it read in a text, as JSON, for `score --items`."""
        return {}

    def taken_names(self) -> set[str]:
        """The fields that an item's record has beside its scores and details."""
        return {"id", *self.split.item_record(self.split.ids[0], "")}

    def reading(self, item: str, text: str) -> str:
        """Return `details` in a few words, for the site."""
        return ""

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        return []

    @property
    def signature(self) -> str:
        return ",".join([f"v{self.version}", *self.depends_on(), *signing.signature(type(self))])


class MeanMetric(Metric[SplitT]):
    """Its scores are the means of its first columns. The last column counts the items."""

    scale: ClassVar[float] = 100.0

    @abstractmethod
    def item_rows(self, texts: Mapping[str, str]) -> Floats:
        """A row for each of `texts`."""

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        items = items_of(self.split, units, texts)
        return sum_by_unit(self.split, units, items, self.item_rows({item: texts[item] for item in items}))

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        return {name: self.scale * ratio(sums[..., column], sums[..., -1]) for column, name in enumerate(self.names)}


class ItemMetric(MeanMetric[SplitT]):
    """The simplest kind: it scores one item at a time."""

    scale = 1.0

    @abstractmethod
    def score_item(self, item: str, text: str) -> Sequence[float] | Mapping[str, float]:
        """One number for each of `columns`, in order or by name."""

    def item_rows(self, texts: Mapping[str, str]) -> Floats:
        return np.array([_item_row(self, item, text) for item, text in texts.items()])


def _item_row(metric: ItemMetric, item: str, text: str) -> Floats:
    try:
        scores = metric.score_item(item, text)
    except Exception as error:
        error.add_note(f"on the item {item}")
        raise
    ordered = [scores[name] for name in metric.names if name in scores] if isinstance(scores, Mapping) else scores
    if len(row := np.append(ordered, 1).astype(float)) != len(metric.names) + 1:
        counts = f"{len(row) - 1} numbers for {len(metric.names)} columns"
        raise InputError(f"`score_item` of {metric.family} gave {counts}. Give one for each.")
    return row


def items_of(split: Corpus, units: Sequence[str], texts: Mapping[str, str]) -> list[str]:
    return [item for unit in units for item in split.units[unit] if item in texts]


def sum_by_unit(split: Corpus, units: Sequence[str], items: Sequence[str], rows: Floats) -> Floats:
    """Sum the items' rows into a row for each unit."""
    place = {item: number for number, unit in enumerate(units) for item in split.units[unit]}
    sums = np.zeros((len(units), rows.shape[1]))
    np.add.at(sums, [place[item] for item in items], rows)
    return sums


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, or 0 where the denominator is."""
    return np.divide(numerator, denominator, out=np.zeros(np.shape(numerator)), where=denominator != 0)


def precision_recall_f1(hits: Floats, predicted: Floats, true: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the three on 0–100."""
    return 100 * ratio(hits, predicted), 100 * ratio(hits, true), 200 * ratio(hits, predicted + true)
