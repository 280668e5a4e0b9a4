"""Choosing where torch runs."""

import os
import platform
import sys
from typing import TYPE_CHECKING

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

    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(device for device, exists in available.items() if exists)
    if not available[name]:
        raise InputError(f"torch {torch.__version__} finds no {name} device here. Use --device cpu or auto.")
    if name == "cuda" and workers.count() > 1:
        if workers.local_rank() >= torch.cuda.device_count():
            raise InputError("There are more workers than GPUs. Start torchrun with --nproc-per-node gpu.")
        torch.cuda.set_device(workers.local_rank())
    return torch.device(name)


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
