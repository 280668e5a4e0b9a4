"""A few targets under several issues, after Figure 3 of the ISIC paper."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from isicbench.board.state import Entry
from isicbench.site.shown_data import ShownData
from isicbench.site.views import View

_TARGETS, _ISSUES, _SYSTEMS = 3, 4, 4


def gallery(views: Sequence[View], data: ShownData) -> list[dict[str, Any]]:
    """A part for each track that has cells. The targets are a seeded sample, so that no system is flattered."""
    split = data.split
    plain = [entry for view in views for entry in view.browsable if _is_plain(entry)][:1]
    parts = []
    for view in views:
        if view.track not in view.task.policy.tracks_with_cells or not (leaders := _leaders(view)):
            continue
        units = (unit for unit in split.sample_order(0) if len(split.units[unit]) > 1)
        targets = [split.units[unit][:_ISSUES] for unit in islice(units, _TARGETS)] or [split.ids[:1]]
        scenes = [[_scene(data, view, item, [*plain, *leaders]) for item in items] for items in targets]
        parts.append({"view": view, "targets": scenes})
    return parts


def _leaders(view: View) -> list[Entry]:
    """The best that see a cell. One that says just what another says would add nothing."""
    leaders: list[Entry] = []
    for entry in view.browsable:
        if len(leaders) < _SYSTEMS and not _is_plain(entry) and all(entry.texts != one.texts for one in leaders):
            leaders.append(entry)
    return leaders


def _scene(data: ShownData, view: View, item: str, entries: Sequence[Entry]) -> dict[str, Any]:
    captions = [
        {"row": view.row(entry), "is_plain": _is_plain(entry), "text": entry.texts[item]}
        | {"reading": data.reading(view.score.name, item, entry.texts[item])}
        for entry in entries
    ]
    return {"id": item, "target": data.target(item), "captions": captions, **(data.setting(item, view.track) or {})}


def _is_plain(entry: Entry) -> bool:
    return entry.source.header.uses == ["image"]
