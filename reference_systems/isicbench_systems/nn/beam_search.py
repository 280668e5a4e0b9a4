"""Batched beam search with cached states, for the models that are trained from scratch.

Shapes: B posts, K beams, T words so far, V words.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from isicbench_systems.vocabulary import SPECIAL_TOKENS, SpecialTokens

State = dict[str, Tensor]  # what a decoder carries from word to word; every tensor starts with B
# Gives log-probabilities (B·K, 1, V) for the word after the last ones (B·K, 1), and updates the state.
Step = Callable[[Tensor, State], Tensor]


def beam_search(
    step: Step,
    state: State,
    beams: int,
    max_words: int,
    *,
    repeats: bool = False,
    special: SpecialTokens = SPECIAL_TOKENS,
    restrict: Callable[[Tensor, Tensor], None] | None = None,
) -> list[list[int]]:
    """For each post, the words with the best mean log-probability that the search finds.

    Only with `repeats` may three words in a row come twice. `restrict` may rule out more, in the
    log-probabilities (B·K, V), from the words so far (B·K, T).
    """
    any_tensor = next(iter(state.values()))
    posts, device = len(any_tensor), any_tensor.device
    state = {name: tensor.repeat_interleave(beams, dim=0) for name, tensor in state.items()}
    words = torch.full((posts * beams, 1), special.start, device=device)
    totals = torch.full((posts * beams, 1), -torch.inf, device=device)
    totals[::beams] = 0  # the beams start out equal, so only the first counts
    lengths = torch.zeros_like(totals)
    ended = torch.zeros(posts * beams, dtype=torch.bool, device=device)
    first_beams = torch.arange(posts, device=device)[:, None] * beams

    for position in range(max_words):
        log_p = step(words[:, -1:], state)[:, 0]
        log_p[:, special.banned_at(position)] = -torch.inf
        if not repeats:
            forbid_repeated_ngrams(log_p, words, 3)
        if restrict:
            restrict(log_p, words[:, 1:])
        # An ended beam goes on unchanged, so a post's result does not depend on how long the others take.
        log_p[ended] = -torch.inf
        log_p[ended, special.end] = 0
        lengths = lengths + ~ended[:, None]
        candidates = totals + log_p  # (B·K, V)
        best = (candidates / lengths).view(posts, -1).topk(beams).indices  # (B, K), best first
        parents, chosen = (first_beams + best // log_p.shape[1]).flatten(), (best % log_p.shape[1]).flatten()

        totals, lengths = candidates[parents, chosen][:, None], lengths[parents]
        words, ended = torch.cat([words[parents], chosen[:, None]], dim=1), chosen == special.end
        if ended.all():
            break
        state = {name: tensor.index_select(0, parents) for name, tensor in state.items()}
    return [row[: [*row, special.end].index(special.end)] for row in words[::beams, 1:].tolist()]


def forbid_repeated_ngrams(scores: Tensor, words: Tensor, n: int) -> None:
    """In `scores` (rows, V), rule out each word that would end an n-gram which `words` (rows, T) has already."""
    if words.shape[1] >= n:
        ngrams = words.unfold(1, n, 1)  # (rows, T − n + 1, n)
        repeats = (ngrams[..., :-1] == words[:, None, 1 - n :]).all(-1)
        # Indexing by `repeats` would wait for the device.
        scores.scatter_add_(1, ngrams[..., -1], torch.where(repeats, -torch.inf, 0).to(scores.dtype))
