"""S0 as a Transformer over an image's regions, as the ISIC paper has it for COCO.

Shapes: B captions, R regions, F their features, D the width, T words, V words of the vocabulary; and for a pool,
P images, N prefixes and n those of one block.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from isicbench_systems.beam_search import State
from isicbench_systems.blocks import DecoderLayer, TransformerDecoder, TransformerEncoder, with_positions
from isicbench_systems.isic.decoding import prefix_blocks
from isicbench_systems.vocabulary import SPECIAL_TOKENS

_CACHE_BYTES = 1 << 30  # for one pool's keys and values, if no two of its captions shared a word
_USUAL_WORDS = 20


@dataclass(frozen=True)
class TransformerConfig:
    vocabulary_size: int
    regions: int
    feature_size: int
    width: int
    heads: int
    encoder_layers: int
    layers: int
    dropout: float = 0.0
    feature_dropout: float = 0.0


class RegionTransformer(nn.Module):
    """A `Captioner`, whose features are what `encode` gives."""

    special = SPECIAL_TOKENS
    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("feature_mean", torch.zeros(config.feature_size))
        self.register_buffer("feature_scale", torch.ones(config.feature_size))
        self.feature_dropout = nn.Dropout1d(config.feature_dropout)
        self.projection = nn.Linear(config.feature_size, config.width)
        self.places = nn.Parameter(torch.randn(config.regions, config.width) / 10)
        self.encoder = TransformerEncoder(config.width, config.heads, config.encoder_layers, config.dropout)
        self.decoder = TransformerDecoder(config.width, config.heads, config.layers, config.dropout)
        self.embedding = nn.Embedding(config.vocabulary_size, config.width)
        nn.init.normal_(self.embedding.weight, std=config.width**-0.5)
        self.word_bias = nn.Parameter(torch.zeros(config.vocabulary_size))
        self.dropout = nn.Dropout(config.dropout)

    def standardise_on(self, regions: Tensor) -> None:
        self.feature_mean.copy_(regions.mean((0, 1)))
        self.feature_scale.copy_(regions.std((0, 1)) + 1e-6)

    def encode(self, regions: Tensor) -> Tensor:
        """(B, R, D) from an image encoder's (B, R, F)."""
        standard = (regions.float() - self.feature_mean) / self.feature_scale
        kept = self.feature_dropout(standard.mT).mT  # a feature is dropped from all of an image's regions
        encoded: Tensor = self.encoder(self.dropout(self.projection(kept) + self.places), None)
        return encoded

    def forward(self, features: Tensor, words: Tensor) -> Tensor:
        """The states (B, T, D) from which `logits` gives the word after each of `words` (B, T)."""
        states: Tensor = self.decoder(self.embed(words), self.start(features))
        return states

    def embed(self, words: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(self.embedding(words) * math.sqrt(self.config.width))
        return embedded

    def logits(self, states: Tensor) -> Tensor:
        return nn.functional.linear(states, self.embedding.weight, self.word_bias)

    def start(self, features: Tensor) -> State:
        return self.decoder.start([(features, None)])

    def step(self, words: Tensor, state: State) -> tuple[Tensor, State]:
        state = dict(state)
        return self.logits(self.decoder(self.embed(words[:, None]), state)[:, 0]).log_softmax(-1), state

    def select(self, state: State, rows: Tensor) -> State:
        return {name: tensor.index_select(0, rows) for name, tensor in state.items()}

    def pool_states(self, features: Tensor) -> "TransformerPool":
        return TransformerPool(self, features)


class TransformerPool:
    """Keys and values are kept once for each node of the prefixes' trie, and a prefix attends to its ancestors."""

    def __init__(self, model: RegionTransformer, features: Tensor) -> None:
        self._model, self._images, self._regions = model, len(features), model.start(features)
        # (P, nodes, 2D) for each layer. The first has not seen an image yet, so one row serves all.
        rows = [1, *[len(features)] * (model.config.layers - 1)]
        self._caches = [features.new_empty(count, 0, 2 * model.config.width) for count in rows]
        self._nodes = 0
        self._paths = torch.zeros(1, 0, dtype=torch.long, device=features.device)  # (N, T) each prefix's nodes
        node_bytes = sum(rows) * 2 * model.config.width * features.element_size()
        self.most_prefixes = _CACHE_BYTES // (node_bytes * _USUAL_WORDS)

    def advance(self, parents: Tensor, words: Tensor) -> Iterator[Tensor]:
        model, position = self._model, self._paths.shape[1]
        self._paths = torch.cat([self._paths[parents], self._new_nodes(len(parents))[:, None]], dim=1)
        embedded = with_positions(model.embed(words[:, None]), position).transpose(0, 1)  # (1, N, D)
        for block in prefix_blocks(parents, self._images):
            x, paths = embedded[:, block], self._paths[block]
            nodes, places = paths.unique(return_inverse=True)
            is_ancestor = torch.zeros(1, len(paths), len(nodes), dtype=torch.bool, device=nodes.device)
            is_ancestor[0].scatter_(1, places, True)
            for layer, cache in zip(model.decoder.stack, self._caches, strict=True):
                normed = layer.self_norm(x)
                cache.index_copy_(1, paths[:, -1], layer.self_attention.key_value(normed))
                x = self._look(layer, x + layer.self_attention(normed, cache.index_select(1, nodes), is_ancestor))
            yield model.logits(model.decoder.norm(x)).log_softmax(-1).transpose(0, 1)

    def _look(self, layer: DecoderLayer, x: Tensor) -> Tensor:
        """The rest of a layer, from (P or 1, n, D) to (P, n, D)."""
        queries = layer.cross_norm(x).expand(self._images, -1, -1)
        output: Tensor = layer.feed_forward(x + layer.cross_attention(queries, self._regions, layer.name))
        return output

    def _new_nodes(self, count: int) -> Tensor:
        first, self._nodes = self._nodes, self._nodes + count
        for number, cache in enumerate(self._caches):
            if self._nodes > cache.shape[1]:
                self._caches[number] = cache.new_empty(len(cache), 2 * self._nodes, cache.shape[2])
                self._caches[number][:, :first] = cache[:, :first]
        return torch.arange(first, self._nodes, device=self._paths.device)
