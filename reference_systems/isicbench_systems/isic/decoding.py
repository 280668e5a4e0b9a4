"""What the decoders share: the problem that they solve, and the words that may be said."""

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


def banned_words(step: int) -> list[int]:
    return [PAD, START, UNKNOWN, *([END] if step == 0 else [])]


def best_words(scores: Tensor, step: int) -> Tensor:
    """The best word that may be said, for each row of `scores` (..., V), which is overwritten."""
    scores[..., banned_words(step)] = -torch.inf
    return scores.argmax(-1)
