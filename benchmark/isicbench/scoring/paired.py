"""Paired differences between two systems' rows."""

from collections.abc import Sequence
from dataclasses import astuple

from isicbench.metrics.base import Floats
from isicbench.metrics.selection import Selection
from isicbench.scoring import seeds, statistics
from isicbench.scoring.results import Difference, rounded


def paired_differences(
    selection: Selection, first: Sequence[Floats], second: Sequence[Floats]
) -> dict[str, Difference]:
    """Test each score, given each metric's rows (runs, units, columns) for two systems."""
    units = first[0].shape[1]
    weights, found = statistics.resampling_weights(units), {}
    for metric, ours, theirs in zip(selection.metrics, first, second, strict=True):
        one, other = (seeds.scored(rows, weights, metric.reduce) for rows in (ours, theirs))
        if len(ours) == len(theirs) == 1:
            for name, p in statistics.randomisation_p(ours[0], theirs[0], metric.reduce).items():
                ends = statistics.interval(one[name].resampled[0] - other[name].resampled[0])
                values = one[name].values[0], other[name].values[0]
                found[name] = Difference(values[0] - values[1], *ends, p, *values)
        else:
            wanted = (name for name in one if name in selection.names)
            found |= {name: seeds.difference_over_seeds(one[name], other[name], units) for name in wanted}
    return found


def differences_of_runs(
    selection: Selection, first: Sequence[Floats], second: Sequence[Floats]
) -> dict[str, Difference]:
    """Return the selected scores' differences, rounded, given each metric's (units, columns) for two runs."""
    found = paired_differences(selection, *([rows[None] for rows in side] for side in (first, second)))
    return {name: Difference(*map(rounded, astuple(found[name]))) for name in selection.names}
