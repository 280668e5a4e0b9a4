"""S0, the literal speaker: an LRCN (Donahue et al., 2015) as Hendricks et al. (2016) use it.

A first LSTM reads the words alone. A second reads its output beside the projected image.
Shapes: B captions, T words, F image features, W the first LSTM's width, H the second's, V words.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from isicbench_systems.isic.fast.lrcn_pool import LrcnPool
from isicbench_systems.isic.fast.pools import Footprint
from isicbench_systems.nn.recurrent import LSTM
from isicbench_systems.vocabulary import PAD, SPECIAL_TOKENS

LstmState = tuple[Tensor, Tensor]
LrcnState = tuple[Tensor, ...]  # the projected images, and each LSTM's output and memory


@dataclass(frozen=True)
class LrcnConfig:
    vocabulary_size: int
    feature_size: int
    word_width: int
    width: int
    dropout: float = 0.0
    feature_dropout: float = 0.0
    from_pixels: bool = False  # the input is a small image, for a CNN that is trained with the rest


class Lrcn(nn.Module):
    """A `PoolCaptioner`."""

    special = SPECIAL_TOKENS
    feature_mean: Tensor
    feature_scale: Tensor

    def __init__(self, config: LrcnConfig) -> None:
        super().__init__()
        self.config = config
        self.register_buffer("feature_mean", torch.zeros(config.feature_size))
        self.register_buffer("feature_scale", torch.ones(config.feature_size))
        self.cnn = small_cnn(config.feature_size) if config.from_pixels else nn.Identity()
        self.projection = nn.Sequential(
            nn.Dropout(config.feature_dropout), nn.Linear(config.feature_size, config.word_width), nn.ReLU()
        )
        self.embedding = nn.Embedding(config.vocabulary_size, config.word_width, padding_idx=PAD)
        self.word_lstm = LSTM(config.word_width, config.word_width, batch_first=True)
        self.fusion_lstm = LSTM(2 * config.word_width, config.width, batch_first=True)
        self.output = nn.Linear(config.width, config.vocabulary_size)
        self.dropout = nn.Dropout(config.dropout)

    def standardise_on(self, features: Tensor) -> None:
        self.feature_mean.copy_(features.mean(0))
        self.feature_scale.copy_(features.std(0) + 1e-6)

    def encode(self, images: Tensor) -> Tensor:
        """Standardised features (B, F), from an encoder's features or from pixels."""
        features: Tensor = self.cnn(images)
        return (features - self.feature_mean) / self.feature_scale

    def forward(
        self, features: Tensor, words: Tensor, states: tuple[LstmState, LstmState] | None = None
    ) -> tuple[Tensor, tuple[LstmState, LstmState]]:
        """Logits (B, T, V) for the word after each of `words` (B, T), and the states to go on from."""
        word_state, fusion_state = states or (None, None)
        read, word_state = self.word_lstm(self.dropout(self.embedding(words)), word_state)  # (B, T, W)
        image = self.projection(features)[:, None].expand_as(read)
        fused, fusion_state = self.fusion_lstm(self.dropout(torch.cat([read, image], -1)), fusion_state)
        return self.output(self.dropout(fused)), (word_state, fusion_state)

    def start(self, features: Tensor) -> LrcnState:
        word, fusion = (
            features.new_zeros(len(features), width) for width in (self.config.word_width, self.config.width)
        )
        return self.projection(features), word, word, fusion, fusion

    def step(self, words: Tensor, state: LrcnState) -> tuple[Tensor, LrcnState]:
        image = state[0]
        word = torch.lstm_cell(self.embedding(words), state[1:3], *self.word_lstm.parameters())
        fusion = torch.lstm_cell(torch.cat([word[0], image], -1), state[3:], *self.fusion_lstm.parameters())
        return self.output(fusion[0]).log_softmax(-1), (image, *word, *fusion)

    def select(self, state: LrcnState, rows: Tensor) -> LrcnState:
        return tuple(part.index_select(0, rows) for part in state)

    def footprint(self, max_words: int) -> Footprint:
        return LrcnPool.footprint(self.config.width, self.config.vocabulary_size)

    def pool_states(self, features: Tensor, hypotheses: int, max_words: int) -> LrcnPool:
        return LrcnPool(self.embedding, self.word_lstm, self.fusion_lstm, self.output, self.projection(features))


def small_cnn(feature_size: int) -> nn.Module:
    """Pixels (B, 3, rows, columns) to features (B, F)."""
    layers: list[nn.Module] = []
    for before, after in ((3, 16), (16, 32), (32, feature_size)):
        layers += [nn.Conv2d(before, after, 3, stride=2, padding=1), nn.BatchNorm2d(after), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.BatchNorm1d(feature_size))
