"""The example browser's data. It comes as scripts, because a page on file:// may not fetch."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from isicbench.board.item_scores import word_credit
from isicbench.board.state import Entry
from isicbench.metrics.base import Metric
from isicbench.metrics.registry import describe
from isicbench.site.shown_data import ShownData, shown_data
from isicbench.support import console
from isicbench.tasks import Task


def write_examples(task: Task[Any], entries: Sequence[Entry], folder: Path, with_data: bool) -> dict[str, Any]:
    """Gives what the page needs: the data that is shown, if any, and the scores that mark words."""
    ids, data = list(entries[0].texts), shown_data(task, folder.parent, with_data)
    prefix = data.prefix if data else ""
    known = _known(data, ids, {entry.result.track for entry in entries}) if data else {}
    _write_script(folder, f"{prefix}items", {"ids": ids, **known})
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
    return {"data": data, "marked": list(marking), "items_script": f"{prefix}items", "with_items": bool(data)}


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


def _marking(task: Task[Any], data: ShownData) -> dict[str, Metric[Any]]:
    """The score to highlight words by. That rescores a text once per word, so it must need no model."""
    cheap = {name: metric for metric in data.metrics for name in metric.names}
    columns = describe(task, task.spec.per_item)
    names = [name for name, column in columns.items() if name in cheap and not column.lower_is_better]
    return {name: cheap[name] for name in names[:1]}


def _write_script(folder: Path, name: str, content: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    compact = json.dumps(content, separators=(",", ":"))
    (folder / f"{name}.js").write_text(f"receive({json.dumps(name)},{compact});\n", encoding="ascii")
