"""Greedy and beam search on the host, from each hypothesis's best few words. It ranks as `nn/beam_search.py` does.

Shapes: B targets, K beams, A live hypotheses, T words so far, k best words.
"""

from collections.abc import Callable

import numpy as np

from isicbench.support.cache import Array
from isicbench_systems.isic.decoding import Rationality
from isicbench_systems.vocabulary import SpecialTokens

# From each hypothesis's parent in the last call (A,) and its words (A, T), to its best next words and their
# log-probabilities, each (A, k). In the first call, the parents are the targets.
Extend = Callable[[Array, Array], tuple[Array, Array]]


def search(extend: Extend, targets: int, speaker: Rationality, special: SpecialTokens) -> list[list[int]]:
    shape, each = (targets, speaker.beams), np.arange(targets)[:, None]
    said, parents = np.zeros((*shape, 0), dtype=np.int64), np.broadcast_to(each, shape)
    totals, lengths = np.full(shape, -np.inf), np.zeros(shape)
    totals[:, 0] = 0  # the beams start out equal, so only the first counts
    live = totals == 0
    for _ in range(speaker.max_words):
        # A variant's `word_scores` sees all of a target's beams, as in the beam decoder.
        asked = np.broadcast_to(live.any(1, keepdims=True), shape) if speaker.word_scores else live
        best_words, log_p = (part[live[asked]] for part in extend(parents[asked], said[asked]))
        words = np.full((*shape, best_words.shape[1]), special.end)  # (B, K, k)
        candidates = np.full(words.shape, -np.inf)
        candidates[..., 0] = totals  # an ended beam goes on unchanged
        words[live], candidates[live] = best_words, totals[live][:, None] + log_p
        lengths = lengths + live

        means = (candidates / np.maximum(lengths, 1)[..., None]).reshape(targets, -1)
        beam, place = np.divmod(np.argsort(-means, kind="stable")[:, : speaker.beams], words.shape[-1])
        chosen, totals, lengths = words[each, beam, place], candidates[each, beam, place], lengths[each, beam]
        said = np.concatenate([said[each, beam], chosen[..., None]], axis=-1)
        parents = (asked.cumsum() - 1).reshape(shape)[each, beam]
        live = (chosen != special.end) & (totals > -np.inf)
        if not live.any():
            break
    return [caption[: [*caption, special.end].index(special.end)] for caption in said[:, 0].tolist()]
