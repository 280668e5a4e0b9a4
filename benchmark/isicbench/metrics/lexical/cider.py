"""CIDEr-D (Vedantam et al., 2015), with document frequencies fixed per split."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

import numpy as np

from isicbench.metrics.base import Floats, items_of, ratio
from isicbench.metrics.columns import Score
from isicbench.metrics.text_metric import TextMetric

ORDERS = 4
LENGTH_SIGMA = 6.0
_CHARACTERS_AT_ONCE = 3_000_000  # bounds memory; an ordinary submission for all of CUB has fewer
_TOKEN = re.compile(r"\w+(?:[-/]\w+)*|'s\b")  # the Penn Treebank's words, without its punctuation


def tokenise(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


class Cider(TextMetric):
    """The mean over a unit's items, and then over the units."""

    family = "cider"
    columns = (Score("cider", "CIDEr", "Shared n-grams with the references, weighted by how rare they are.", 3),)

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        sizes = np.cumsum([sum(len(texts[item]) for item in items_of(self.split, [unit], texts)) for unit in units])
        chunks = groupby(zip(units, sizes // _CHARACTERS_AT_ONCE, strict=True), itemgetter(1))
        return np.concatenate([self._rows([unit for unit, _ in chunk], texts) for _, chunk in chunks])

    def _rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        references = list(chain.from_iterable(self.references.values()))
        image_of = np.repeat(np.arange(len(self.references)), [len(own) for own in self.references.values()])
        starts = dict(zip(self.references, np.unique(image_of, return_index=True)[1].tolist(), strict=True))
        # The references are the first texts, and each distinct caption comes once after them.
        captions: dict[str, int] = {}
        pairs = [
            (row, captions.setdefault(text, len(references) + len(captions)), starts[image] + number)
            for row, image in enumerate(units)
            for text in map(texts.__getitem__, items_of(self.split, [image], texts))
            for number in range(len(self.references[image]))
        ]
        row, ours, theirs = np.array(pairs).T
        tokens = [tokenise(text) for text in (*references, *captions)]

        similarity = np.zeros(len(pairs))
        for weights in _tf_idf(tokens, image_of):
            norms = np.sqrt((weights * weights).sum(1))
            of_references = weights[theirs]
            clipped = (weights[ours].minimum(of_references) * of_references).sum(1)
            similarity += ratio(clipped, norms[ours] * norms[theirs])
        # The reference code measures length in bigrams; that differs only for texts under two words.
        lengths = np.array([max(0, len(text) - 1) for text in tokens])
        scores = 10 * similarity / ORDERS * np.exp(-((lengths[ours] - lengths[theirs]) ** 2) / (2 * LENGTH_SIGMA**2))
        return np.column_stack([np.bincount(row, scores) / np.bincount(row), np.ones(len(units))])

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        return {"cider": ratio(sums[..., 0], sums[..., 1])}


def _tf_idf(texts: Sequence[Sequence[str]], image_of: Any) -> Iterator[Any]:
    """For each order, a sparse matrix (texts, n-grams). `image_of` numbers the images of the first texts."""
    from scipy.sparse import csr_array

    numbers: dict[str, int] = {}
    words = np.array([numbers.setdefault(word, len(numbers)) for text in texts for word in text])
    text_of = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    references_of = csr_array((np.ones(len(image_of)), (image_of, np.arange(len(image_of)))))
    grams = words  # the number of the n-gram that starts at each word
    for extra in range(ORDERS):
        if extra:
            grams = np.unique(grams[:-1] * len(numbers) + words[extra:], return_inverse=True)[1]
        owner = text_of[: len(grams)]
        whole = owner == text_of[extra:]  # it ends in the text where it starts
        counts = csr_array((np.ones(whole.sum()), (owner[whole], grams[whole])), (len(texts), grams.max() + 1))
        images = ((references_of @ counts[: len(image_of)]) > 0).sum(0)
        counts.data *= np.log(references_of.shape[0] / np.maximum(1, images))[counts.indices]
        yield counts
