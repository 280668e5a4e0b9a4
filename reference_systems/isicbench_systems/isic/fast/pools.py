"""S0's states for the images of a batch's pools, as the fast decoder asks for them.

Shapes: Q pools, P images in each, S slots of prefixes, V words.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol, cast

import numpy as np
from torch import Tensor

from isicbench_systems.isic.decoding import Captioner
from isicbench_systems.isic.fast.trie import Prefixes, upload


@dataclass(frozen=True)
class Footprint:
    """How many numbers a captioner holds. A row is one image after one prefix."""

    image: int  # for an image, whatever the prefixes
    kept: int  # for a row, from step to step
    working: int  # for a row, while its block is computed


class PoolStates(Protocol):
    def advance(self, prefixes: Prefixes) -> Iterator[Tensor]:
        """The next word's log-probabilities, for a few slots at a time: (s, P, V). The caller may overwrite them.

        The call makes the uploads, and iterating launches the kernels.
        """


class PoolCaptioner(Captioner, Protocol):
    def footprint(self, max_words: int) -> Footprint: ...

    def pool_states(self, features: Tensor, hypotheses: int, max_words: int) -> PoolStates:
        """The states before the first word, from the pools' features (Q, P, ...)."""


def with_pool_states(model: Captioner) -> PoolCaptioner:
    return cast(PoolCaptioner, model) if hasattr(model, "pool_states") else _SteppedCaptioner(model)


class _SteppedCaptioner:
    """A user's captioner, with pool states from its `select` and `step` alone."""

    def __init__(self, model: Captioner) -> None:
        self.special, self.start, self.step, self.select = model.special, model.start, model.step, model.select

    def footprint(self, max_words: int) -> Footprint:
        return Footprint(image=0, kept=50_000, working=10_000)  # a guess, which gives a CPU about 5,000 rows

    def pool_states(self, features: Tensor, hypotheses: int, max_words: int) -> PoolStates:
        return _SteppedPool(cast(Captioner, self), features)


class _SteppedPool:
    """All rows are one batch, since states of an unknown kind cannot be joined."""

    def __init__(self, model: Captioner, features: Tensor) -> None:
        self._model, self._state = model, model.start(features.flatten(0, 1))
        self._images, self._device = features.shape[1], features.device

    def advance(self, prefixes: Prefixes) -> Iterator[Tensor]:
        rows = (prefixes.parents[:, None] * self._images + np.arange(self._images)).flatten()
        return self._step(upload(rows, self._device), upload(prefixes.words.repeat(self._images), self._device))

    def _step(self, rows: Tensor, words: Tensor) -> Iterator[Tensor]:
        log_p, self._state = self._model.step(words, self._model.select(self._state, rows))
        yield log_p.unflatten(0, (-1, self._images)).clone()
