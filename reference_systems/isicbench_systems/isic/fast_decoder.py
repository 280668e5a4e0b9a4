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

from isicbench_systems.isic.decoding import Rationality, Scene, best_words
from isicbench_systems.isic.lrcn import Lrcn, LstmState
from isicbench_systems.isic.rsa import PoolSummary, scores_from_summary, summarise
from isicbench_systems.vocabulary import END, START

_TARGETS_AT_ONCE = 1024  # bounds memory, however many items share a pool
_CPU_ROWS_AT_ONCE = 1280  # keeps a block's gates and logits in the processor's cache


@torch.inference_mode()
def decode_fast(model: Lrcn, scene: Scene, speaker: Rationality) -> list[list[int]]:
    network = _SplitNetwork(model)
    return [
        caption
        for start in range(0, len(scene.targets), _TARGETS_AT_ONCE)
        for caption in _decode(network, scene, scene.targets[start : start + _TARGETS_AT_ONCE], speaker)
    ]


def _decode(network: "_SplitNetwork", scene: Scene, targets: list[int], speaker: Rationality) -> list[list[int]]:
    device, config = scene.features.device, network.model.config
    pool = _PoolStates(network, scene)
    target_gates = network.image_gates(scene.features[targets])  # (A, 4H)
    hidden = memory = target_gates.new_zeros(len(targets), config.width)
    already_in_cell = torch.tensor([target in scene.cell for target in targets], device=device)

    speaking = torch.arange(len(targets), device=device)  # (A,) which targets have not ended
    prefix_of = torch.zeros_like(speaking)  # (A,)
    parents, last_words = speaking.new_zeros(1), speaking.new_full((1,), START)  # (N,) each
    word_hidden = word_memory = target_gates.new_zeros(1, config.word_width)  # (N, W) each
    captions = speaking.new_full((len(targets), speaker.max_words + 1), END)

    for step in range(speaker.max_words):
        word_hidden, word_memory = network.read(last_words, *_rows(parents, word_hidden, word_memory))
        word_gates = word_hidden @ network.from_words  # (N, 4H)
        gates = word_gates.index_select(0, prefix_of).add_(target_gates).addmm_(hidden, network.from_state)
        hidden, memory = _lstm_cell(gates, memory)
        scores = network.log_p(hidden)  # (A, V)
        if speaker.alpha:
            summary = PoolSummary(*_rows(prefix_of, *pool.advance(parents, word_gates)))
            scores = scores_from_summary(scores, already_in_cell[speaking], summary, speaker.alpha, speaker.beta)
        words = captions[speaking, step] = best_words(scores, step)

        going_on = (words != END).nonzero()[:, 0]
        if not len(going_on):
            break
        if len(going_on) < len(speaking):
            speaking, prefix_of, words = _rows(going_on, speaking, prefix_of, words)
            target_gates, hidden, memory = _rows(going_on, target_gates, hidden, memory)
        branches, prefix_of = (prefix_of * config.vocabulary_size + words).unique(return_inverse=True)
        parents, last_words = branches // config.vocabulary_size, branches % config.vocabulary_size
    return [caption[: caption.index(END)] for caption in captions.tolist()]


class _SplitNetwork:
    """S0, with each LSTM's gates taken apart into the shares of its inputs and of its own state."""

    def __init__(self, model: Lrcn) -> None:
        self.model = model
        self._from_embedding, self._word_from_state, self._word_bias = _gate_weights(model.word_lstm)
        from_inputs, self.from_state, self._bias = _gate_weights(model.fusion_lstm)
        self.from_words, self._from_image = from_inputs.chunk(2)

    def read(self, words: Tensor, hidden: Tensor, memory: Tensor) -> LstmState:
        """One step of the first LSTM."""
        gates = torch.addmm(self._word_bias, self.model.embedding(words), self._from_embedding)
        return _lstm_cell(gates.addmm_(hidden, self._word_from_state), memory)

    def image_gates(self, features: Tensor) -> Tensor:
        return torch.addmm(self._bias, self.model.projection(features), self._from_image)

    def log_p(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.model.output(hidden)
        return logits.log_softmax(-1)


class _PoolStates:
    """The second LSTM's state for every pool image after every live prefix."""

    def __init__(self, network: _SplitNetwork, scene: Scene) -> None:
        self._network = network
        self._cell_size = len(scene.cell)
        self._gates = network.image_gates(scene.features[scene.cell + scene.distractors])  # (P, 4H)
        images, width = len(self._gates), network.model.config.width
        self._hidden = self._memory = self._gates.new_zeros(1, images, width)  # (N, P, H)
        self._block = max(1, _CPU_ROWS_AT_ONCE // max(1, images)) if self._gates.is_cpu else _TARGETS_AT_ONCE

    def advance(self, parents: Tensor, word_gates: Tensor) -> PoolSummary:
        """Extend each of `parents` (sorted) by one word, and sum up the next word's probabilities (N, V)."""
        hidden, memory = self._hidden.new_empty(2, len(parents), *self._hidden.shape[1:])
        summaries = []
        for start in range(0, len(parents), self._block):
            block = slice(start, start + self._block)
            distinct, shared = parents[block].unique_consecutive(return_inverse=True)
            gates = (self._hidden.index_select(0, distinct) @ self._network.from_state).add_(self._gates)
            if len(distinct) < len(shared):
                gates = gates.index_select(0, shared)
            torch.index_select(self._memory, 0, parents[block], out=memory[block])
            _update(gates.add_(word_gates[block, None]), memory[block], hidden[block])
            log_p = self._network.log_p(hidden[block])
            summaries.append(summarise(log_p[:, : self._cell_size], log_p[:, self._cell_size :]))
        self._hidden, self._memory = hidden, memory
        return PoolSummary(*map(torch.cat, zip(*summaries, strict=True)))


def _rows(index: Tensor, *tensors: Tensor) -> list[Tensor]:
    return [tensor.index_select(0, index) for tensor in tensors]


# tanh(x) = 2 sigmoid(2x) − 1. On a CPU sigmoid is three times as fast, and one pass serves all four gates.
# So the functions below keep an LSTM's candidate and its memory doubled.


def _gate_weights(lstm: torch.nn.LSTM) -> tuple[Tensor, Tensor, Tensor]:
    """The matrices from the input and from the state to the gates, and the bias."""
    from_input, from_state, *biases = lstm.parameters()
    doubling = from_input.new_tensor([1, 1, 2, 1]).repeat_interleave(lstm.hidden_size)
    return from_input.T * doubling, from_state.T * doubling, (biases[0] + biases[1]) * doubling


def _update(gates: Tensor, memory: Tensor, hidden: Tensor) -> None:
    """torch's LSTM step, in place: from `gates` (..., 4H) and `memory` to `memory` and `hidden`."""
    admit, keep, candidate, emit = gates.sigmoid_().chunk(4, dim=-1)
    memory.mul_(keep).addcmul_(admit, candidate, value=4).sub_(admit, alpha=2)
    torch.sigmoid(memory, out=hidden).mul_(2).sub_(1).mul_(emit)


def _lstm_cell(gates: Tensor, memory: Tensor) -> LstmState:
    hidden, memory = torch.empty_like(memory), memory.clone()
    _update(gates, memory, hidden)
    return hidden, memory
