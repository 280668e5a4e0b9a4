"""RSA decoding of all the targets of one pool at once, as a trie of their prefixes, for any `Captioner`.

The captions are those of the plain and the beam decoder, up to rounding. Hypotheses with the same prefix share the
states of all the pool's images, and each adds one row of its own.

Shapes: A hypotheses (a target has one per beam), N distinct prefixes, P pool images, V words.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from isicbench_systems.isic.decoding import Captioner, PoolStates, Rationality, Scene, best_words
from isicbench_systems.isic.rsa import PoolSummary, scores_from_summary, summarise
from isicbench_systems.nn.beam_search import State, beam_search

_TARGETS_AT_ONCE = 1024  # bounds memory, however many items share a pool
_WORD_BITS = 32


@torch.inference_mode()
def decode_fast(model: Captioner, scene: Scene, speaker: Rationality) -> list[list[int]]:
    """With the paper's word scores, since only these can be worked out from a summary of the pool."""
    waiting, captions = list(dict.fromkeys(scene.targets)), dict[int, list[int]]()
    search = _greedy if speaker.beams == 1 else _with_beams
    while waiting:
        pool = _pool_states(model, scene) if speaker.alpha else None
        count = max(1, min(_TARGETS_AT_ONCE, pool.most_prefixes if pool else _TARGETS_AT_ONCE) // speaker.beams)
        targets, waiting = waiting[:count], waiting[count:]
        captions.update(zip(targets, search(_Hypotheses(model, scene, targets, pool, speaker)), strict=True))
    return [captions[target] for target in scene.targets]


class _Hypotheses:
    """Captions in the making. At first, each target has an empty one."""

    def __init__(
        self, model: Captioner, scene: Scene, targets: list[int], pool: PoolStates | None, speaker: Rationality
    ) -> None:
        self.special, self.speaker = model.special, speaker
        self.first = torch.arange(len(targets), device=scene.features.device)
        self._model, self._pool, self._cell_size = model, pool, len(scene.cell)
        self._state = model.start(scene.features[targets])
        self._already_in_cell = torch.tensor([target in scene.cell for target in targets], device=self.first.device)
        self._prefix_of = torch.zeros_like(self.first)

    def extend(self, parents: Tensor, words: Tensor) -> Tensor:
        """The hypotheses become `parents` (A,), each followed by its word. Gives the next word's scores (A, V)."""
        log_p, self._state = self._model.step(words, self._model.select(self._state, parents))
        if not self._pool:
            return log_p.clone()
        self._already_in_cell = self._already_in_cell[parents]
        branches, self._prefix_of = ((self._prefix_of[parents] << _WORD_BITS) + words).unique(return_inverse=True)
        blocks = self._pool.advance(branches >> _WORD_BITS, branches % (1 << _WORD_BITS))
        summaries = [summarise(block[:, : self._cell_size], block[:, self._cell_size :]) for block in blocks]
        own = PoolSummary(*(torch.cat(sums).index_select(0, self._prefix_of) for sums in zip(*summaries, strict=True)))
        return scores_from_summary(log_p, self._already_in_cell, own, self.speaker.alpha, self.speaker.beta)


def _greedy(hypotheses: _Hypotheses) -> list[list[int]]:
    special, max_words = hypotheses.special, hypotheses.speaker.max_words
    speaking = parents = hypotheses.first
    words = torch.full_like(speaking, special.start)
    captions = speaking.new_full((len(speaking), max_words + 1), special.end)
    for step in range(max_words):
        scores = hypotheses.extend(parents, words)
        hypotheses.speaker.restrict(scores, captions[speaking, :step])
        words = captions[speaking, step] = best_words(scores, step, special)
        parents = (words != special.end).nonzero()[:, 0]
        if not len(parents):
            break
        speaking, words = speaking[parents], words[parents]
    return [caption[: caption.index(special.end)] for caption in captions.tolist()]


def _with_beams(hypotheses: _Hypotheses) -> list[list[int]]:
    special, speaker = hypotheses.special, hypotheses.speaker

    def step(words: Tensor, beams: State) -> Tensor:
        is_first = not beams["started"].any()  # the start token may also be the end token
        live = ((words[:, 0] != special.end) | is_first).nonzero()[:, 0]
        scores = hypotheses.extend(beams["hypothesis"][live], words[live, 0])
        scores[:, list(special.banned)] = -torch.inf  # or a beam would lose the share that goes to these
        beams["hypothesis"][live] = torch.arange(len(live), device=live.device)
        beams["started"].fill_(True)
        return scores.new_zeros(len(words), scores.shape[1]).index_copy_(0, live, scores.log_softmax(-1))[:, None]

    start = {"hypothesis": hypotheses.first, "started": torch.zeros_like(hypotheses.first, dtype=torch.bool)}
    return beam_search(
        step, start, speaker.beams, speaker.max_words, repeats=True, special=special, restrict=speaker.restrict
    )


def _pool_states(model: Captioner, scene: Scene) -> PoolStates | None:
    if not (images := scene.cell + scene.distractors):
        return None
    own = getattr(model, "pool_states", None)
    return own(scene.features[images]) if own else _SteppedPool(model, scene.features[images])


class _SteppedPool:
    """`PoolStates` from a captioner's `select` and `step` alone, with a row for each prefix and image."""

    most_prefixes = 64  # they are all one batch, of a model whose size is unknown

    def __init__(self, model: Captioner, features: Tensor) -> None:
        self._model, self._state = model, model.start(features)
        self._images = torch.arange(len(features), device=features.device)

    def advance(self, parents: Tensor, words: Tensor) -> Iterator[Tensor]:
        count = len(self._images)
        state = self._model.select(self._state, (parents[:, None] * count + self._images).flatten())
        log_p, self._state = self._model.step(words.repeat_interleave(count), state)
        yield log_p.unflatten(0, (-1, count))
