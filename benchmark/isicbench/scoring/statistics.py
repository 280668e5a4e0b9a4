"""Intervals and paired tests for any metric, from its rows and its reducer."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from isicbench.metrics.base import Floats

RESAMPLES = 1_000
TRIALS = 10_000
SEED = 12345
SIGNATURE = f"bootstrap-{RESAMPLES},seed-{SEED}"
_TRIALS_AT_ONCE = 500
_TIE = 1e-9  # sums in another order differ by rounding, which must not break a tie

Reducer = Callable[[Floats], Mapping[str, Floats]]


def resampling_weights(units: int, seed: int = SEED) -> Floats:
    """How often each bootstrap resample draws each unit: (RESAMPLES, units)."""
    # RandomState, because numpy keeps its stream the same across versions.
    draws = np.random.RandomState(seed).randint(units, size=(RESAMPLES, units), dtype=np.int32)
    return np.array([np.bincount(drawn, minlength=units) for drawn in draws], dtype=float)


def interval(resampled: Floats) -> tuple[float, float]:
    """The 95% percentile interval."""
    low, high = np.percentile(resampled, [2.5, 97.5])
    return float(low), float(high)


def randomisation_p(first: Floats, second: Floats, reduce: Reducer, seed: int = SEED) -> dict[str, float]:
    """Two-sided p-values by approximate randomisation: swap each unit's rows with probability one half."""
    first_sum, second_sum, gaps = first.sum(0), second.sum(0), second - first
    observed = differences(reduce, first_sum, second_sum)
    generator = np.random.RandomState(seed)
    as_extreme: Counter[str] = Counter()
    for _ in range(TRIALS // _TRIALS_AT_ONCE):
        moved = generator.randint(2, size=(_TRIALS_AT_ONCE, len(gaps)), dtype=bool).astype(float) @ gaps
        for name, shuffled in differences(reduce, first_sum + moved, second_sum - moved).items():
            as_extreme[name] += int(np.sum(abs(shuffled) >= abs(observed[name]) - _TIE))
    return {name: (as_extreme[name] + 1) / (TRIALS + 1) for name in observed}


def differences(reduce: Reducer, first_sums: Floats, second_sums: Floats) -> dict[str, Floats]:
    subtracted = reduce(second_sums)
    return {name: score - subtracted[name] for name, score in reduce(first_sums).items()}
