"""Draws that are the same on every machine and version, because they come from SHA-256."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")


def _hash(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()


def shuffled(names: Iterable[str], key: str) -> list[str]:
    return sorted(names, key=lambda name: _hash(f"{key}/{name}"))


def pick(options: Sequence[T], key: str) -> T:
    return options[int.from_bytes(_hash(key)[:8]) % len(options)]
