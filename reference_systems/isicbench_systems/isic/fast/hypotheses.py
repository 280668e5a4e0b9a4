"""One step of a batch's captions on the device, which the host waits for only once, to read the best words.

Hypotheses with the same prefix share the states of all their pool's images, and each adds one row for its target.
Shapes: A hypotheses, T words so far, V words.
"""

from collections.abc import Sequence

import numpy as np
import torch

from isicbench.support.cache import Array
from isicbench_systems.isic.decoding import Rationality, Scene
from isicbench_systems.isic.fast.pools import PoolCaptioner
from isicbench_systems.isic.fast.scorers import SummaryScorer, VariantScorer
from isicbench_systems.isic.fast.trie import Trie, upload


class Hypotheses:
    """Captions in the making, as an `Extend`. At first, each target of each scene has an empty one."""

    def __init__(self, model: PoolCaptioner, scenes: Sequence[Scene], speaker: Rationality, block_rows: int) -> None:
        self._model, self._speaker, self._device = model, speaker, scenes[0].features.device
        counts, images = [len(scene.targets) for scene in scenes], len(scenes[0].pool)
        banned = (upload(np.array(model.special.banned_at(step), np.int64), self._device) for step in (0, 1))
        self._banned_first, self._banned = banned
        self._state = model.start(torch.cat([scene.features[scene.targets] for scene in scenes]))
        self._pool = None
        if images:
            features = torch.stack([scene.features[scene.pool] for scene in scenes])
            self._pool = model.pool_states(features, sum(counts) * speaker.beams, speaker.max_words)
        self._trie = Trie(len(scenes), max(1, block_rows // max(1, images)), self._device)
        self._prefix_of, self._target_of = np.arange(len(scenes)).repeat(counts), np.arange(sum(counts))
        self._scorer = (
            VariantScorer(scenes, speaker, self._banned, block_rows)
            if speaker.word_scores
            else SummaryScorer(scenes, speaker)
        )

    def __call__(self, parents: Array, said: Array) -> tuple[Array, Array]:
        speaker, position = self._speaker, said.shape[1]
        words = said[:, -1] if position else np.full(len(parents), self._model.special.start)
        all_go_on = np.array_equal(parents, np.arange(len(self._target_of)))
        self._target_of, slots, blocks = self._target_of[parents], np.zeros_like(parents), iter(list[torch.Tensor]())
        if self._pool:
            prefixes, self._prefix_of = self._trie.grow(self._prefix_of[parents], words)
            slots, blocks = self._trie.slot_of[self._prefix_of], self._pool.advance(prefixes)
        self._scorer.prepare(self._target_of, slots)
        rows, last_words, all_words = (upload(array, self._device) for array in (parents, words.copy(), said))

        state = self._state if all_go_on else self._model.select(self._state, rows)
        log_p, self._state = self._model.step(last_words, state)
        scores = self._scorer.scores(log_p, blocks, rows, last_words)
        if speaker.beams > 1:  # banned first, or a beam would lose the share that goes to those words
            scores = scores.index_fill_(1, self._banned, -torch.inf).log_softmax(-1)
        scores.index_fill_(1, self._banned if position else self._banned_first, -torch.inf)
        speaker.restrict(scores, all_words)
        if speaker.beams == 1:
            return scores.argmax(-1, keepdim=True).cpu().numpy(), np.zeros((len(parents), 1))
        best = scores.topk(min(speaker.beams, scores.shape[1]))
        return best.indices.cpu().numpy(), best.values.cpu().double().numpy()
