"""LSTM and GRU layers that stay in float32 under autocast.

cuDNN would run them in float16 even under bfloat16 autocast, where no loss scaling protects their gradients.
"""

from typing import Any

import torch
from torch import nn
from torch.nn.utils.rnn import PackedSequence


class _OutsideAutocast(nn.Module):
    def forward(self, sequence: torch.Tensor | PackedSequence, state: Any = None) -> Any:
        weight = next(self.parameters())
        if isinstance(state, tuple):
            state = tuple(part.to(weight.dtype) for part in state)
        elif state is not None:
            state = state.to(weight.dtype)
        with torch.autocast(weight.device.type, enabled=False):
            return super().forward(sequence.to(dtype=weight.dtype), state)


class LSTM(_OutsideAutocast, nn.LSTM):
    pass


class GRU(_OutsideAutocast, nn.GRU):
    pass
