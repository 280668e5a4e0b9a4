"""The example browser's data. It comes as scripts, because a page on file:// may not fetch."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from isicbench import console, files
from isicbench.board.item_scores import word_credit
from isicbench.board.state import Entry
from isicbench.errors import MissingResource
from isicbench.metrics import select
from isicbench.metrics.registry import describe, families_of
from isicbench.tasks import Split, Task

_PRIVATE = "private"  # a folder that no public site has, so that git tracks none of its files


def write_examples(task: Task[Any], entries: Sequence[Entry], folder: Path, with_data: bool) -> dict[str, Any]:
    """Gives what the page needs: the name of the script that lists the items, and the scores that mark words."""
    ids = list(entries[0].texts)
    split = task.split("test") if with_data and task.can_score() else None
    if with_data and not split:
        console.warn(f"{task.name} is shown without its data. To add it, run `isicbench data prepare {task.name}`.")
    items_script = f"{_PRIVATE}/items" if split else "items"
    _write_script(folder, items_script, {"ids": ids, "units": _copy_data(split, folder / _PRIVATE) if split else None})
    marking = {name: select(split, name).metrics[0] for name in _marked_scores(task)} if split else {}
    with console.progress(f"Writing the examples of {task.name}", len(entries)) as advance:
        for entry in entries:
            texts = entry.texts
            distinct = {text: number for number, text in enumerate(dict.fromkeys(texts.values()))}
            columns, values = describe(task, entry.stored.items.values), entry.stored.items.values
            scores = {name: [round(one, columns[name].digits) for one in values[name]] for name in values}
            content = {"texts": list(distinct), "said": [distinct[texts[item]] for item in ids], "scores": scores}
            credit = {name: word_credit(metric, name, texts) for name, metric in marking.items()}
            _write_script(folder, f"entry-{entry.stored.slug}", {**content, "credit": credit})
            advance(1)
    return {"items_script": items_script, "marked": list(marking), "with_items": bool(split)}


def _marked_scores(task: Task[Any]) -> list[str]:
    """The score to highlight words by. That rescores a text once per word, so it must need no model."""
    families = [family(task.split("test")) for family in families_of(task).values()]
    cheap = {name for metric in families if metric.lexical for name in metric.names}
    columns = describe(task, task.spec.per_item)
    return [name for name, column in columns.items() if name in cheap and not column.lower_is_better][:1]


def _copy_data(split: Split, folder: Path) -> dict[str, dict[str, Any]]:
    """By item: its image, copied into the site, and its gold."""
    try:
        split.task.require_pictures(split.pictures(), download=False)
    except MissingResource as error:
        console.warn(f"{error} The browser shows those that are there.")
    images = {}
    files.hide_from_git(folder)
    (folder / "images").mkdir()
    for number, unit in enumerate(split.units):
        if (path := split.picture_of(unit).path).exists():
            images[unit] = f"data/{_PRIVATE}/images/{number}{path.suffix}"
            shutil.copyfile(path, folder / "images" / f"{number}{path.suffix}")
    return {item: {"image": images.get(split.unit_of(item)), "gold": split.gold(item)} for item in split.ids}


def _write_script(folder: Path, name: str, content: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    compact = json.dumps(content, separators=(",", ":"))
    (folder / f"{name}.js").write_text(f"receive({json.dumps(name)},{compact});\n", encoding="ascii")
