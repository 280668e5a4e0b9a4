"""Multistage fusion with a forget gate (Liu et al., 2020), with an image's regions in place of video frames.

Each modality attends to the other, a forget gate filters what it gets, and the decoder attends to each fused
stream and then over the two. Shapes: B posts, S caption words, R regions, D the width.
"""

import torch
from torch import Tensor, nn

from isicbench_systems.muse.model import masked_mean
from isicbench_systems.muse.word_model import WordConfig, WordModel, grid_projection
from isicbench_systems.nn.beam_search import State
from isicbench_systems.nn.blocks import (
    Attention,
    Stream,
    StreamAttention,
    TransformerDecoder,
    TransformerEncoder,
    run_recurrent,
    with_positions,
)
from isicbench_systems.nn.recurrent import GRU, LSTM
from isicbench_systems.vocabulary import Vocabulary


class GatedFusion(nn.Module):
    """One modality, enriched with what it finds in the other and does not forget."""

    def __init__(self, config: WordConfig) -> None:
        super().__init__()
        self.attention = Attention(config.width, config.heads)
        self.forget_gate = nn.Linear(2 * config.width, config.width)
        self.merge = nn.Sequential(nn.Linear(2 * config.width, config.width), nn.ReLU(), nn.Dropout(config.dropout))
        self.norm = nn.LayerNorm(config.width)

    def forward(self, own: Tensor, other: Tensor, other_mask: Tensor | None) -> Tensor:
        found = self.attention(own, self.attention.key_value(other), other_mask)
        kept = found * self.forget_gate(torch.cat([own, found], dim=-1)).sigmoid()
        fused: Tensor = self.norm(own + self.merge(torch.cat([own, kept], dim=-1)))
        return fused


class Mffg(WordModel):
    def __init__(self, config: WordConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.projection = grid_projection(config)
        self.text_fusion, self.image_fusion = GatedFusion(config), GatedFusion(config)

    def fuse(self, text: Tensor, mask: Tensor, image: Tensor) -> list[Stream]:
        return [(self.text_fusion(text, image, None), mask), (self.image_fusion(image, text, mask), None)]


class MffgRnn(Mffg):
    def __init__(self, config: WordConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width = config.width
        self.text_encoder = GRU(width, width // 2, config.layers, batch_first=True, bidirectional=True)
        self.image_encoder = LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.bridge = nn.Linear(2 * width, width)
        self.decoder = GRU(width, width, batch_first=True)
        self.attention = StreamAttention(width, config.heads, streams=2)
        self.readout = nn.Sequential(nn.Dropout(config.dropout), nn.Linear(2 * width, width), nn.LayerNorm(width))

    def encode(self, caption: Tensor, mask: Tensor, grid: Tensor | None) -> State:
        text = run_recurrent(self.text_encoder, self.embed(caption), mask)
        streams = self.fuse(text, mask, self.image_encoder(self.projection(grid))[0])
        summary = torch.cat([masked_mean(streams[0][0], mask), streams[1][0].mean(1)], dim=-1)
        return {"hidden": self.bridge(summary).tanh(), **self.attention.prepare(streams, "streams")}

    def decode(self, words: Tensor, state: State) -> Tensor:
        states, last = self.decoder(self.embed(words), state["hidden"][None])
        state["hidden"] = last[0]
        return self.word_log_p(self.readout(torch.cat([states, self.attention(states, state, "streams")], dim=-1)))


class MffgTransformer(Mffg):
    def __init__(self, config: WordConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.text_encoder = TransformerEncoder(config.width, config.heads, config.layers, config.dropout)
        self.image_encoder = TransformerEncoder(config.width, config.heads, 1, config.dropout)
        self.decoder = TransformerDecoder(
            config.width, config.heads, config.layers, config.dropout, streams=2, fuse_once=config.recipe > 1
        )

    def encode(self, caption: Tensor, mask: Tensor, grid: Tensor | None) -> State:
        text = self.text_encoder(with_positions(self.embed(caption)), mask)
        image = self.image_encoder(with_positions(self.projection(grid)), None)
        return self.decoder.start(self.fuse(text, mask, image))

    def decode(self, words: Tensor, state: State) -> Tensor:
        return self.word_log_p(self.decoder(self.embed(words), state))
