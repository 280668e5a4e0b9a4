"""The pictures that a speaker compares its target with."""

from typing import NamedTuple

from isicbench import InputError
from isicbench.data.pictures import Picture
from isicbench.tasks.isic.split import IsicItem, Pool


class Sides(NamedTuple):
    cell: list[Picture]  # the target first
    distractors: list[Picture]

    @property
    def pictures(self) -> list[Picture]:
        return self.cell + self.distractors


def target_of(item: IsicItem) -> Picture:
    if not item.image:
        raise InputError("This system reads the image. Add image to `uses` in its system.toml.")
    return item.image


def pool_of(item: IsicItem) -> Pool:
    if not item.pool:
        raise InputError("This speaker needs a partition. Add mention-partition or value-partition to `uses`.")
    return item.pool


def sides_of(item: IsicItem, pool: Pool | None, size: int | None = None) -> Sides:
    """At most `size` from each side of the pool, beside the target."""
    cell, distractors = (pool.cell, pool.distractors) if pool else ((), ())
    target = target_of(item)
    return Sides([target, *[other for other in cell if other != target][:size]], list(distractors[:size]))
