"""Opaque ids and image paths, since CUB's tell the species and the issue. They stop accidents, not fraud."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from isicbench.data.pictures import Picture
from isicbench.support import files, paths
from isicbench.tasks.base import Split
from isicbench.tasks.item import Item, pictures_of, unit_of

# An image's path counts as the id of its unit.
_SEALED = re.compile(r"(?:.*[/\\])?(?P<unit>(?P<task>[\w-]+)_[0-9a-f]{16})(?:\.[\w.]+)?(?P<item>#[0-9a-f]{8})?")


def sealed_id(task: str, item: str) -> str:
    """The items of one image still share what comes before the `#`."""
    unit = unit_of(item)
    return sealed_unit(task, unit) + ("" if item == unit else f"#{_hash(item)[:8]}")


def sealed_unit(task: str, unit: str) -> str:
    return f"{task}_{_hash(unit)[:16]}"


def parse_sealed(text: str) -> tuple[str, str] | None:
    """The task and the id, if the text is a sealed id or the path of a sealed image."""
    found = _SEALED.fullmatch(text)
    return (found["task"], found["unit"] + (found["item"] or "")) if found else None


def seal_items(split: Split, items: Sequence[Item]) -> dict[str, Item]:
    """The sealed items by their plain ids, with their images in the cache."""
    folder = paths.home() / "cache" / "sealed.v2"

    def link(picture: Picture, name: str) -> Picture:
        return picture.bare_link(folder / f"{name}.{_hash(name + picture.digest)[:8]}")

    return _sealed(split, items, link)


def export_sealed(split: Split, items: Sequence[Item], beside: Path, folder: str) -> list[Item]:
    """The sealed items. Their images are copied to `folder`, which like their paths is relative to `beside`."""

    def copy(picture: Picture, name: str) -> Picture:
        return Picture(picture.bare_copy(beside / folder / name).path.relative_to(beside))

    if pictures_of(items):
        files.hide_from_git(beside / folder)
    return list(_sealed(split, items, copy).values())


def _sealed(split: Split, items: Sequence[Item], store: Callable[[Picture, str], Picture]) -> dict[str, Item]:
    """Seal items and images in the order of their sealed ids, because the split's own order goes by species."""
    task, units = split.task.name, {split.picture_of(unit): unit for unit in split.listing()}

    def sealed_together(group: Sequence[Item], salt: str) -> dict[str, Item]:
        kept = {item.image for item in group} if salt else units  # a target's name is the id of its unit
        names = {one: sealed_unit(task, units[one] + ("" if one in kept else salt)) for one in pictures_of(group)}
        stored = {picture: store(picture, names[picture]) for picture in sorted(names, key=names.__getitem__)}
        seen: dict[int, Any] = {}
        return {item.id: replace(_with_pictures(item, stored, seen), id=sealed_id(task, item.id)) for item in group}

    ordered = sorted(items, key=lambda item: sealed_id(task, item.id))
    if not split.seals_each_item:
        return sealed_together(ordered, "")
    return {item.id: sealed_together([item], item.id)[item.id] for item in ordered}


def _with_pictures(value: Any, stored: Mapping[Picture, Picture], seen: dict[int, Any]) -> Any:
    """The value with its pictures replaced. `seen` goes by identity, since thousands of items share a pool."""
    if id(value) not in seen:
        if isinstance(value, Picture):
            seen[id(value)] = stored[value]
        elif isinstance(value, tuple):
            seen[id(value)] = tuple(_with_pictures(part, stored, seen) for part in value)
        elif is_dataclass(value) and not isinstance(value, type):
            parts = {part.name: _with_pictures(getattr(value, part.name), stored, seen) for part in fields(value)}
            seen[id(value)] = replace(value, **parts)
    return seen.get(id(value), value)


def _hash(name: str) -> str:
    return hashlib.sha256(f"sealed/{name}".encode(errors="surrogatepass")).hexdigest()
