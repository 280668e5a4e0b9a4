"""Statistics over several runs of a system, which vary by seed as well as by item.

A mean's error has two parts. The seeds' is estimated from a few runs, so it takes Student's t, with Welch's degrees of
freedom for a difference; the items' comes from the bootstrap. Each part keeps its own critical value, and the margins
add in squares (Banerjee, 1961). One set of degrees of freedom for both parts rejects too often with three seeds.

Shapes: R runs, U units, C a metric's columns, B resamples.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean, stdev
from typing import NamedTuple

from isicbench.metrics.base import Floats
from isicbench.scoring import statistics
from isicbench.scoring.results import Difference, Estimate, Result, rounded

LEVEL = 0.05
_SMALLEST_P = 1 / (statistics.TRIALS + 1)  # as in the test of two single runs


class Scored(NamedTuple):
    """One score of a system's runs."""

    values: Floats  # (R,)
    resampled: Floats  # (R, B)


def scored(rows: Floats, weights: Floats, reduce: statistics.Reducer) -> dict[str, Scored]:
    """Reduce the runs' rows (R, U, C), as they are and under the bootstrap's weights (B, U)."""
    resampled = reduce(weights @ rows)
    return {name: Scored(values, resampled[name]) for name, values in reduce(rows.sum(1)).items()}


def difference_over_seeds(first: Scored, second: Scored, units: int) -> Difference:
    """Test the difference of two systems' means. A system with one run counts as fixed."""
    from scipy.optimize import brentq

    several = [side for side in (first, second) if len(side.values) > 1]
    by_seed = [float(side.values.var(ddof=1)) / len(side.values) for side in several]
    inverse = sum(part**2 / (len(side.values) - 1) for part, side in zip(by_seed, several, strict=True))
    seed_degrees = sum(by_seed) ** 2 / inverse if inverse else 1.0
    # What a seed does to single items shows both in the spread of the runs and in the bootstrap. It counts once.
    twice = sum(
        float((side.resampled - side.resampled.mean(0)).var(1).sum()) / (len(side.values) - 1) / len(side.values)
        for side in several
    )
    by_item = max(0.0, float((first.resampled.mean(0) - second.resampled.mean(0)).var()) - twice)

    def margin(level: float) -> float:
        parts = (sum(by_seed), seed_degrees), (by_item, max(1, units - 1))
        return math.hypot(*(_critical(level, degrees) * math.sqrt(variance) for variance, degrees in parts))

    means = float(first.values.mean()), float(second.values.mean())
    difference = means[0] - means[1]
    if not rounded(difference):
        p = 1.0
    elif abs(difference) >= margin(_SMALLEST_P):
        p = _SMALLEST_P
    else:
        p = brentq(lambda level: margin(level) - abs(difference), _SMALLEST_P, 1.0)
    return Difference(difference, difference - margin(LEVEL), difference + margin(LEVEL), p, *means)


def mean_estimate(runs: Sequence[Estimate]) -> Estimate:
    """The runs' mean, with an interval over seeds and items. It needs no rows, and so errs on the wide side."""
    if len(runs) == 1:
        return runs[0]
    values = [run.value for run in runs]
    mean, by_seed = fmean(values), _critical(LEVEL, len(runs) - 1) * stdev(values) / math.sqrt(len(runs))
    below, above = fmean(run.value - run.low for run in runs), fmean(run.high - run.value for run in runs)
    return Estimate(*map(rounded, (mean, mean - math.hypot(by_seed, below), mean + math.hypot(by_seed, above))))


def mean_result(runs: Sequence[Result]) -> Result:
    def means(scores: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
        return {name: mean_estimate([own[name] for own in scores]) for name in scores[0]}

    subsets = {
        name: replace(subset, scores=means([run.subsets[name].scores for run in runs]))
        for name, subset in runs[0].subsets.items()
    }
    slices = {
        name: replace(part, scores=means([run.slices[name].scores for run in runs]))
        for name, part in runs[0].slices.items()
    }
    whole, sealed = means([run.scores for run in runs]), all(run.sealed for run in runs)
    return replace(runs[0], scores=whole, subsets=subsets, slices=slices, sealed=sealed, _records=None)


def _critical(level: float, degrees: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - level / 2))
