"""What a case of the self-test is, and how two outcomes are compared."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from isicbench.support.devices import resolve_device

Outcome = dict[str, list[float] | list[str]]  # by name: a sketch of tensors, or decoded texts

_BUCKETS = 16
_SIGNS = torch.from_numpy(np.random.RandomState(0).choice([-1.0, 1.0], (4099, _BUCKETS)))


@dataclass(frozen=True)
class Setup:
    device_name: str  # as `--device` gives it
    profile: str
    precision: str
    folder: Path  # for random models, which the runs of a case share

    @property
    def device(self) -> torch.device:
        return resolve_device(self.device_name)

    @property
    def paper(self) -> bool:
        return self.profile == "paper"


@dataclass(frozen=True)
class Case:
    name: str
    compute: Callable[[Setup], Outcome]
    training_precision: Callable[[torch.device], str] | None = None  # only for a case that trains


@dataclass(frozen=True)
class Timed:
    seconds: float
    precision: str
    detail: str


@dataclass(frozen=True)
class Timing:
    name: str
    measure: Callable[[Setup], Timed]


def sketch(tensors: Iterable[Tensor]) -> list[float]:
    """A few sums with random signs (a count sketch). Sketches differ by about the share that the tensors do."""
    sums = torch.zeros(_BUCKETS, dtype=torch.float64)
    for tensor in tensors:
        for part in tensor.detach().cpu().flatten().split(_SIGNS.numel()):
            rows = torch.nn.functional.pad(part.double(), (0, -len(part) % _BUCKETS)).view(-1, _BUCKETS)
            sums = sums.roll(1) + (rows * _SIGNS[: len(rows)]).sum(0)
    return [float(f"{value:.8g}") for value in sums.tolist()]


def difference(found: list[float], expected: list[float]) -> float:
    """Relative to the size of what is expected. Infinite for a NaN."""
    share = math.dist(found, expected) / math.hypot(*expected)
    return share if math.isfinite(share) else math.inf
