"""The Transformer's `PoolStates`.

- Keys and values are kept once for each node of the prefixes' trie, and a prefix attends to its ancestors.
- The first layer's self-attention has not seen an image yet, so it runs once per prefix.
- An image's regions never change, so the cross-attention's query and output matrices are multiplied into them.

Shapes: P pool images, R their regions, N prefixes, n those of one block, T their words, D the width, H heads.
"""

from collections.abc import Callable, Iterator
from typing import cast

import torch
from torch import Tensor
from torch.nn.functional import linear

from isicbench_systems.isic.decoding import prefix_blocks
from isicbench_systems.nn.blocks import Attention, DecoderLayer, TransformerDecoder, with_positions

_CACHE_BYTES = 1 << 30  # for one pool's keys and values, if no two of its captions shared a word
_USUAL_WORDS = 20
_CPU_LOGITS_AT_ONCE = 1 << 18  # they are read several times, so they should stay in the processor's cache

_Layer = Callable[[Tensor], Tensor]


class TransformerPool:
    def __init__(
        self, decoder: TransformerDecoder, embed: _Layer, logits: _Layer, words: int, features: Tensor
    ) -> None:
        """The captioner's parts, the size of its vocabulary, and the pool's encoded regions (P, R, D)."""
        self._decoder, self._embed, self._logits, self._vocabulary_size = decoder, embed, logits, words
        self._images, width = len(features), features.shape[-1]
        self._regions = [_FoldedRegions(layer, features) for layer in decoder.stack]
        rows = [1, *[len(features)] * (len(decoder.stack) - 1)]
        node_bytes = sum(rows) * 2 * width * features.element_size()
        self.most_prefixes = _CACHE_BYTES // (node_bytes * _USUAL_WORDS)
        self._caches = [features.new_empty(0, count, 2 * width) for count in rows]  # (nodes, P or 1, 2D)
        self._paths = torch.zeros(1, 0, dtype=torch.long, device=features.device)  # (N, T) each prefix's nodes

    def advance(self, parents: Tensor, words: Tensor) -> Iterator[Tensor]:
        position = self._paths.shape[1]
        self._add_nodes(self._paths[parents])
        embedded = with_positions(self._embed(words[:, None]), position).transpose(0, 1)  # (1, N, D)
        at_once = max(1, _CPU_LOGITS_AT_ONCE // (self._images * self._vocabulary_size)) if words.is_cpu else len(words)
        for block in prefix_blocks(parents, self._images):
            for states in self._states(embedded[:, block], self._paths[block]).split(at_once):
                yield self._logits(states).log_softmax(-1)

    def _states(self, x: Tensor, paths: Tensor) -> Tensor:
        """The decoder, from the last words (1, n, D) to (n, P, D)."""
        nodes, places = paths.unique(return_inverse=True)
        is_ancestor = torch.zeros(1, len(paths), len(nodes), dtype=torch.bool, device=nodes.device)
        is_ancestor[0].scatter_(1, places, True)
        for layer, cache, regions in zip(self._decoder.stack, self._caches, self._regions, strict=True):
            normed = layer.self_norm(x)
            cache.index_copy_(0, paths[:, -1], layer.self_attention.key_value(normed).transpose(0, 1))
            x = layer.self_attention(normed, cache.index_select(0, nodes).transpose(0, 1), is_ancestor).add_(x)
            x = regions.add_context(x, layer.cross_norm(x))
            # In place, which a model in training could not be.
            expand, output = layer.feed_forward.expand, layer.feed_forward.output
            hidden = linear(layer.feed_forward.norm(x), expand.weight).add_(expand.bias).relu_()
            x.flatten(0, 1).addmm_(hidden.flatten(0, 1), output.weight.T).add_(output.bias)
        states: Tensor = self._decoder.norm(x.transpose(0, 1))
        return states

    def _add_nodes(self, ancestors: Tensor) -> None:
        """A node for each new prefix. They take the places of nodes that no prefix needs any more."""
        used = ancestors.unique()
        if (needed := len(used) + len(ancestors)) > len(self._caches[0]):
            kept = int(used[-1]) + 1 if len(used) else 0
            for number, cache in enumerate(self._caches):
                self._caches[number] = cache.new_empty(3 * needed, *cache.shape[1:])
                self._caches[number][:kept] = cache[:kept]
        is_free = used.new_ones(len(self._caches[0]), dtype=torch.bool).index_fill_(0, used, False)
        self._paths = torch.cat([ancestors, is_free.nonzero()[: len(ancestors)]], dim=1)


class _FoldedRegions:
    """One layer's cross-attention as two products, with a key and a value (D,) for each region and head."""

    def __init__(self, layer: DecoderLayer, features: Tensor) -> None:
        attention = cast(Attention, layer.cross_attention.within[0])
        heads, query, output = attention.heads, attention.query, attention.output
        keys, values = (part.unflatten(-1, (heads, -1)) for part in attention.key_value(features).chunk(2, -1))
        keys = keys * keys.shape[-1] ** -0.5
        self._regions = features.shape[1]
        self._keys = torch.einsum("prhe,hed->prhd", keys, query.weight.unflatten(0, (heads, -1))).flatten(1, 2)
        self._bias = (keys * query.bias.view(heads, -1)).sum(-1).flatten(1)[..., None]  # (P, RH, 1)
        values = torch.einsum("prhe,dhe->prhd", values, output.weight.unflatten(1, (heads, -1)))
        self._values = (values + output.bias / heads).flatten(1, 2)  # each head's weights sum to 1

    def add_context(self, x: Tensor, queries: Tensor) -> Tensor:
        """From two of (P or 1, n, D) to (P, n, D)."""
        scores = (self._keys @ queries.mT.squeeze(0)).add_(self._bias)  # (P, RH, n)
        weights = scores.reshape(len(scores), self._regions, -1).softmax(1).view(scores.shape)
        return torch.baddbmm(x, weights.mT, self._values)
