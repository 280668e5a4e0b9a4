"""The processes that `torchrun` starts. Without it there is one, and nothing here imports torch."""

import atexit
import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

T = TypeVar("T")

_LONGEST_WAIT = timedelta(days=7)  # a worker that is done waits for the slowest


def count() -> int:
    # Clusters set WORLD_SIZE for other reasons too, so only torchrun's own variable counts.
    return int(os.environ["WORLD_SIZE"]) if "TORCHELASTIC_RUN_ID" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if count() > 1 else 0


def local_rank() -> int:
    """The number of this worker, and of its GPU, on its machine."""
    return int(os.environ["LOCAL_RANK"]) if count() > 1 else 0


def connect() -> None:
    from torch import cuda, distributed

    if not distributed.is_initialized():
        backend = "cpu:gloo,cuda:nccl" if cuda.is_available() and distributed.is_nccl_available() else "gloo"
        distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
        atexit.register(distributed.destroy_process_group)


def gather(value: T) -> list[T]:
    """Return every worker's value, by rank. This is also a barrier."""
    if count() == 1:
        return [value]
    from torch import distributed

    connect()
    values: list[Any] = [None] * count()
    distributed.all_gather_object(values, value)
    return values


def on_rank_zero(compute: Callable[[], T]) -> T:
    """Call `compute` on rank 0 only, and broadcast its result."""
    values: list[Any] = gather(compute() if rank() == 0 else None)
    first: T = values[0]
    return first
