"""CIDEr-D of one caption at a time, as self-critical training needs it. It equals the metric `cider`."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from isicbench.metrics.lexical.cider import LENGTH_SIGMA, ORDERS, tokenise

_CACHED_IMAGES = 4096

_Weights = dict[tuple[str, ...], float]


class CiderReward:
    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        """`references` has each image's. The document frequencies come from them."""
        self._references = references
        self._images_with = Counter(
            gram
            for own in references
            for gram in {gram for text in own for counts in _grams(tokenise(text)) for gram in counts}
        )
        self._of_image = lru_cache(_CACHED_IMAGES)(lambda image: list(map(self._vectors, references[image])))

    def __call__(self, image: int, caption: str) -> float:
        (length, ours), total = self._vectors(caption), 0.0
        for other_length, theirs in self._of_image(image):
            penalty = math.exp(-((length - other_length) ** 2) / (2 * LENGTH_SIGMA**2))
            for (own, own_norm), (other, other_norm) in zip(ours, theirs, strict=True):
                clipped = sum(min(weight, other[gram]) * other[gram] for gram, weight in own.items() if gram in other)
                total += penalty * clipped / (own_norm * other_norm or 1)
        return 10 * total / ORDERS / len(self._references[image])

    def _vectors(self, text: str) -> tuple[int, list[tuple[_Weights, float]]]:
        """Its length in bigrams, and for each order its TF-IDF weights with their norm."""
        words, images = tokenise(text), len(self._references)
        by_order = [
            {gram: count * math.log(images / max(1, self._images_with[gram])) for gram, count in counts.items()}
            for counts in _grams(words)
        ]
        return max(0, len(words) - 1), [(weights, math.hypot(*weights.values())) for weights in by_order]


def _grams(words: Sequence[str]) -> list[Counter[tuple[str, ...]]]:
    return [Counter(zip(*(words[start:] for start in range(order + 1)), strict=False)) for order in range(ORDERS)]
