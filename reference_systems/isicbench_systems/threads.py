"""Work on threads: many small torch jobs on a CPU, and a model's next inputs."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import torch

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_MOST_THREADS = 8  # beyond that they wait for Python's lock, and each needs memory of its own


def map_on_threads(work: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Iterator[Outcome]:
    """`map`, with torch's threads shared out among the jobs.

    Threads that share one job wait for each other after every operation, so one busy core holds them all up.
    """
    threads = torch.get_num_threads()
    workers = min(threads, _MOST_THREADS, len(jobs))
    if workers <= 1:
        yield from map(work, jobs)
        return

    def take_share() -> None:
        torch.get_num_threads()  # or torch would overwrite the setting at this thread's first operation
        torch.set_num_threads(threads // workers)

    executor = ThreadPoolExecutor(workers, initializer=take_share)
    try:
        yield from executor.map(work, jobs)
    finally:
        executor.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)  # later threads start from the last setting


def prefetched(work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
    """`map`, with workers a few jobs ahead of the caller. For work without torch, such as decoding images."""
    workers, started = min(_MOST_THREADS, os.cpu_count() or 1), deque[Future[Outcome]]()
    executor = ThreadPoolExecutor(workers)
    try:
        for job in jobs:
            started.append(executor.submit(work, job))
            if len(started) > workers:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        executor.shutdown(cancel_futures=True)
