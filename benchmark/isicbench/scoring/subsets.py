"""Parts of the items that are scored: a split's subsets, and the slices that `--by` makes."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import compress

import numpy as np

from isicbench.errors import InputError, unknown
from isicbench.metrics.base import Floats
from isicbench.metrics.selection import Selection
from isicbench.scoring.results import WHOLE
from isicbench.tasks import Split
from isicbench.tasks.slicing import slices_of

FEW_UNITS = 20  # below that, a bootstrap interval is too narrow


class Subset:
    def __init__(self, split: Split, name: str, members: Iterable[str], units: Sequence[str], scored: Collection[str]):
        """`scored` has the items of `units` that are scored."""
        self.name, self.items = name, [item for item in members if item in scored]
        own_items, own_units = set(self.items), set(map(split.unit_of, self.items))
        self._inside = np.array([unit in own_units for unit in units])
        self.units = list(compress(units, self._inside))
        self.splits_units = any(
            one in scored and one not in own_items for unit in self.units for one in split.units[unit]
        )

    @classmethod
    def named(cls, split: Split, name: str, units: Sequence[str], scored: Collection[str]) -> "Subset":
        if name != WHOLE and name not in split.subsets:
            raise unknown(f"subset of {split.task.name} {split.name}", name, [WHOLE, *split.subsets])
        return cls(split, name, (item for item in scored if name == WHOLE or split.is_in(name, item)), units, scored)

    def require_items(self) -> "Subset":
        if not self.items:
            raise InputError(f"None of the items that are scored is in the subset {self.name}. Leave it out.")
        return self

    def rows(self, selection: Selection, texts: Mapping[str, str], whole: Sequence[Floats]) -> list[Floats]:
        """Each metric's rows for the subset's units, given those for all."""
        if not self.splits_units:
            return [rows[self._inside] for rows in whole]
        part = {item: texts[item] for item in self.items}
        return [np.asarray(metric.rows_within(self.units, part, texts), dtype=float) for metric in selection.metrics]


class Slicing:
    """The slices of a split. Making it checks `by`, so make it before any slow work."""

    def __init__(self, split: Split, by: str | Sequence[str]) -> None:
        self._split, self._members = split, slices_of(split, by)
        self.by = by if isinstance(by, str) else ",".join(by)

    def subsets(self, units: Sequence[str], scored: Collection[str], among: Collection[str] = ()) -> list[Subset]:
        """Return the slices that have a scored item. With `among`, they hold only those items."""
        kept = {name: [item for item in own if item in among or not among] for name, own in self._members.items()}
        parts = (Subset(self._split, name, members, units, scored) for name, members in kept.items())
        return [part for part in parts if part.items]


def scores_within(selection: Selection, slices: Sequence[Subset]) -> Selection:
    """Leave out the scores that need all of an image's items, if the slices part those."""
    parts_units = any(part.splits_units for part in slices)
    kept = [metric for metric in selection.metrics if metric.by_item or not parts_units]
    if not kept:
        raise InputError(f"{selection.names[0]} needs all the items of an image together. Choose other --metrics.")
    return selection.only(kept)


def few_units_note(units: Iterable[int]) -> list[str]:
    few = sum(count < FEW_UNITS for count in units)
    are = "slice has" if few == 1 else "slices have"
    return [f"{few:,} {are} under {FEW_UNITS} images or posts. So few make an interval too narrow."] if few else []
