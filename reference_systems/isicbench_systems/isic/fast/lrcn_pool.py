"""The LRCN's `PoolStates`, with each LSTM's gates taken apart into the shares of its inputs and of its own state.

- The first LSTM reads words alone, so it runs once per prefix, not once per image.
- An image's share of the second LSTM's gates never changes, so it is computed once.

Shapes: Q pools, P images in each, S slots of prefixes, W the first LSTM's width, H the second's, V words.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from isicbench.support.cpu_kernels import linear
from isicbench_systems.isic.fast.pools import Footprint
from isicbench_systems.isic.fast.trie import Block, Prefixes, upload


class LrcnPool:
    def __init__(
        self, embedding: nn.Module, word_lstm: nn.LSTM, fusion_lstm: nn.LSTM, output: nn.Linear, images: Tensor
    ) -> None:
        """The LRCN's layers, and the pools' projected images (Q, P, W)."""
        self._embedding, self._output = embedding, output
        self._from_embedding, self._word_from_state, self._word_bias = _gate_weights(word_lstm)
        from_inputs, self._from_state, bias = _gate_weights(fusion_lstm)
        self._from_words, from_image = (half.contiguous() for half in from_inputs.chunk(2, dim=1))
        self._image_gates = linear(images, from_image, bias)  # (Q, P, 4H)
        self._word_hidden = self._word_memory = images.new_zeros(len(images), word_lstm.hidden_size)  # (S, W)
        self._hidden = self._memory = images.new_zeros(*images.shape[:2], fusion_lstm.hidden_size)  # (S, P, H)

    @staticmethod
    def footprint(width: int, words: int) -> Footprint:
        # A row keeps an output and a memory, of this step and of the last.
        return Footprint(image=4 * width, kept=4 * width, working=9 * width + 4 * words)

    def advance(self, prefixes: Prefixes) -> Iterator[Tensor]:
        parents, words = (upload(array, self._hidden.device) for array in (prefixes.parents, prefixes.words))
        return self._step(parents, words, prefixes.blocks)

    def _step(self, parents: Tensor, words: Tensor, blocks: Sequence[Block]) -> Iterator[Tensor]:
        word_gates = linear(self._read(parents, words), self._from_words)  # (S, 4H)
        hidden, memory = self._hidden.new_empty(2, len(parents), *self._hidden.shape[1:])
        for slots, tiles, pools in blocks:
            gates = linear(self._hidden.index_select(0, parents[slots]), self._from_state)
            gates.unflatten(0, (tiles, -1)).add_(self._image_gates[pools][:, None])
            torch.index_select(self._memory, 0, parents[slots], out=memory[slots])
            _update(gates.add_(word_gates[slots, None]), memory[slots], hidden[slots])
            yield linear(hidden[slots], self._output.weight, self._output.bias).log_softmax(-1)
        self._hidden, self._memory = hidden, memory

    def _read(self, parents: Tensor, words: Tensor) -> Tensor:
        """One step of the first LSTM."""
        hidden, memory = self._word_hidden[parents], self._word_memory[parents]
        gates = linear(self._embedding(words), self._from_embedding, self._word_bias)
        _update(gates.add_(linear(hidden, self._word_from_state)), memory, hidden)
        self._word_hidden, self._word_memory = hidden, memory
        return hidden


# tanh(x) = 2 sigmoid(2x) − 1. On a CPU sigmoid is three times as fast, and one pass serves all four gates.
# So the functions below keep an LSTM's candidate and its memory doubled.


def _gate_weights(lstm: nn.LSTM) -> tuple[Tensor, Tensor, Tensor]:
    """The matrices from the input and from the state to the gates, and the bias."""
    from_input, from_state, *biases = lstm.parameters()
    doubling = from_input.new_tensor([1, 1, 2, 1]).repeat_interleave(lstm.hidden_size)
    return from_input * doubling[:, None], from_state * doubling[:, None], (biases[0] + biases[1]) * doubling


def _update(gates: Tensor, memory: Tensor, hidden: Tensor) -> None:
    """torch's LSTM step, in place: from `gates` (..., 4H) and `memory` to `memory` and `hidden`."""
    admit, keep, candidate, emit = gates.sigmoid_().chunk(4, dim=-1)
    memory.mul_(keep).addcmul_(admit, candidate, value=4).sub_(admit, alpha=2)
    torch.sigmoid(memory, out=hidden).mul_(2).sub_(1).mul_(emit)
