"""What the decoders share: the literal speaker's interface, the problem that they solve, and the words' scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from isicbench_systems.isic.rsa import speaker_scores
from isicbench_systems.nn.beam_search import forbid_repeated_ngrams
from isicbench_systems.vocabulary import SPECIAL_TOKENS, SpecialTokens

_CPU_ROWS_AT_ONCE, _GPU_ROWS_AT_ONCE = 1280, 81_920

# From the next word's log-probabilities (..., I, V), those of the words so far (..., I) and the cell's size, to
# scores (..., V). The I images are the target, the rest of its cell, and the distractors.
WordScores = Callable[[Tensor, Tensor, int], Tensor]


class Captioner(Protocol):
    """All that the decoders know of S0. Its state is its own, and has a row for each of B images.

    It may also have `pool_states(features)`, which gives its own, faster `PoolStates`.
    """

    @property
    def special(self) -> SpecialTokens: ...

    def start(self, features: Tensor) -> Any:
        """The state before the first word, from the images' features (B, ...)."""

    def step(self, words: Tensor, state: Any) -> tuple[Tensor, Any]:
        """The log-probabilities (B, V) of the word after `words` (B,), and the next state."""

    def select(self, state: Any, rows: Tensor) -> Any:
        """The state of those rows, which may repeat."""


class PoolStates(Protocol):
    """S0's states for the P images of a pool, after each of N prefixes. At first there is one, the empty prefix."""

    @property
    def most_prefixes(self) -> int:
        """How many fit in memory at once."""

    def advance(self, parents: Tensor, words: Tensor) -> Iterator[Tensor]:
        """The prefixes become `parents` (N,), which are sorted, each followed by its word.

        Gives the next word's log-probabilities, for a few prefixes at a time: (n, P, V).
        """


@dataclass(frozen=True)
class Scene:
    """Targets that face one pool. Every number is a row of `features`."""

    features: Tensor  # (images, F)
    targets: list[int]
    cell: list[int]  # a target's cell is these and itself, counted once
    distractors: list[int]

    def around(self, target: int) -> tuple[Tensor, int]:
        """The features of the target, the rest of its cell and the distractors; and the cell's size."""
        cell = [target, *(image for image in self.cell if image != target)]
        return self.features[cell + self.distractors], len(cell)


@dataclass(frozen=True)
class Rationality:
    alpha: float
    beta: float
    max_words: int
    beams: int = 1
    word_scores: WordScores | None = None  # in place of the paper's
    repeats: bool = True

    def restrict(self, scores: Tensor, said: Tensor) -> None:
        """Without `repeats`, no word follows itself and no bigram comes twice. `scores` (rows, V), `said` (rows, T)."""
        if not self.repeats:
            scores.scatter_(1, said[:, -1:], -torch.inf)
            forbid_repeated_ngrams(scores, said, 2)

    def scores(self, log_p: Tensor, so_far: Tensor, cell_size: int) -> Tensor:
        if self.word_scores:
            return self.word_scores(log_p, so_far, cell_size).clone()
        return speaker_scores(log_p[..., :cell_size, :], log_p[..., cell_size:, :], self.alpha, self.beta)


def prefix_blocks(prefixes: Tensor, images: int) -> list[slice]:
    """On a CPU, blocks whose activations stay in the processor's cache."""
    size = max(1, (_CPU_ROWS_AT_ONCE if prefixes.is_cpu else _GPU_ROWS_AT_ONCE) // images)
    return [slice(start, start + size) for start in range(0, len(prefixes), size)]


def best_words(scores: Tensor, step: int, special: SpecialTokens = SPECIAL_TOKENS) -> Tensor:
    """The best word that may be said, for each row of `scores` (..., V), which is overwritten."""
    scores[..., special.banned_at(step)] = -torch.inf
    return scores.argmax(-1)
