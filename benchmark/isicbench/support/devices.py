"""Choosing where torch runs, and in what precision."""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from isicbench import workers
from isicbench.errors import InputError, unknown

if TYPE_CHECKING:
    import torch

DEVICES = ("auto", "cpu", "cuda", "mps")


def resolve_device(name: str) -> "torch.device":
    """The device that `--device` names; `auto` is the first of CUDA, MPS and the CPU that exists."""
    if name not in DEVICES:
        raise unknown("device", name, DEVICES)
    import torch

    available = _available()
    if name == "auto":
        name = next(device for device, exists in available.items() if exists)
    if not available[name]:
        raise InputError(f"torch {torch.__version__} finds no {name} device here. Use --device cpu or auto.")
    if name == "cuda" and workers.count() > 1:
        if workers.local_rank() >= torch.cuda.device_count():
            raise InputError("There are more workers than GPUs. Start torchrun with --nproc-per-node gpu.")
        torch.cuda.set_device(workers.local_rank())
    return torch.device(name)


def _available() -> dict[str, bool]:
    import torch

    return {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}


def free_memory(device: "torch.device") -> int:
    """The bytes that new tensors can take on a GPU."""
    import torch

    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + cached


@contextmanager
def full_precision() -> Iterator[None]:
    """Compute float32 as float32, whatever the caller has set, say in a training loop.

    It turns off autocast and TensorFloat-32, which cuDNN uses by default, and puts everything back afterwards.
    """
    import torch

    backends: Any = torch.backends
    cudnn, onednn = backends.cudnn, backends.mkldnn
    operations = (backends.cuda.matmul, cudnn.conv, cudnn.rnn, onednn.matmul, onednn.conv, onednn.rnn)
    with ExitStack() as undo:
        for operation in operations:
            undo.callback(_restore_precision, operation, operation.fp32_precision)
            operation.fp32_precision = "ieee"
        # torch raises on reading an older flag that disagrees with the newer ones, so the older ones follow.
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        undo.callback(setattr, cudnn, "allow_tf32", _older_cudnn_flag(cudnn))
        torch.set_float32_matmul_precision("highest")
        cudnn.allow_tf32 = False
        cudnn.conv.fp32_precision = cudnn.rnn.fp32_precision = "ieee"  # the older flag has reset them
        for device in ("cpu", "cuda", "mps"):
            undo.callback(torch.set_autocast_enabled, device, torch.is_autocast_enabled(device))
            torch.set_autocast_enabled(device, False)
        yield


def _older_cudnn_flag(cudnn: Any) -> bool:
    """`allow_tf32`, while the newer flags are off. Reading it then raises exactly where it is on."""
    try:
        return bool(cudnn.allow_tf32)
    except RuntimeError:
        return True


def _restore_precision(operation: Any, before: str) -> None:
    operation.fp32_precision = "none"  # it may have been inherited from the global setting
    if operation.fp32_precision != before:
        operation.fp32_precision = before


def cpu_has_bfloat16() -> bool:
    """Whether bfloat16 is native. Emulated, it is slower than float32."""
    import torch

    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def describe_hardware(name: str) -> str:
    """The device in words, for the record of a run or a training."""
    kind, detail = "cpu", f"{platform.machine()}, {os.cpu_count()} cores"
    if (torch := sys.modules.get("torch")) and name != "cpu":
        if torch.cuda.is_initialized():
            kind, detail = "cuda", torch.cuda.get_device_name()
        elif torch.backends.mps.is_available():
            kind = "mps"
    return f"{kind} ({detail})" + (f", {workers.count()} workers" if workers.count() > 1 else "")
