"""S0 as a Transformer over an image's regions, as the ISIC paper has it for COCO.

Shapes: B captions, R regions, F their features, D the width, T words, V words of the vocabulary.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from isicbench_systems.isic.fast.pools import Footprint
from isicbench_systems.isic.fast.transformer_pool import TransformerPool
from isicbench_systems.nn.beam_search import State
from isicbench_systems.nn.blocks import TransformerDecoder, TransformerEncoder
from isicbench_systems.vocabulary import SPECIAL_TOKENS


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
    """A `PoolCaptioner`, whose features are what `encode` gives."""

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

    def footprint(self, max_words: int) -> Footprint:
        return TransformerPool.footprint(self.decoder, self.config.regions, self.config.vocabulary_size, max_words)

    def pool_states(self, features: Tensor, hypotheses: int, max_words: int) -> TransformerPool:
        output = self.embedding.weight, self.word_bias
        return TransformerPool(self.decoder, self.embed, output, features, hypotheses, max_words)
