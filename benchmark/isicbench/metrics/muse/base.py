"""Means over items, and a cache so that no pair of texts is scored twice."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from isicbench.cache import Array, ArrayCache
from isicbench.data.resources import checksum
from isicbench.metrics.base import Floats, items_of, ratio, sum_by_unit
from isicbench.metrics.columns import Section
from isicbench.metrics.texts import TextMetric

PAPER = Section("The MuSE paper's metrics")
ADDED = Section("Added metrics")


class Pair(NamedTuple):
    prediction: str
    reference: str
    other_references: tuple[str, ...] = ()  # only for a metric that takes them all at once


Rows = Mapping[Pair, Sequence[float]]


class MeanMetric(TextMetric):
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


class PairMetric(MeanMetric):
    """A metric whose row depends on the prediction and the reference alone."""

    libraries: ClassVar[tuple[str, ...]]  # an upgrade of one of these starts a fresh cache

    def pairs(self, prediction: str, references: Sequence[str]) -> list[Pair]:
        return [Pair(prediction, reference) for reference in references]

    def combine(self, rows: Floats) -> Floats:
        """An item's row from those of its pairs. By default, each column's best."""
        best: Floats = rows.max(0)
        return best

    @abstractmethod
    def score_pairs(self, pairs: Sequence[Pair]) -> Iterable[Rows]:
        """Each pair's row, without the count, in batches that are cached as they come."""

    def resources(self, origin: Path | None = None) -> Sequence[Path]:
        """The folders of the word lists and taggers that it reads, fetched if need be."""
        return ()

    def fetch(self, origin: Path | None) -> None:
        for folder in self.resources(origin):
            checksum(folder)

    def cache(self, name: str) -> ArrayCache:
        versions = [f"{library}-{version(library)}" for library in self.libraries]
        return ArrayCache(name, ",".join([self.family, self.signature, *versions, *map(checksum, self.resources())]))

    def item_rows(self, texts: Mapping[str, str]) -> Floats:
        by_item = [self.pairs(text, self.split.references(item)) for item, text in texts.items()]
        by_key = {_key(pair): pair for pairs in by_item for pair in pairs}

        def compute(keys: list[str]) -> Iterator[dict[str, Array]]:
            for batch in self.score_pairs([by_key[key] for key in keys]):
                yield {_key(pair): np.array([*row, 1], dtype=float) for pair, row in batch.items()}

        rows = dict(zip(by_key.values(), self.cache("scores").get_or_compute(list(by_key), compute), strict=True))
        return np.array([self.combine(np.array([rows[pair] for pair in pairs])) for pairs in by_item])


def curly_apostrophes(texts: Mapping[str, str]) -> list[str]:
    """Return a warning for the metrics whose tokens are the papers', in which ’ is not '."""
    count = sum("’" in text for text in texts.values())
    cost = "BLEU and the COCO metrics take it for another sign than ', as the papers' code does, which can cost points"
    return [f"{count:,} of {len(texts):,} texts have a curly apostrophe (’). {cost}."] if count else []


def _key(pair: Pair) -> str:
    return json.dumps([pair.prediction, pair.reference, *pair.other_references])
