"""Swapping one input of each item for that of another item, to see whether a system uses it.

The input is swapped and not removed, so that the system still gets inputs of the kind that it was made for.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from isicbench.errors import InputError, unknown
from isicbench.tasks.base import Split
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.item import Item, pictures_of
from isicbench.tasks.sampling import shuffled

ABLATIONS = {"image": ("image",), "caption": ("caption",), "partition": ("mention", "value")}  # an item's fields


def ablated_items(split: Split, uses: Sequence[str], items: Sequence[Item], name: str) -> list[Item]:
    """Return the items under their own ids, with that input swapped. The choice is the same for every run."""
    offered = [one for one in ABLATIONS if any(_input(items[0], one).values())]
    if name not in offered:
        if name not in ABLATIONS:
            raise unknown("input to ablate", name, offered)
        raise InputError(
            f"On {split.task.name} this system gets no {name}, so there is none to ablate. "
            f"Choose from: {', '.join(offered) or '(none)'}."
        )
    donors = _Donors(split, uses)
    swapped = [replace(item, **_input(donors.choose(item, name), name)) for item in items]
    split.task.image_files.require(pictures_of(swapped))
    return swapped


def _input(item: Item, name: str) -> dict[str, Any]:
    return {field: getattr(item, field) for field in ABLATIONS[name] if hasattr(item, field)}


class _Donors:
    """The split's units stand in a shuffled ring, and an item takes from the next one that differs."""

    def __init__(self, split: Split, uses: Sequence[str]) -> None:
        self._split, self._items = split, {item.id: item for item in split.items(uses)}
        self._ring = shuffled(split.units, "ablation")
        self._places = {unit: place for place, unit in enumerate(self._ring)}

    def choose(self, item: Item, name: str) -> Item:
        # Another issue of the item's own image comes first, since the target then still belongs to the cell.
        for donor in chain(self._of_own_unit(item) if name == "partition" else (), self._of_later_units(item)):
            if self._differs(item, donor, name):
                return donor
        place = f"{self._split.task.name} {self._split.name}"
        raise InputError(f"No item of {place} has another {name} than {item.id}, so it cannot be ablated.")

    def _of_own_unit(self, item: Item) -> Iterator[Item]:
        ids = shuffled(self._split.units[self._split.unit_of(item.id)], f"ablation/{item.id}")
        return (self._items[one] for one in ids if one in self._items)

    def _of_later_units(self, item: Item) -> Iterator[Item]:
        own = self._places[self._split.unit_of(item.id)]
        units = (self._ring[place] for place in range(own + 1 - len(self._ring), own))
        return (self._items[one] for unit in units for one in self._split.units[unit] if one in self._items)

    def _differs(self, item: Item, donor: Item, name: str) -> bool:
        split = self._split
        if name == "image" and item.image and donor.image:  # two files may hold one picture
            split.task.image_files.require([donor.image])
            return item.image.digest != donor.image.digest
        if name == "partition" and isinstance(split, IsicSplit):  # two samples of one partition ask the same
            one, other = ((split.issue_of(own), split.answer_key(own)["values"]) for own in (item.id, donor.id))
            if one == other:
                return False
        return _input(item, name) != _input(donor, name)
