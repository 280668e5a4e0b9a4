"""Logistic probes: one linear classifier for each column of a table of truths.

Shapes: N images, F features, K columns.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

_ITERATIONS = 200


class Labelled(NamedTuple):
    features: Tensor  # (N, F)
    truth: Tensor  # (N, K), 0 or 1
    known: Tensor  # (N, K), 0 where an image has no label for the column

    @property
    def rates(self) -> Tensor:
        """How often each column is true. Smoothed, so that none is 0 or 1."""
        return ((self.truth * self.known).sum(0) + 0.5) / (self.known.sum(0) + 1)


class Probes(NamedTuple):
    weight: Tensor  # (F, K)
    bias: Tensor  # (K,)
    rates: Tensor  # (K,) on train

    def logits(self, features: Tensor) -> Tensor:
        return features @ self.weight + self.bias

    def loss(self, data: Labelled) -> Tensor:
        return binary_cross_entropy_with_logits(self.logits(data.features), data.truth, data.known, reduction="sum")


def fit_probes(train: Labelled, val: Labelled, penalties: Sequence[float]) -> tuple[Probes, float]:
    """With the L2 penalty that gives the lowest loss on val."""
    candidates = {penalty: _fitted(train, penalty) for penalty in penalties}
    best = min(candidates, key=lambda penalty: float(candidates[penalty].loss(val)))
    return candidates[best], best


@torch.enable_grad()
def _fitted(train: Labelled, penalty: float) -> Probes:
    weight = torch.zeros(train.features.shape[1], train.truth.shape[1], requires_grad=True)
    prior = train.rates.logit()
    probes = Probes(weight, prior.clone().requires_grad_(), train.rates)
    optimizer = torch.optim.LBFGS(probes[:2], max_iter=_ITERATIONS, history_size=10, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        # The bias is held too, or that of a column which is never true would fall without end.
        size = weight.square().sum() + (probes.bias - prior).square().sum()
        loss = (probes.loss(train) + penalty / 2 * size) / len(train.features)
        loss.backward()
        return loss

    optimizer.step(objective)
    return Probes(*(part.detach() for part in probes))
