"""CIDEr-D (Vedantam et al., 2015), with document frequencies fixed per split."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from isicbench import files
from isicbench.metrics.base import Floats, Metric, ratio
from isicbench.tasks.isic.split import IsicSplit

REFERENCES = 5
_ORDERS = 4
_LENGTH_SIGMA = 6.0
_TOKEN = re.compile(r"\w+(?:[-/]\w+)*|'s\b")  # the Penn Treebank's words, without its punctuation

_Gram = tuple[str, ...]


class _Vector(NamedTuple):
    weights: list[dict[_Gram, float]]  # TF-IDF, for each order
    norms: list[float]
    length: int


def tokenise(text: str) -> list[str]:
    return _TOKEN.findall(text.lower())


def _grams(text: str) -> list[Counter[_Gram]]:
    tokens = tokenise(text)
    return [Counter(zip(*(tokens[i:] for i in range(n)), strict=False)) for n in range(1, _ORDERS + 1)]


class Cider(Metric[IsicSplit]):
    family = "cider"
    version = 1
    names = ("cider",)

    def unavailable(self) -> str | None:
        if self.split.task.has_captions():
            return None
        return f"the captions are not prepared. Run `isicbench data prepare {self.split.task.name}` with them."

    def depends_on(self) -> Sequence[str]:
        # The captions are optional, so the split's digest does not cover them.
        return [f"references-{files.digest(self._references)[:8]}"]

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        rows = []
        for image in units:
            references = [self._vector(grams) for grams in self._reference_grams[image]]
            captions = Counter(text for _, text in self.split.answers(image, texts))
            total = sum(count * _score(self._vector(_grams(text)), references) for text, count in captions.items())
            rows.append((total / captions.total(), 1))
        return np.array(rows)

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        return {"cider": ratio(sums[..., 0], sums[..., 1])}

    @cached_property
    def _references(self) -> dict[str, Sequence[str]]:
        return {image: self.split.captions(image)[:REFERENCES] for image in self.split.images}

    @cached_property
    def _reference_grams(self) -> dict[str, list[list[Counter[_Gram]]]]:
        return {image: [_grams(text) for text in texts] for image, texts in self._references.items()}

    @cached_property
    def _idf(self) -> dict[_Gram, float]:
        images: Counter[_Gram] = Counter()
        for references in self._reference_grams.values():
            images.update(set().union(*(order for grams in references for order in grams)))
        return {gram: math.log(len(self._references) / count) for gram, count in images.items()}

    def _vector(self, grams: list[Counter[_Gram]]) -> _Vector:
        idf, unseen = self._idf.get, math.log(len(self._references))
        weights = [{gram: count * idf(gram, unseen) for gram, count in order.items()} for order in grams]
        # The reference code measures length in bigrams; that differs only for texts under two words.
        return _Vector(weights, [math.hypot(*order.values()) for order in weights], grams[1].total())


def _score(caption: _Vector, references: Sequence[_Vector]) -> float:
    total = 0.0
    for reference in references:
        similarity = 0.0
        for ours, theirs, our_norm, their_norm in zip(
            caption.weights, reference.weights, caption.norms, reference.norms, strict=True
        ):
            shared = ours.keys() & theirs.keys()
            if not shared:
                break  # texts that share no shorter n-gram share no longer one
            if our_norm and their_norm:
                # fsum, because a set's order differs between processes and must not show in the result.
                clipped = math.fsum([min(ours[gram], theirs[gram]) * theirs[gram] for gram in shared])
                similarity += clipped / (our_norm * their_norm)
        total += similarity * math.exp(-((caption.length - reference.length) ** 2) / (2 * _LENGTH_SIGMA**2))
    return 10 * total / (_ORDERS * len(references))
