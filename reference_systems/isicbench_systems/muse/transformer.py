"""The Transformer (Vaswani et al., 2017), and its multimodal variant M-Transf (Yao and Wan, 2020)."""

import torch
from torch import Tensor

from isicbench_systems.muse.word_model import WordConfig, WordModel, grid_projection
from isicbench_systems.nn.beam_search import State
from isicbench_systems.nn.blocks import TransformerDecoder, TransformerEncoder, with_positions
from isicbench_systems.vocabulary import Vocabulary


class Transformer(WordModel):
    def __init__(self, config: WordConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.encoder = TransformerEncoder(config.width, config.heads, config.layers, config.dropout)
        self.decoder = TransformerDecoder(config.width, config.heads, config.layers, config.dropout)

    def encode(self, caption: Tensor, mask: Tensor, grid: Tensor | None) -> State:
        return self.decoder.start([(self.encoder(with_positions(self.embed(caption)), mask), mask)])

    def decode(self, words: Tensor, state: State) -> Tensor:
        return self.word_log_p(self.decoder(self.embed(words), state))


class MultimodalTransformer(Transformer):
    """In the encoder, the query is the text and the image; the key and value are the text's embeddings."""

    def __init__(self, config: WordConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.projection = grid_projection(config)

    def encode(self, caption: Tensor, mask: Tensor, grid: Tensor | None) -> State:
        text, regions = with_positions(self.embed(caption)), self.projection(grid)  # (B, S, D) and (B, R, D)
        states = self.encoder(torch.cat([text, regions], dim=1), mask, text if self.config.recipe > 1 else None)
        return self.decoder.start([(states, torch.cat([mask, mask.new_ones(regions.shape[:2])], dim=1))])
