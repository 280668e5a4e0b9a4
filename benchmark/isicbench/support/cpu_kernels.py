"""Faster float32 inference on an x86 CPU. The results are torch's, up to rounding.

torch multiplies float32 matrices with MKL, which reaches half of oneDNN's rate on AMD's processors with AVX-512.
"""

import ctypes
import math
import platform
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_HAS_ONEDNN = torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available()
_FEWEST_PRODUCTS = 1 << 19  # with fewer, calling oneDNN costs more than it gains
_ATTENTION_SCORES = range(1 << 18, 1 << 21)  # of a head: enough to pay for three calls, and few enough for the cache
_GELU_SLOPE = 2 * math.sqrt(2 / math.pi)
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def cpu_kernels(device: torch.device) -> AbstractContextManager[Any]:
    """Within it, any model on a CPU calls the functions below in place of torch's."""
    if device.type != "cpu":
        return nullcontext()
    _keep_freed_memory()
    return _Replacing()


@cache
def _keep_freed_memory() -> None:
    """Or glibc returns each layer's activations to the system, and page faults take a fifth of the time."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None, *, relu: bool = False) -> Tensor:
    if _applies(input, weight) and weight.ndim == 2 and input.numel() * len(weight) >= _FEWEST_PRODUCTS:
        bias = None if bias is None else bias.contiguous()
        output: Tensor = torch.ops.mkldnn._linear_pointwise(input, weight, bias, "relu" if relu else "none", [], "")
        return output
    output = functional.linear(input, weight, bias)
    return output.relu_() if relu else output


def _attention(query: Tensor, key: Tensor, value: Tensor, *more: Any, **options: Any) -> Tensor:
    """Head by head where it has no mask, as over an image's patches."""
    is_plain = not (more or any(isinstance(one, Tensor) or one for name, one in options.items() if name != "scale"))
    is_alike = query.shape[:-2] == key.shape[:-2] == value.shape[:-2]
    if not (is_plain and is_alike and _applies(query) and query.shape[-2] * key.shape[-2] in _ATTENTION_SCORES):
        return functional.scaled_dot_product_attention(query, key, value, *more, **options)
    scale = query.shape[-1] ** -0.5 if options.get("scale") is None else options["scale"]
    parts = (part.contiguous().flatten(0, -3) for part in (query * scale, key, value.mT))
    heads = []
    for queries, keys, values in zip(*parts, strict=True):
        scores = linear(queries, keys)
        heads.append(linear(torch.softmax(scores, -1, out=scores), values))
    return torch.stack(heads).view(*query.shape[:-1], -1)


def _gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """The tanh form by way of sigmoid, which is several times as fast."""
    if approximate != "tanh" or not _applies(input):
        return functional.gelu(input, approximate=approximate)
    factor = torch.addcmul(input.new_tensor(_GELU_SLOPE), input, input, value=0.044715 * _GELU_SLOPE)
    return factor.mul_(input).sigmoid_().mul_(input)


def _applies(*tensors: Tensor) -> bool:
    if not _HAS_ONEDNN or torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
        return False
    return all(tensor.is_cpu and tensor.dtype == torch.float32 for tensor in tensors)


_REPLACEMENTS: dict[Callable[..., Any], Callable[..., Any]] = {
    functional.linear: linear,
    functional.scaled_dot_product_attention: _attention,
    functional.gelu: _gelu,
}


class _Replacing(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        return _REPLACEMENTS.get(func, func)(*args, **(kwargs or {}))
