"""What the five baselines share: a word vocabulary, tied embeddings, the loss and the search."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from isicbench_systems.muse.model import Example, ExplanationModel
from isicbench_systems.nn.beam_search import State, beam_search
from isicbench_systems.vocabulary import END, PAD, START, UNKNOWN, Vocabulary

_MAX_CAPTION_WORDS = 256


def tokenise(text: str) -> list[str]:
    return re.findall(r"<\w+>|\w+(?:'\w+)?|'s\b|[^\w\s]", text.lower().replace("’", "'"))


def detokenise(words: Sequence[str]) -> str:
    return re.sub(r" (?=[.,!?;:]|'s\b)", "", " ".join(words))


@dataclass(frozen=True)
class WordConfig:
    width: int
    layers: int
    heads: int
    dropout: float
    label_smoothing: float
    grid_channels: int  # 0 for a model without images
    recipe: int = 1  # from 2 on, M-Transf and MFFG's Transformer are wired as in their authors' code


class WordModel(ExplanationModel):
    """A caption's unknown words get numbers beyond the vocabulary, which only a model that `copies` can say."""

    copies: ClassVar[bool] = False

    def __init__(self, config: WordConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config, self.vocabulary = config, vocabulary
        self.embedding = nn.Embedding(len(vocabulary), config.width)
        nn.init.normal_(self.embedding.weight, std=config.width**-0.5)
        self.word_bias = nn.Parameter(torch.zeros(len(vocabulary)))
        self.dropout = nn.Dropout(config.dropout)

    @abstractmethod
    def encode(self, caption: Tensor, mask: Tensor, grid: Tensor | None) -> State:
        """The decoder's first state, from words (B, S) and regions (B, R, channels)."""

    @abstractmethod
    def decode(self, words: Tensor, state: State) -> Tensor:
        """Log-probabilities (B, T, V) for the word after each of `words` (B, T). Updates `state`."""

    def embed(self, words: Tensor) -> Tensor:
        known = words.masked_fill(words >= len(self.vocabulary), UNKNOWN)
        embedded: Tensor = self.dropout(self.embedding(known) * math.sqrt(self.config.width))
        return embedded

    def word_log_p(self, states: Tensor) -> Tensor:
        return nn.functional.linear(states, self.embedding.weight, self.word_bias).float().log_softmax(-1)

    def length(self, example: Example) -> int:
        return len(tokenise(example.caption)) + len(tokenise(example.explanation))

    def loss(self, examples: Sequence[Example]) -> tuple[Tensor, int]:
        state, extended = self._start(examples)
        rows = [
            [START, *(own if self.copies else self.vocabulary).encode(tokenise(example.explanation)), END]
            for example, own in zip(examples, extended, strict=True)
        ]
        words = self.padded(rows, PAD)
        log_p, real = self.decode(words[:, :-1], state), words[:, 1:] != PAD
        losses = -log_p.gather(2, words[:, 1:, None])[..., 0]
        if self.training:
            smoothing = self.config.label_smoothing
            losses = (1 - smoothing) * losses - smoothing * log_p[..., : len(self.vocabulary)].mean(-1)
            losses = losses + state.get("penalty", 0)
        return losses[real].mean(), int(real.sum())

    def explain(self, examples: Sequence[Example], beams: int, max_tokens: int) -> list[str]:
        state, extended = self._start(examples)
        found = beam_search(self.decode, state, beams, max_tokens)
        return [detokenise(own.decode(words)) for own, words in zip(extended, found, strict=True)]

    def _start(self, examples: Sequence[Example]) -> tuple[State, list[Vocabulary]]:
        captions = [tokenise(example.caption)[:_MAX_CAPTION_WORDS] for example in examples]
        extended = [self.vocabulary.extended(caption) for caption in captions]
        words = self.padded([[*own.encode(text), END] for own, text in zip(extended, captions, strict=True)], PAD)
        return self.encode(words, words != PAD, self.grids(examples) if self.config.grid_channels else None), extended


def grid_projection(config: WordConfig) -> nn.Module:
    """From an image encoder's channels to the model's width."""
    channels = config.grid_channels
    return nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, config.width), nn.Dropout(config.dropout))
