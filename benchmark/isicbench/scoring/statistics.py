"""Intervals and paired tests for any metric, from its rows and its reducer."""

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


def swapped_sums(rows: Floats, seed: int = SEED) -> Floats:
    """For each trial, the sum of the rows of a random half of the units: (TRIALS, columns)."""
    generator = np.random.RandomState(seed)
    shape = _TRIALS_AT_ONCE, len(rows)
    blocks = range(TRIALS // _TRIALS_AT_ONCE)
    return np.concatenate([generator.randint(2, size=shape, dtype=bool).astype(float) @ rows for _ in blocks])


def randomisation_p(first: Floats, second: Floats, reduce: Reducer, seed: int = SEED) -> dict[str, float]:
    """Two-sided p-values by approximate randomisation: swap each unit's rows with probability one half."""
    return p_values(first.sum(0), second.sum(0), swapped_sums(second - first, seed), reduce)


def p_values(first_sum: Floats, second_sum: Floats, moved: Floats, reduce: Reducer) -> dict[str, float]:
    """Return randomisation p-values. `moved` is what each trial's swaps move from the second sum to the first."""
    observed = reduce(first_sum), reduce(second_sum)
    swapped, p = (reduce(first_sum + moved), reduce(second_sum - moved)), {}
    for name in observed[0]:
        as_large = abs(swapped[0][name] - swapped[1][name]) >= abs(observed[0][name] - observed[1][name]) - _TIE
        p[name] = (int(np.sum(as_large)) + 1) / (TRIALS + 1)
    return p


def holm_adjusted(p: Floats) -> Floats:
    """The p-values of a family of tests, corrected for their number by Holm's step-down procedure."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return adjusted
