"""What the two decoders share: the problem that they solve, and the words that may be said."""

from dataclasses import dataclass

import torch
from torch import Tensor

from isicbench_systems.vocabulary import END, PAD, START, UNKNOWN


@dataclass(frozen=True)
class Scene:
    """Targets that face one pool. Every number is a row of `features`."""

    features: Tensor  # (images, F)
    targets: list[int]
    cell: list[int]  # a target's cell is these and itself, counted once
    distractors: list[int]


@dataclass(frozen=True)
class Rationality:
    alpha: float
    beta: float
    max_words: int


def best_words(scores: Tensor, step: int) -> Tensor:
    """The best word that may be said, for each row of `scores` (..., V), which is overwritten."""
    scores[..., [PAD, START, UNKNOWN, *([END] if step == 0 else [])]] = -torch.inf
    return scores.argmax(-1)
