"""The LRCN's `PoolStates`, with each LSTM's gates taken apart into the shares of its inputs and of its own state.

- The first LSTM reads words alone, so it runs once per prefix, not once per image.
- An image's share of the second LSTM's gates never changes, so it is computed once.
- Prefixes that differ in their last word only share the pool's recurrent product.

Shapes: N prefixes, P pool images, W the first LSTM's width, H the second's, V words.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from isicbench_systems.isic.decoding import prefix_blocks


class LrcnPool:
    most_prefixes = 1024

    def __init__(
        self, embedding: nn.Module, word_lstm: nn.LSTM, fusion_lstm: nn.LSTM, output: nn.Module, images: Tensor
    ) -> None:
        """The LRCN's layers, and the pool's projected images (P, W)."""
        self._embedding, self._output = embedding, output
        self._from_embedding, self._word_from_state, self._word_bias = _gate_weights(word_lstm)
        from_inputs, self._from_state, bias = _gate_weights(fusion_lstm)
        self._from_words, from_image = from_inputs.chunk(2)
        self._image_gates = torch.addmm(bias, images, from_image)  # (P, 4H)
        self._word_hidden = self._word_memory = images.new_zeros(1, word_lstm.hidden_size)  # (N, W)
        self._hidden = self._memory = images.new_zeros(1, len(images), fusion_lstm.hidden_size)  # (N, P, H)

    def advance(self, parents: Tensor, words: Tensor) -> Iterator[Tensor]:
        word_gates = self._read(parents, words) @ self._from_words  # (N, 4H)
        hidden, memory = self._hidden.new_empty(2, len(parents), *self._hidden.shape[1:])
        for block in prefix_blocks(parents, len(self._image_gates)):
            distinct, shared = parents[block].unique_consecutive(return_inverse=True)
            gates = (self._hidden.index_select(0, distinct) @ self._from_state).add_(self._image_gates)
            if len(distinct) < len(shared):
                gates = gates.index_select(0, shared)
            torch.index_select(self._memory, 0, parents[block], out=memory[block])
            _update(gates.add_(word_gates[block, None]), memory[block], hidden[block])
            yield self._output(hidden[block]).log_softmax(-1)
        self._hidden, self._memory = hidden, memory

    def _read(self, parents: Tensor, words: Tensor) -> Tensor:
        """One step of the first LSTM."""
        hidden, memory = self._word_hidden[parents], self._word_memory[parents]
        gates = torch.addmm(self._word_bias, self._embedding(words), self._from_embedding)
        _update(gates.addmm_(hidden, self._word_from_state), memory, hidden)
        self._word_hidden, self._word_memory = hidden, memory
        return hidden


# tanh(x) = 2 sigmoid(2x) − 1. On a CPU sigmoid is three times as fast, and one pass serves all four gates.
# So the functions below keep an LSTM's candidate and its memory doubled.


def _gate_weights(lstm: nn.LSTM) -> tuple[Tensor, Tensor, Tensor]:
    """The matrices from the input and from the state to the gates, and the bias."""
    from_input, from_state, *biases = lstm.parameters()
    doubling = from_input.new_tensor([1, 1, 2, 1]).repeat_interleave(lstm.hidden_size)
    return from_input.T * doubling, from_state.T * doubling, (biases[0] + biases[1]) * doubling


def _update(gates: Tensor, memory: Tensor, hidden: Tensor) -> None:
    """torch's LSTM step, in place: from `gates` (..., 4H) and `memory` to `memory` and `hidden`."""
    admit, keep, candidate, emit = gates.sigmoid_().chunk(4, dim=-1)
    memory.mul_(keep).addcmul_(admit, candidate, value=4).sub_(admit, alpha=2)
    torch.sigmoid(memory, out=hidden).mul_(2).sub_(1).mul_(emit)
