"""What every explanation model offers to training and prediction."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


@dataclass(frozen=True)
class Example:
    caption: str
    grid: Tensor | None = None  # (regions, channels)
    ocr: str = ""
    explanation: str = ""  # empty when predicting
    shown: str = ""  # what the image shows, in words


class ExplanationModel(nn.Module, ABC):
    @abstractmethod
    def loss(self, examples: Sequence[Example]) -> tuple[Tensor, int]:
        """The mean loss per token of the explanations, and the number of tokens."""

    @abstractmethod
    def explain(self, examples: Sequence[Example], beams: int, max_tokens: int) -> list[str]:
        """An example's explanation depends neither on the others nor on padding."""

    @abstractmethod
    def length(self, example: Example) -> int:
        """Its tokens, for putting examples of like length into one batch."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def padded(self, rows: Sequence[Sequence[int]], padding: int) -> Tensor:
        tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
        return pad_sequence(tensors, batch_first=True, padding_value=padding).to(self.device)

    def grids(self, examples: Sequence[Example]) -> Tensor:
        """(B, regions, channels)."""
        # Grids are cached in float16, which the CPU's autocast cannot stack.
        return torch.stack([example.grid.float() for example in examples if example.grid is not None]).to(self.device)


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """The mean (B, D) of `states` (B, S, D) over the positions where `mask` (B, S) is true."""
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
