"""What the MuSE metrics share: means over posts, and a cache so that no pair of texts is scored twice."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from isicbench.cache import Array, ArrayCache
from isicbench.data.resources import checksum
from isicbench.metrics.base import Floats, Metric, ratio
from isicbench.tasks.muse.split import MuseSplit


class Pair(NamedTuple):
    prediction: str
    reference: str


Rows = Mapping[Pair, Sequence[float]]


class MeanMetric(Metric[MuseSplit]):
    """Its scores are the means of its first columns. The last column counts the posts."""

    scale: ClassVar[float] = 100.0

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        return {name: self.scale * ratio(sums[..., column], sums[..., -1]) for column, name in enumerate(self.names)}


class PairMetric(MeanMetric):
    """A metric whose row depends on the prediction and the reference alone."""

    libraries: ClassVar[tuple[str, ...]]  # an upgrade of one of these starts a fresh cache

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

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        def compute(keys: list[str]) -> Iterator[dict[str, Array]]:
            for batch in self.score_pairs([Pair(*json.loads(key)) for key in keys]):
                yield {json.dumps(pair): np.array([*row, 1], dtype=float) for pair, row in batch.items()}

        keys = [json.dumps(Pair(texts[post], self.split.posts[post].explanation)) for post in units]
        return np.array(self.cache("scores").get_or_compute(keys, compute))
