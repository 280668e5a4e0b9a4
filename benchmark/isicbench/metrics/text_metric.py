"""What the metrics that compare a text with its references share: means over items, and a cache of pairs."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from isicbench.data.resources import checksum
from isicbench.metrics.base import Floats, MeanMetric, Metric
from isicbench.metrics.columns import Section
from isicbench.support import files
from isicbench.support.cache import Array, ArrayCache
from isicbench.tasks.corpus import Corpus

PAPER = Section("The MuSE paper's metrics")
ADDED = Section("Added metrics")
_CURLY = "BLEU and the COCO metrics take it for another sign than ', as the papers' code does, which can cost points"


class TextMetric(Metric[Corpus]):
    reads_references = True

    @cached_property
    def references(self) -> dict[str, Sequence[str]]:
        """The references by unit, including units without items."""
        return {unit: self.split.references(unit) for unit in sorted(self.split.listing())}

    def unavailable(self) -> str | None:
        name = self.split.corpus_name
        if not all(self.references.values()):
            return f"{name} has no references. If it should, run `isicbench data prepare` with its captions."
        if self.needs_sources and any(self.split.source(item) is None for item in self.split.ids):
            return f"it compares a text with what that explains, and {name} has no such source texts."
        return None

    @property
    def signature(self) -> str:
        signed = "" if self.split.references_in_digest else f",references-{files.digest(self.references)[:8]}"
        return super().signature + signed


class Pair(NamedTuple):
    prediction: str
    reference: str
    other_references: tuple[str, ...] = ()  # only for a metric that takes them all at once

    @property
    def references(self) -> list[str]:
        return [self.reference, *self.other_references]

    @property
    def key(self) -> str:
        return json.dumps([self.prediction, *self.references])


Rows = Mapping[Pair, Sequence[float]]


class TextMeanMetric(TextMetric, MeanMetric[Corpus]):
    """A text metric whose scores are means over the items."""


class PairMetric(TextMeanMetric):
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
        by_key = {pair.key: pair for pairs in by_item for pair in pairs}

        def compute(keys: list[str]) -> Iterator[dict[str, Array]]:
            for batch in self.score_pairs([by_key[key] for key in keys]):
                yield {pair.key: np.array([*row, 1], dtype=float) for pair, row in batch.items()}

        rows = dict(zip(by_key.values(), self.cache("scores").get_or_compute(list(by_key), compute), strict=True))
        return np.array([self.combine(np.array([rows[pair] for pair in pairs])) for pairs in by_item])


class NgramMetric(PairMetric):
    """It takes all of an item's references at once, and the papers' tokens, in which ’ is not '."""

    def pairs(self, prediction: str, references: Sequence[str]) -> list[Pair]:
        return [Pair(prediction, references[0], tuple(references[1:]))]

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        count = sum("’" in text for text in texts.values())
        return [f"{count:,} of {len(texts):,} texts have a curly apostrophe (’). {_CURLY}."] if count else []
