"""Greedy RSA decoding of all the targets of one pool at once, as a trie of their prefixes.

The captions are those of the plain decoder, up to rounding. The work saved:

- The first LSTM reads words alone, so it runs once per prefix, not once per image.
- An image's share of the second LSTM's gates never changes, so it is computed once.
- Targets with the same prefix share the states of all the pool's images, and each adds one row of its own.
- Prefixes that differ in their last word only share the pool's recurrent product.

Shapes: N prefixes, P pool images, A targets still speaking, H the second LSTM's width, V words.
"""

import torch
from torch import Tensor
from torch.nn.functional import linear

from isicbench_systems.isic.captioner import Captioner, LstmState
from isicbench_systems.isic.decoding import Rationality, Scene, best_words
from isicbench_systems.isic.rsa import PoolSummary, scores_from_summary, summarise
from isicbench_systems.vocabulary import END, START

_TARGETS_AT_ONCE = 1024  # bounds memory, however many items share a pool
_CPU_ROWS_AT_ONCE = 640  # keeps a block's gates and logits in the processor's cache


@torch.inference_mode()
def decode_fast(model: Captioner, scene: Scene, speaker: Rationality) -> list[list[int]]:
    return [
        caption
        for start in range(0, len(scene.targets), _TARGETS_AT_ONCE)
        for caption in _decode(model, scene, scene.targets[start : start + _TARGETS_AT_ONCE], speaker)
    ]


def _decode(model: Captioner, scene: Scene, targets: list[int], speaker: Rationality) -> list[list[int]]:
    device, vocabulary_size = scene.features.device, model.config.vocabulary_size
    network = _SplitFusion(model)
    pool = _PoolStates(network, scene)
    target_gates = network.image_gates(scene.features[targets])  # (A, 4H)
    hidden = memory = target_gates.new_zeros(len(targets), model.config.width)
    already_in_cell = torch.tensor([target in scene.cell for target in targets], device=device)

    speaking = torch.arange(len(targets), device=device)  # (A,) which targets have not ended
    prefix_of = torch.zeros_like(speaking)  # (A,)
    parents, last_words = speaking.new_zeros(1), speaking.new_full((1,), START)  # (N,) each
    word_state: LstmState | None = None
    captions = speaking.new_full((len(targets), speaker.max_words + 1), END)

    for step in range(speaker.max_words):
        word_state = word_state and (word_state[0][:, parents], word_state[1][:, parents])
        word_gates, word_state = network.word_gates(last_words, word_state)  # (N, 4H)
        gates = network.recurrent(hidden).add_(target_gates[speaking]).add_(word_gates[prefix_of])
        hidden, memory = _lstm_cell(gates, memory)
        scores = network.log_p(hidden)  # (A, V)
        if speaker.alpha:
            summary = PoolSummary(*(sums[prefix_of] for sums in pool.advance(parents, word_gates)))
            scores = scores_from_summary(scores, already_in_cell[speaking], summary, speaker.alpha, speaker.beta)
        words = captions[speaking, step] = best_words(scores, step)

        going_on = words != END
        speaking, hidden, memory = speaking[going_on], hidden[going_on], memory[going_on]
        if not len(speaking):
            break
        branches, prefix_of = (prefix_of * vocabulary_size + words)[going_on].unique(return_inverse=True)
        parents, last_words = branches // vocabulary_size, branches % vocabulary_size
    return [caption[: caption.index(END)] for caption in captions.tolist()]


class _SplitFusion:
    """The second LSTM's gates, taken apart into the shares of the words, the image and its own state."""

    def __init__(self, model: Captioner) -> None:
        self._model = model
        weights = dict(model.fusion_lstm.named_parameters())
        self._from_words, self._from_image = weights["weight_ih_l0"].chunk(2, dim=1)
        self._from_state = weights["weight_hh_l0"]
        self._bias = weights["bias_ih_l0"] + weights["bias_hh_l0"]

    def image_gates(self, features: Tensor) -> Tensor:
        return linear(self._model.projection(features), self._from_image, self._bias)

    def word_gates(self, words: Tensor, state: LstmState | None) -> tuple[Tensor, LstmState]:
        read, next_state = self._model.word_lstm(self._model.embedding(words)[:, None], state)
        return linear(read[:, 0], self._from_words), next_state

    def recurrent(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self._from_state)

    def log_p(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self._model.output(hidden)
        return logits.log_softmax(-1)


class _PoolStates:
    """The second LSTM's state for every pool image after every live prefix."""

    def __init__(self, network: _SplitFusion, scene: Scene) -> None:
        self._network = network
        self._cell_size = len(scene.cell)
        self._gates = network.image_gates(scene.features[scene.cell + scene.distractors])  # (P, 4H)
        images, width = len(self._gates), self._gates.shape[1] // 4
        self._hidden = self._memory = self._gates.new_zeros(1, images, width)  # (N, P, H)
        self._block = max(1, _CPU_ROWS_AT_ONCE // max(1, images)) if self._gates.is_cpu else _TARGETS_AT_ONCE

    def advance(self, parents: Tensor, word_gates: Tensor) -> PoolSummary:
        """Extend each of `parents` (sorted) by one word, and sum up the next word's probabilities (N, V)."""
        hiddens, memories, summaries = [], [], []
        for block, block_gates in zip(parents.split(self._block), word_gates.split(self._block), strict=True):
            distinct, shared = block.unique_consecutive(return_inverse=True)
            gates = self._network.recurrent(self._hidden.index_select(0, distinct)).add_(self._gates)
            if len(distinct) < len(block):
                gates = gates.index_select(0, shared)
            hidden, memory = _lstm_cell(gates.add_(block_gates[:, None]), self._memory.index_select(0, block))
            log_p = self._network.log_p(hidden)
            summaries.append(summarise(log_p[:, : self._cell_size], log_p[:, self._cell_size :]))
            hiddens.append(hidden)
            memories.append(memory)
        self._hidden, self._memory = torch.cat(hiddens), torch.cat(memories)
        return PoolSummary(*map(torch.cat, zip(*summaries, strict=True)))


def _lstm_cell(gates: Tensor, memory: Tensor) -> LstmState:
    """torch's LSTM update, from `gates` (..., 4H), which are overwritten."""
    # tanh(x) = 2 sigmoid(2x) − 1, which is faster on a CPU, and lets one pass serve all four gates.
    gates.chunk(4, dim=-1)[2].mul_(2)
    admit, keep, candidate, emit = gates.sigmoid_().chunk(4, dim=-1)
    memory = (keep * memory).addcmul_(admit, candidate, value=2).sub_(admit)
    return (2 * memory).sigmoid_().mul_(2).sub_(1).mul_(emit), memory
