"""Significance ranks, from the stored scores of the items."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, combinations

import numpy as np

from isicbench.board.state import Entry
from isicbench.metrics.base import Floats, ratio
from isicbench.metrics.columns import Score
from isicbench.scoring import seeds, statistics
from isicbench.support.cache import Array


class Ranking:
    """The entries of one track, best first. A rank is 1 plus the number of entries that significantly beat it.

    Its p-values are those of `isicbench table`, but see `p_for_rank`.
    """

    def __init__(self, entries: Sequence[Entry], column: Score, subset: str, unit_of: Callable[[str], str]) -> None:
        score, sign = column.name, 1 if column.lower_is_better else -1
        self.entries = sorted(
            entries, key=lambda e: (sign * e.result.by_subset()[subset][score].value, e.result.system)
        )
        self.ranks: list[int] = []
        self.beaten_by: list[set[int]] = []  # for each place, the places that significantly beat it
        if not entries:
            return
        units = np.unique([unit_of(item) for item in entries[0].texts], return_inverse=True)[1]
        inside = np.array(entries[0].stored.items.subsets.get(subset, [True] * len(units)))
        self._runs = [np.stack([_unit_rows(run, score, units, inside) for run in entry.runs]) for entry in self.entries]
        rows = np.concatenate(self._runs).swapaxes(0, 1)
        self._first_run = [0, *accumulate(map(len, self._runs))]  # each entry's, among the runs of all
        self._sums = rows.sum(0)  # (runs, 2)
        # Swapping is linear, so each run is summed once for all its pairs: (runs, TRIALS, 2).
        swapped = statistics.swapped_sums(rows.reshape(len(rows), -1))
        self._swapped = np.ascontiguousarray(swapped.reshape(len(swapped), -1, 2).swapaxes(0, 1))

        p = np.ones((len(entries), len(entries)))
        for above, below in combinations(range(len(entries)), 2):
            p[above, below] = p[below, above] = self.p_for_rank(above, below)
        for place, row in enumerate(p):
            against_others = statistics.holm_adjusted(np.delete(row, place))
            self.beaten_by.append(set(np.flatnonzero(against_others[:place] < seeds.LEVEL).tolist()))
            self.ranks.append(1 + len(self.beaten_by[-1]))

    def p(self, first: int, second: int) -> float:
        """The two-sided p-value between the entries at two places."""
        if len(self._runs[first]) + len(self._runs[second]) > 2:
            return seeds.difference_over_seeds(self._scored[first], self._scored[second], self._runs[0].shape[1]).p
        return self._p_of_runs(self._first_run[first], self._first_run[second])

    def p_for_rank(self, above: int, below: int) -> float:
        """Return `p`, or less if the entry above beats each run of the one below, taken alone.

        A test over a few seeds that disagree has little power, and variance across seeds must not improve a rank.
        """
        p = self.p(above, below)
        if len(self._runs[below]) == 1:
            return p
        winners, losers = (range(*self._first_run[place : place + 2]) for place in (above, below))
        means = _weighted_mean(self._sums)["score"]
        if means[losers].min() <= means[winners].mean() <= means[losers].max():
            return p
        if len(winners) == 1:
            return min(p, max(self._p_of_runs(winners[0], run) for run in losers))
        alone = (seeds.scored(run[None], self._weights, _weighted_mean)["score"] for run in self._runs[below])
        units = self._runs[0].shape[1]
        return min(p, max(seeds.difference_over_seeds(self._scored[above], run, units).p for run in alone))

    def _p_of_runs(self, first: int, second: int) -> float:
        moved = self._swapped[second] - self._swapped[first]
        return statistics.p_values(self._sums[first], self._sums[second], moved, _weighted_mean)["score"]

    @cached_property
    def _weights(self) -> Floats:
        return statistics.resampling_weights(self._runs[0].shape[1])

    @cached_property
    def _scored(self) -> list[seeds.Scored]:
        return [seeds.scored(runs, self._weights, _weighted_mean)["score"] for runs in self._runs]


def _unit_rows(entry: Entry, score: str, units: Array, inside: Array) -> Floats:
    """(units, 2): the weighted sum of a unit's items, and the sum of their weights."""
    weights = np.array(entry.stored.items.weights[score]) * inside
    columns = weights * entry.stored.items.values[score], weights
    return np.column_stack([np.bincount(units, column)[np.unique(units[inside])] for column in columns])


def _weighted_mean(sums: Floats) -> Mapping[str, Floats]:
    return {"score": ratio(sums[..., 0], sums[..., 1])}
