"""Predicting a split in batches, each saved as it ends, and writing the submission."""

import json
import platform
import shutil
import time
from collections import defaultdict
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from isicbench import console, files, paths
from isicbench.devices import describe_hardware
from isicbench.errors import InputError, MissingResource, SystemFailure
from isicbench.running.launch import Launched
from isicbench.submissions.submission import Header, Submission
from isicbench.tasks import Item, Split

_JOURNAL_FORMAT = 1
_BATCH_ITEMS = 256
_RECORDED_PACKAGES = ("isicbench", "torch", "transformers", "numpy", "pillow")


def choose_items(launched: Launched, split: Split, limit: int | None) -> list[Item]:
    """The items to predict: whole units, until there are `limit` items or more."""
    if limit is not None and limit < 1:
        raise InputError(f"The limit must be 1 or more, not {limit}.")
    uses = launched.task.given(launched.folder.manifest.uses)
    available = {item.id: item for item in split.items(uses)}
    if lacking := len(split.ids) - len(available):
        cause = f"{lacking:,} of {len(split.ids):,} items lack the labels behind the inputs ({', '.join(uses)})"
        if not available:
            raise MissingResource(f"{cause}. Prepare {split.task.name} from a copy with all its labels.")
        console.warn(f"{cause}. They are left out, so the submission is partial.")
    items: list[Item] = []
    for ids in split.units.values():
        if limit and len(items) >= limit:
            break
        items += [available[item] for item in ids if item in available]
    launched.task.require_pictures({picture for item in items for picture in item.pictures()})
    return items


def run_system(launched: Launched, split: Split, items: Sequence[Item], out: Path) -> float:
    """Write the submission to `out`, and give the seconds spent on prediction alone."""
    system, context, name = launched.system, launched.system.context, launched.folder.name
    with launched.guarded("starting"):
        trained = system.is_trained()
    if not trained:
        console.note(f"{name} has no weights for {context.task} ({context.profile} profile), so it is trained first.")
        launched.train()
    with launched.guarded("loading"):
        system.load(items)
        configuration = json.loads(json.dumps(system.configuration()))
    record: dict[str, Any] = {
        "entry": launched.folder.manifest.entry,
        "profile": context.profile,
        "seed": context.seed,
        "configuration": configuration,
        "split_digest": split.digest,
        "image_fingerprint": image_fingerprint(items),
        "packages": {"python": platform.python_version()} | {p: version(p) for p in _RECORDED_PACKAGES},
    }
    uses = launched.task.given(launched.folder.manifest.uses)
    key = files.digest([_JOURNAL_FORMAT, name, record, uses, [item.id for item in items]])
    journal = paths.home() / "runs" / key[:24]
    with files.locked(journal):
        texts, seconds = _predict(launched, batches(items), journal)
        record |= {"device": describe_hardware(context.device), "seconds": round(seconds, 3)}
        header = Header(uses=uses, description=launched.folder.manifest.description, run=record)
        Submission(split, name, header, {item.id: texts[item.id] for item in items}).write(out)
        shutil.rmtree(journal)
    return seconds


def image_fingerprint(items: Sequence[Item]) -> str | None:
    pictures = {picture for item in items for picture in item.pictures()}
    return files.digest(sorted(picture.digest for picture in pictures)) if pictures else None


def batches(items: Sequence[Item]) -> list[list[Item]]:
    """Batches that keep items with one key together, and are the same for a run and its resumption."""
    groups = defaultdict(list)
    for item in items:
        groups[item.batch_key].append(item)
    result: list[list[Item]] = [[]]
    for group in groups.values():
        if result[-1] and len(result[-1]) + len(group) > _BATCH_ITEMS:
            result.append([])
        result[-1] += group
    return result


def _predict(launched: Launched, work: Sequence[Sequence[Item]], journal: Path) -> tuple[dict[str, str], float]:
    entries = [(batch, journal / f"{number}.json") for number, batch in enumerate(work)]
    total, done = sum(map(len, work)), sum(len(batch) for batch, path in entries if path.exists())
    if done:
        console.note(f"Resuming: {done:,} of {total:,} items are done.")
    texts, seconds = {}, 0.0
    with console.progress("Predicting", total, done) as advance:
        for batch, path in entries:
            if not path.exists():
                files.write_json(path, _predict_batch(launched, batch))
                advance(len(batch))
            finished = json.loads(path.read_bytes())
            texts.update(finished["texts"])
            seconds += finished["seconds"]
    return texts, seconds


def _predict_batch(launched: Launched, batch: Sequence[Item]) -> dict[str, Any]:
    start = time.perf_counter()
    with launched.guarded("predicting"):
        texts = list(launched.system.predict(batch))
    strings = sum(isinstance(text, str) for text in texts)
    if not len(texts) == strings == len(batch):
        raise SystemFailure(
            f"{launched.folder.name} returned {len(texts)} values, {strings} of them strings, for {len(batch)} "
            "items. `predict` must give one string per item."
        )
    by_id = {item.id: text for item, text in zip(batch, texts, strict=True)}
    return {"texts": by_id, "seconds": time.perf_counter() - start}
