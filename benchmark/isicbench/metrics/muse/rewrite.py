"""This project's lexical MuSE metrics: did a text explain the caption, or only repeat it?"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np

from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Score
from isicbench.metrics.text_metric import ADDED, TextMeanMetric
from isicbench.tasks.muse.tokens import tokenise

_Bigram = tuple[str, str]
_Reference = tuple[str, str]  # an item, and one of its references


class _Edit(NamedTuple):
    """How a text relates to its post's caption."""

    kept: Counter[str]  # its tokens that the caption has
    added: Counter[_Bigram]  # its bigrams that the caption lacks
    length: int


def _edit(text: str, caption: str) -> _Edit:
    tokens, source = tokenise(text), tokenise(caption)
    words, bigrams = set(source), set(pairwise(source))
    kept = Counter(token for token in tokens if token in words)
    return _Edit(kept, Counter(bigram for bigram in pairwise(tokens) if bigram not in bigrams), len(tokens))


class Rewrite(TextMeanMetric):
    """√(kept F1 × added F1) against a reference, less its mean against all of the split's; the mean over an item's."""

    family = "rewrite"
    needs_sources = True
    columns = (
        Score("rewrite", meaning="Whether the text edits the caption's words as the reference does.", section=ADDED),
    )

    def item_rows(self, texts: Mapping[str, str]) -> Floats:
        return np.array([(self._score(item, text), 1) for item, text in texts.items()])

    def _score(self, item: str, text: str) -> float:
        edit = _edit(text, self.split.source(item) or "")
        shared: Counter[_Reference] = Counter()  # those that share no added bigram score 0, and are never visited
        for bigram, count in edit.added.items():
            for other, other_count in self._adding.get(bigram, ()):
                shared[other] += min(count, other_count)

        def above_chance(own: _Reference) -> float:
            kept_sizes = edit.kept.total() + self._edits[own].kept.total()
            kept_f1 = 2 * (edit.kept & self._edits[own].kept).total() / kept_sizes if kept_sizes else 1.0
            against = {
                other: math.sqrt(kept_f1 * 2 * count / (edit.added.total() + self._edits[other].added.total()))
                for other, count in shared.items()
            }
            return against.get(own, 0.0) - math.fsum(against.values()) / len(self._edits)

        return fmean(above_chance((item, reference)) for reference in self.split.references(item))

    @cached_property
    def _edits(self) -> dict[_Reference, _Edit]:
        split = self.split
        return {
            (item, one): _edit(one, split.source(item) or "") for item in split.ids for one in split.references(item)
        }

    @cached_property
    def _adding(self) -> dict[_Bigram, list[tuple[_Reference, int]]]:
        references = defaultdict(list)
        for reference, edit in self._edits.items():
            for bigram, count in edit.added.items():
                references[bigram].append((reference, count))
        return references


class CopyRate(TextMeanMetric):
    family = "copy_rate"
    needs_sources = True
    columns = (
        Score(
            "copy_rate", meaning="The share of the text's words that are in the caption.", section=ADDED, has_best=False
        ),
    )

    def item_rows(self, texts: Mapping[str, str]) -> Floats:
        edits = [_edit(text, self.split.source(item) or "") for item, text in texts.items()]
        return np.array([(edit.kept.total() / max(1, edit.length), 1) for edit in edits])
