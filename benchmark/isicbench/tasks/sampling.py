"""Deterministic sampling by SHA-256, so that it is the same on every machine and version."""

import hashlib
import heapq
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def shuffled(names: Iterable[str], key: str, count: int | None = None) -> list[str]:
    """The names in the order of their hashes; with `count`, the first so many."""
    hashed = [(hashlib.sha256(f"{key}/{name}".encode()).digest(), name) for name in names]
    return [name for _, name in (sorted(hashed) if count is None else heapq.nsmallest(count, hashed))]


def pick(options: Sequence[T], key: str) -> T:
    return options[int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) % len(options)]
