"""Choosing the items of a run: all that have its inputs, the first few, or a sample."""

from collections.abc import Sequence

from isicbench.errors import InputError, MissingResource
from isicbench.support import console
from isicbench.tasks import Item, Split
from isicbench.tasks.item import pictures_of


def choose_items(
    split: Split, uses: Sequence[str], first: int | None = None, sample: int | None = None, seed: int = 0
) -> list[Item]:
    """Return all the items, or whole units up to that many items: the first ones, or a sample drawn by `seed`."""
    if first is not None and sample is not None:
        raise InputError("--limit takes the first items, and --sample a fair sample. Give only one of them.")
    limit = first if sample is None else sample
    if limit is not None and limit < 1:
        raise InputError(f"The number of items must be 1 or more, not {limit}.")
    available = {item.id: item for item in available_items(split, uses)}
    chosen: set[str] = set()
    for unit in split.sample_order(seed) if sample else split.units:
        if limit and len(chosen) >= limit:
            break
        chosen.update(item for item in split.units[unit] if item in available)
    items = [available[item] for ids in split.units.values() for item in ids if item in chosen]
    if first and (narrow := split.lack_of_variety(set(map(split.unit_of, chosen)))):
        console.warn(f"--limit takes the first items, which are of {narrow}. --sample {limit} spreads them.")
    split.task.image_files.require(pictures_of(items))
    return items


def available_items(split: Split, uses: Sequence[str]) -> Sequence[Item]:
    items = split.items(uses)
    if lacking := len(split.ids) - len(items):
        cause = f"{lacking:,} of {len(split.ids):,} items lack the labels behind the inputs ({', '.join(uses)})"
        if not items:
            raise MissingResource(f"{cause}. Prepare {split.task.name} from a copy with all its labels.")
        console.warn(f"{cause}. They are left out, so the submission is partial.")
    return items
