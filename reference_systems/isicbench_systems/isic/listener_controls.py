"""The puzzles' two controls that run the listener speaker on something other than the puzzle's partition."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from isicbench.running.launch import launch
from isicbench.running.system_folder import find_system
from isicbench.tasks.isic.split import IsicItem, IsicSplit, Pool
from isicbench.tasks.item import pictures_of
from isicbench.tasks.sampling import pick

_SYSTEM = "s1_c_listener_value"


def no_partition(split: IsicSplit) -> dict[str, str]:
    return _predict(split, lambda item, _: Pool(item.id, (), ()))


def wrong_partition(split: IsicSplit) -> dict[str, str]:
    def of_another_target(item: IsicItem, items: Sequence[IsicItem]) -> Pool | None:
        others = [other for other in items if other.image != item.image] or items
        return pick(others, f"wrong partition/{item.id}").value

    return _predict(split, of_another_target)


def _predict(split: IsicSplit, pool_for: Callable[[IsicItem, Sequence[IsicItem]], Pool | None]) -> dict[str, str]:
    launched = launch(_SYSTEM, split.task, "cpu", "cpu", find_system(_SYSTEM).shipped_seed(split.task) or 0, {})
    given = split.items(launched.uses)
    items = [replace(item, value=pool_for(item, given)) for item in given]
    split.task.image_files.require(pictures_of(items), download=False)
    launched.load(items)
    return dict(zip(split.ids, launched.system.predict(items), strict=True))
