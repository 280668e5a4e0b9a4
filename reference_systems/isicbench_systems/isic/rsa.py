"""One step of an issue-sensitive RSA speaker, as pure functions of log-probabilities.

With p_i(w) the literal speaker's probability of word w for image i, after the shared prefix:

    U1(w) = log( Σ_cell p_i(w) / Σ_all p_i(w) )
    U2(w) = the entropy of p_i(w), normalised over the cell
    score(w) = log p_target(w) + α ((1 − β) U1(w) + β U2(w))

`speaker_scores` is that, literally. `summarise` and `scores_from_summary` give the same in two stages, so
that many targets can share the work on one pool. Shapes: C cell images, D distractors, V words.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

# Keeps exp() clear of zero and of slow subnormal numbers. No word this unlikely is ever chosen.
_LOG_FLOOR = -60.0
_LN_2 = math.log(2)


def utilities(cell: Tensor, distractors: Tensor) -> tuple[Tensor, Tensor]:
    """U1 and U2, each (..., V), from log-probabilities (..., C, V) and (..., D, V)."""
    everyone = torch.cat([cell, distractors], dim=-2).clamp(min=_LOG_FLOOR)
    listener = everyone.log_softmax(dim=-2)[..., : cell.shape[-2], :]  # log L1(i | w), with a flat prior
    within_cell = listener.log_softmax(dim=-2)
    return listener.logsumexp(dim=-2), -(within_cell.exp() * within_cell).sum(dim=-2)


def speaker_scores(cell: Tensor, distractors: Tensor, alpha: float, beta: float) -> Tensor:
    """Scores (..., V). The target is the cell's first row."""
    informativeness, entropy = utilities(cell, distractors)
    return cell[..., 0, :] + alpha * ((1 - beta) * informativeness + beta * entropy)


def speaker_log_p(log_p: Tensor, cell_size: int, alpha: float, beta: float) -> Tensor:
    """The scores as a distribution over words, which beams need, from the cell's rows and then the distractors'."""
    return speaker_scores(log_p[..., :cell_size, :], log_p[..., cell_size:, :], alpha, beta).log_softmax(-1)


class PoolSummary(NamedTuple):
    """All that U1 and U2 need of a pool, each (..., V)."""

    cell_p: Tensor  # Σ p over the cell
    cell_p_log_p: Tensor  # Σ p log p over the cell
    distractor_p: Tensor  # Σ p over the distractors


def summarise(log_p: Tensor, cell_size: int) -> PoolSummary:
    """Sum up log-probabilities (..., C + D, V), which are overwritten. Either side may be empty."""
    # In base 2, because on AMD's processors torch's exp2 is more than twice as fast as its exp.
    log2_p = log_p.clamp_(min=_LOG_FLOOR).mul_(1 / _LN_2)
    cell, others = log2_p[..., :cell_size, :], log2_p[..., cell_size:, :]
    p = cell.exp2()
    return PoolSummary(p.sum(-2), p.mul_(cell).sum(-2).mul_(_LN_2), others.exp2_().sum(-2))


def scores_from_summary(
    target: Tensor, already_in_cell: Tensor, pool: PoolSummary, alpha: float, beta: float
) -> Tensor:
    """Scores (..., V) for targets (..., V). Where `already_in_cell` (...), the pool has counted the target."""
    log_p = target.clamp(min=_LOG_FLOOR)
    p = log_p.exp() * ~already_in_cell[..., None]
    cell_p = pool.cell_p + p
    log_cell_p = cell_p.log()
    informativeness = log_cell_p - (cell_p + pool.distractor_p).log()
    entropy = log_cell_p - (pool.cell_p_log_p + p * log_p) / cell_p
    return target + alpha * ((1 - beta) * informativeness + beta * entropy)
