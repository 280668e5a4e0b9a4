"""What the decoders share: the literal speaker's interface, the problem that they solve, and the words' scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from isicbench_systems.isic.rsa import speaker_scores
from isicbench_systems.nn.beam_search import forbid_repeated_ngrams
from isicbench_systems.vocabulary import SPECIAL_TOKENS, SpecialTokens

# From the next word's log-probabilities (..., I, V), those of the words so far (..., I) and the cell's size, to
# scores (..., V). The I images are the target, the rest of its cell, and the distractors.
WordScores = Callable[[Tensor, Tensor, int], Tensor]


class Captioner(Protocol):
    """All that the decoders know of S0. Its state is its own, and has a row for each of B images."""

    @property
    def special(self) -> SpecialTokens: ...

    def start(self, features: Tensor) -> Any:
        """The state before the first word, from the images' features (B, ...)."""

    def step(self, words: Tensor, state: Any) -> tuple[Tensor, Any]:
        """The log-probabilities (B, V) of the word after `words` (B,), and the next state."""

    def select(self, state: Any, rows: Tensor) -> Any:
        """The state of those rows, which may repeat."""


@dataclass(frozen=True)
class Scene:
    """Targets that face one pool. Every number is a row of `features`."""

    features: Tensor  # (images, F)
    targets: list[int]
    cell: list[int]  # a target's cell is these and itself, counted once
    distractors: list[int]

    @property
    def pool(self) -> list[int]:
        return self.cell + self.distractors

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
            return torch.as_tensor(self.word_scores(log_p, so_far, cell_size), device=log_p.device).clone()
        return speaker_scores(log_p[..., :cell_size, :], log_p[..., cell_size:, :], self.alpha, self.beta)


def best_words(scores: Tensor, step: int, special: SpecialTokens = SPECIAL_TOKENS) -> Tensor:
    """The best word that may be said, for each row of `scores` (..., V), which is overwritten."""
    scores[..., special.banned_at(step)] = -torch.inf
    return scores.argmax(-1)
