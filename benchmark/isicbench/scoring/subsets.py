"""The part of a submission that lies in a subset."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress

import numpy as np

from isicbench.errors import InputError, unknown
from isicbench.metrics.base import Floats
from isicbench.metrics.selection import Selection
from isicbench.scoring.results import WHOLE
from isicbench.tasks import Split


class Subset:
    def __init__(self, split: Split, name: str, units: Sequence[str], scored: Collection[str]) -> None:
        """`scored` has the items of `units` that are scored."""
        if name != WHOLE and name not in split.subsets:
            raise unknown(f"subset of {split.task.name} {split.name}", name, [WHOLE, *split.subsets])
        self.name = name
        self.items = [item for item in scored if name == WHOLE or split.is_in(name, item)]
        own = set(map(split.unit_of, self.items))
        self._inside = np.array([unit in own for unit in units])
        self.units = list(compress(units, self._inside))
        self._splits_units = len(self.items) < sum(split.unit_of(item) in own for item in scored)

    def require_items(self) -> "Subset":
        if not self.items:
            raise InputError(f"None of the items that are scored is in the subset {self.name}. Leave it out.")
        return self

    def rows(self, selection: Selection, texts: Mapping[str, str], whole: Sequence[Floats]) -> list[Floats]:
        """Each metric's rows for the subset's units, given those for all."""
        if not self._splits_units:
            return [rows[self._inside] for rows in whole]
        part = {item: texts[item] for item in self.items}
        return [np.asarray(metric.rows_within(self.units, part, texts), dtype=float) for metric in selection.metrics]
