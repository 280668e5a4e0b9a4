"""The data of the example browser and the gallery. Unless we made that data, it lies where git ignores it."""

import json
import shutil
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from isicbench.board.item_scores import word_credit
from isicbench.board.state import Entry
from isicbench.data.pictures import Picture
from isicbench.errors import MissingResource
from isicbench.metrics.base import Metric
from isicbench.metrics.registry import describe, families_of
from isicbench.site.views import View, shown_seed
from isicbench.support import console, files
from isicbench.tasks import Task

PRIVATE = "private/"  # a folder that no public site has, so that git tracks none of its files
_OF_A_GROUP = 6  # the pictures that stand for a cell, or for the distractors
_TARGETS, _ISSUES, _SYSTEMS = 3, 4, 4  # in the gallery, which follows Figure 3 of the ISIC paper


class ShownData:
    def __init__(self, task: Task, task_folder: Path) -> None:
        self.split, self.prefix = task.split("test"), "" if task.built_in else PRIVATE
        self._task_folder, self._images = task_folder, dict[Picture, str | None]()
        try:
            task.image_files.require(self.split.pictures(), download=False)
        except MissingResource as error:
            console.warn(f"{error} The site shows those that are there.")
        if self.prefix:
            files.hide_from_git(task_folder / "data" / self.prefix)
        (task_folder / "data" / self.prefix / "images").mkdir(parents=True)
        self.metrics = [family(self.split) for family in families_of(task).values() if family.lexical]

    def image(self, picture: Picture) -> str | None:
        """Copy a picture into the site, and return its address from the task's folder, or None if it is missing."""
        if picture not in self._images:
            address = f"data/{self.prefix}images/{len(self._images)}{picture.path.suffix}"
            self._images[picture] = address if picture.path.exists() else None
            if self._images[picture]:
                shutil.copyfile(picture.path, self._task_folder / address)
        return self._images[picture]

    def target(self, item: str) -> str | None:
        return self.image(self.split.picture_of(self.split.unit_of(item)))

    def setting(self, item: str, track: str) -> dict[str, Any] | None:
        """The cell has one picture to spare, since the target may be among them."""
        if not (setting := self.split.setting(item, track)):
            return None
        sides = {"cell": setting.cell[: _OF_A_GROUP + 1], "distractors": setting.distractors[:_OF_A_GROUP]}
        images = {side: list(filter(None, map(self.image, pictures))) for side, pictures in sides.items()}
        return {"question": setting.question, "grouping": setting.grouping, **images}

    def reading(self, score: str, item: str, text: str) -> str:
        return next((metric.reading(item, text) for metric in self.metrics if score in metric.names), "")


def shown_data(task: Task, task_folder: Path, with_data: bool) -> ShownData | None:
    if task.built_in or (with_data and task.can_score()):
        return ShownData(task, task_folder)
    if with_data:
        console.warn(f"{task.name} is shown without its data. To add it, run `isicbench data prepare {task.name}`.")
    return None


def write_examples(task: Task, entries: Sequence[Entry], folder: Path, with_data: bool) -> dict[str, Any]:
    """Gives what the page needs: the data that is shown, if any, the scores that mark words, and the subsets."""
    ids, data = list(entries[0].texts), shown_data(task, folder.parent, with_data)
    prefix = data.prefix if data else ""
    known = _known(data, ids, {entry.result.track for entry in entries}) if data else {}
    members = entries[0].stored.items.subsets
    subsets = {name: list(map(int, members[name])) for name in task.spec.about_subsets if name in members}
    _write_script(folder, f"{prefix}items", {"ids": ids, "subsets": subsets, **known})
    marking = _marking(task, data) if data and with_data else {}
    with console.progress(f"Writing the examples of {task.name}", len(entries)) as advance:
        for entry in entries:
            texts, track = entry.texts, entry.result.track
            columns, values = describe(task, entry.stored.items.values), entry.stored.items.values
            content = {
                "track": track,
                "texts": _packed(texts[item] for item in ids),
                "scores": {name: [round(one, columns[name].digits) for one in values[name]] for name in values},
                "credit": {name: word_credit(metric, name, texts) for name, metric in marking.items()},
            }
            if data:
                content["readings"] = _packed(data.reading(task.spec.ranking[track], item, texts[item]) for item in ids)
            _write_script(folder, f"{prefix}entry-{entry.stored.slug}", content)
            advance(1)
    return {"data": data, "marked": list(marking), "subsets": list(subsets)}


def _known(data: ShownData, ids: Sequence[str], tracks: Iterable[str]) -> dict[str, Any]:
    return {
        "images": _packed(map(data.target, ids)),
        "gold": _packed(map(data.split.gold, ids)),
        "settings": {track: _packed(data.setting(item, track) for item in ids) for track in sorted(tracks)},
    }


def _packed(values: Iterable[Any]) -> dict[str, list[Any]]:
    """A value for each item, with equal ones stored once."""
    listed = list(values)
    keys = [value if isinstance(value, str) else repr(value) for value in listed]
    distinct = dict(zip(keys, listed, strict=True))
    places = {key: place for place, key in enumerate(distinct)}
    return {"values": list(distinct.values()), "places": [places[key] for key in keys]}


def _marking(task: Task, data: ShownData) -> dict[str, Metric]:
    """The score to highlight words by. That rescores a text once per word, so it must need no model."""
    cheap = {name: metric for metric in data.metrics for name in metric.names}
    columns = describe(task, task.spec.per_item)
    names = [name for name, column in columns.items() if name in cheap and not column.lower_is_better]
    return {name: cheap[name] for name in names[:1]}


def _write_script(folder: Path, name: str, content: Any) -> None:
    """Write data as a script, because a page on file:// may not fetch."""
    folder.mkdir(parents=True, exist_ok=True)
    compact = json.dumps(content, separators=(",", ":"))
    (folder / f"{name}.js").write_text(f"receive({json.dumps(name)},{compact});\n", encoding="ascii")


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
        {"row": view.row(entry), "seed": shown_seed(entry), "is_plain": _is_plain(entry), "text": entry.texts[item]}
        | {"reading": data.reading(view.score.name, item, entry.texts[item])}
        for entry in entries
    ]
    return {"id": item, "target": data.target(item), "captions": captions, **(data.setting(item, view.track) or {})}


def _is_plain(entry: Entry) -> bool:
    return entry.source.header.uses == ["image"]
