"""Significance ranks, from the stored scores of the items."""

from collections.abc import Mapping, Sequence

import numpy as np

from isicbench.board.state import Entry
from isicbench.cache import Array
from isicbench.metrics.base import Floats, ratio
from isicbench.scoring import statistics
from isicbench.scoring.items import unit_of
from isicbench.scoring.results import WHOLE

LEVEL = 0.05


class Ranking:
    """The entries of one track, best first. Its p-values are those of `isicbench compare`."""

    def __init__(self, entries: Sequence[Entry], score: str, subset: str = WHOLE) -> None:
        self.entries = sorted(entries, key=lambda e: (-e.result.by_subset()[subset][score].value, e.result.system))
        self.ranks: list[int] = []
        if not entries:
            return
        units = np.unique([unit_of(item) for item in entries[0].texts], return_inverse=True)[1]
        inside = np.array(entries[0].stored.items.subsets.get(subset, [True] * len(units)))
        rows = np.stack([_unit_rows(entry, score, units, inside) for entry in self.entries], axis=1)
        self._sums = rows.sum(0)  # (entries, 2)
        # Swapping is linear, so each entry is summed once for all its pairs: (entries, TRIALS, 2).
        swapped = statistics.swapped_sums(rows.reshape(len(rows), -1))
        self._swapped = np.ascontiguousarray(swapped.reshape(len(swapped), -1, 2).swapaxes(0, 1))

        rank, opener = 1, 0
        for place in range(len(entries)):
            members = range(opener, place)
            # Holm's procedure rejects something exactly where its first step does.
            if any(self.p(member, place) * len(members) < LEVEL for member in members):
                rank, opener = rank + 1, place
            self.ranks.append(rank)

    def p(self, first: int, second: int) -> float:
        """The two-sided p-value between the entries at two places."""
        moved = self._swapped[second] - self._swapped[first]
        return statistics.p_values(self._sums[first], self._sums[second], moved, _weighted_mean)["score"]


def _unit_rows(entry: Entry, score: str, units: Array, inside: Array) -> Floats:
    """(units, 2): the weighted sum of a unit's items, and the sum of their weights."""
    weights = np.array(entry.stored.items.weights[score])
    columns = weights * entry.stored.items.values[score], weights
    return np.column_stack([np.bincount(units, column)[np.unique(units[inside])] for column in columns])


def _weighted_mean(sums: Floats) -> Mapping[str, Floats]:
    return {"score": ratio(sums[..., 0], sums[..., 1])}
