"""The Transformer's `PoolStates`.

- Keys and values are kept once for each node of the prefixes' trie, and a prefix attends over its ancestors.
- The first layer's self-attention has not seen an image yet, so it runs once per prefix.
- An image's regions never change, so all its prefixes read one copy of their keys and values.

Shapes: Q pools, P images in each, R their regions, G tiles of n prefixes, T words, D the width.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np
from torch import Tensor, nn
from torch.nn.functional import pad

from isicbench.support.cache import Array
from isicbench.support.cpu_kernels import linear
from isicbench_systems.isic.fast.attention import MaskedAttention, SparseAttention, attend_by_tile
from isicbench_systems.isic.fast.pools import Footprint
from isicbench_systems.isic.fast.trie import Block, Prefixes, upload
from isicbench_systems.nn.blocks import Attention, DecoderLayer, TransformerDecoder, with_positions

# Room is made for captions this long that share no word. Should longer ones not fit, the caches grow.
_USUAL_WORDS = 20
_CPU_LOGITS_AT_ONCE = 1 << 19  # they are read several times, so they should stay in the processor's cache


class _Ancestry(NamedTuple):
    """The nodes that a block writes and reads."""

    own: slice
    attend: SparseAttention | MaskedAttention


class TransformerPool:
    def __init__(
        self,
        decoder: TransformerDecoder,
        embed: Callable[[Tensor], Tensor],
        output: tuple[Tensor, Tensor],
        features: Tensor,
        hypotheses: int,
        max_words: int,
    ) -> None:
        """The captioner's parts, with the weight and bias of its logits, and the encoded regions (Q, P, R, D)."""
        self._decoder, self._embed, self._output = decoder, embed, output
        pools, self._images, _, width = features.shape
        by_image = features.transpose(0, 1).contiguous()
        # Each layer's keys and values (P, Q, R, 2D).
        self._regions = [_apply(_cross_attention(layer).key_value, by_image) for layer in decoder.stack]
        self._nodes, capacity = 0, hypotheses * min(max_words, _USUAL_WORDS)
        rows = [1, *[self._images] * (len(decoder.stack) - 1)]
        self._caches = [features.new_empty(count, capacity, 2 * width) for count in rows]  # (P or 1, nodes, 2D)
        self._paths = np.zeros((pools, 0), dtype=np.int64)  # (S, T) each slot's nodes

    @staticmethod
    def footprint(decoder: TransformerDecoder, regions: int, words: int, max_words: int) -> Footprint:
        layers, width = len(decoder.stack), decoder.norm.normalized_shape[0]
        seen, past = 2 * width * regions, 2 * width * min(max_words, _USUAL_WORDS)  # one layer's keys and values
        working = seen + past + 8 * width + 4 * words  # a block copies those that it attends over
        return Footprint(image=(layers + 1) * seen, kept=max(1, layers - 1) * past, working=working)

    def advance(self, prefixes: Prefixes) -> Iterator[Tensor]:
        first, self._nodes = self._nodes, self._nodes + len(prefixes.parents)
        self._paths = np.column_stack([self._paths[prefixes.parents], np.arange(first, self._nodes)])
        ancestries = [self._ancestry(self._paths[block.slots], block.tiles) for block in prefixes.blocks]
        return self._step(upload(prefixes.words, self._caches[0].device), prefixes.blocks, ancestries)

    def _ancestry(self, paths: Array, tiles: int) -> _Ancestry:
        device = self._caches[0].device
        way = SparseAttention if device.type == "cpu" else MaskedAttention
        return _Ancestry(slice(paths[0, -1], paths[-1, -1] + 1), way(paths, tiles, device))

    def _step(self, words: Tensor, blocks: Sequence[Block], ancestries: Sequence[_Ancestry]) -> Iterator[Tensor]:
        for number, cache in enumerate(self._caches):
            if self._nodes > cache.shape[1]:
                self._caches[number] = pad(cache, (0, 0, 0, 4 * len(words)))
        embedded = with_positions(self._embed(words[:, None]), self._paths.shape[1] - 1).transpose(0, 1)  # (1, S, D)
        logits = self._images * len(self._output[1])
        for block, ancestry in zip(blocks, ancestries, strict=True):
            states = self._states(embedded[:, block.slots], block, ancestry)
            for some in states.split(max(1, _CPU_LOGITS_AT_ONCE // logits) if states.is_cpu else len(states)):
                yield linear(some, *self._output).log_softmax(-1)

    def _states(self, x: Tensor, block: Block, ancestry: _Ancestry) -> Tensor:
        """The decoder, from the last words (1, G·n, D) to (G·n, P, D)."""
        for layer, cache, regions in zip(self._decoder.stack, self._caches, self._regions, strict=True):
            x = _attend_to_ancestors(layer.self_attention, layer.self_norm(x), cache, ancestry).add_(x)
            x = _attend_to_regions(_cross_attention(layer), layer.cross_norm(x), regions[:, block.pools]).add_(x)
            hidden = _apply(layer.feed_forward.expand, layer.feed_forward.norm(x), relu=True)
            x = _apply(layer.feed_forward.output, hidden).add_(x)
        states: Tensor = self._decoder.norm(x.transpose(0, 1))
        return states


def _attend_to_ancestors(attention: Attention, x: Tensor, cache: Tensor, ancestry: _Ancestry) -> Tensor:
    """From and to (P or 1, G·n, D). The prefixes' own keys and values go into the cache first."""
    cache[:, ancestry.own] = _apply(attention.key_value, x)
    return _apply(attention.output, ancestry.attend(attention.heads, _apply(attention.query, x), cache))


def _attend_to_regions(attention: Attention, x: Tensor, regions: Tensor) -> Tensor:
    """From (P or 1, G·n, D) to (P, G·n, D)."""
    queries = _apply(attention.query, x).expand(len(regions), -1, -1)
    return _apply(attention.output, attend_by_tile(attention.heads, queries, regions))


def _apply(layer: nn.Linear, x: Tensor, relu: bool = False) -> Tensor:
    return linear(x, layer.weight, layer.bias, relu=relu)


def _cross_attention(layer: DecoderLayer) -> Attention:
    return cast(Attention, layer.cross_attention.within[0])
