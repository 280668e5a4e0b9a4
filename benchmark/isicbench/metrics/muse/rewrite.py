"""This project's lexical MuSE metrics: did a text explain the caption, or only repeat it?"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from isicbench.metrics.base import Floats
from isicbench.metrics.muse.base import MeanMetric
from isicbench.tasks.muse.tokens import tokenise

_Bigram = tuple[str, str]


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


class Rewrite(MeanMetric):
    """√(kept F1 × added F1) against the post's reference, less its mean against every post's reference."""

    family = "rewrite"
    version = 1
    names = ("rewrite",)

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        return np.array([(self._score(post, texts[post]), 1) for post in units])

    def _score(self, post: str, text: str) -> float:
        edit, reference = _edit(text, self.split.posts[post].caption), self._references[post]
        kept_sizes = edit.kept.total() + reference.kept.total()
        kept_f1 = 2 * (edit.kept & reference.kept).total() / kept_sizes if kept_sizes else 1.0

        shared: Counter[str] = Counter()  # posts that share no added bigram score 0, and are never visited
        for bigram, count in edit.added.items():
            for other, other_count in self._posts_adding.get(bigram, ()):
                shared[other] += min(count, other_count)
        size = edit.added.total()
        against = {
            other: math.sqrt(kept_f1 * 2 * count / (size + self._references[other].added.total()))
            for other, count in shared.items()
        }
        return against.get(post, 0.0) - math.fsum(against.values()) / len(self._references)

    @cached_property
    def _references(self) -> dict[str, _Edit]:
        return {post.id: _edit(post.explanation, post.caption) for post in self.split.posts.values()}

    @cached_property
    def _posts_adding(self) -> dict[_Bigram, list[tuple[str, int]]]:
        posts = defaultdict(list)
        for post, reference in self._references.items():
            for bigram, count in reference.added.items():
                posts[bigram].append((post, count))
        return posts


class CopyRate(MeanMetric):
    family = "copy_rate"
    version = 1
    names = ("copy_rate",)

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        edits = [_edit(texts[post], self.split.posts[post].caption) for post in units]
        return np.array([(edit.kept.total() / max(1, edit.length), 1) for edit in edits])
