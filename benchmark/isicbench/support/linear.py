"""Linear layers for inference, through oneDNN on an x86 CPU.

torch multiplies float32 matrices with MKL, which reaches half of oneDNN's rate on AMD's processors with AVX-512.
"""

import torch
from torch import Tensor, nn

_HAS_ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
_FEWEST_ROWS = 32  # with fewer, oneDNN spends what it gains on reordering the weights
_FEWEST_PRODUCTS = 1 << 20  # or on being called


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None, *, relu: bool = False) -> Tensor:
    """torch's `linear`, up to rounding."""
    if _suits_onednn(x, weight):
        output: Tensor = torch.ops.mkldnn._linear_pointwise(x, weight, bias, "relu" if relu else "none", [], "")
        return output
    output = nn.functional.linear(x, weight, bias)
    return output.relu_() if relu else output


def _suits_onednn(x: Tensor, weight: Tensor) -> bool:
    if not (_HAS_ONEDNN and x.is_cpu and x.dtype == weight.dtype == torch.float32):
        return False
    if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):  # the operator supports neither
        return False
    rows = x.numel() // x.shape[-1]
    return rows >= _FEWEST_ROWS and rows * weight.numel() >= _FEWEST_PRODUCTS


class OneDnnLinear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def use_onednn(model: nn.Module) -> None:
    """Make the model's linear layers call `linear`. Their weights and names stay."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = OneDnnLinear
