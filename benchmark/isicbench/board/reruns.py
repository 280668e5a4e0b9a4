"""Running a reference system again, against its stored predictions."""

from collections import Counter
from collections.abc import Mapping

from isicbench.board.state import Entry
from isicbench.errors import MissingResource, Regression
from isicbench.metrics.selection import select
from isicbench.running.launch import image_fingerprint, launch
from isicbench.running.runner import batches
from isicbench.scoring.scorer import units_with

_SAME_SHARE = 0.98  # another processor's rounding may tip a close call
_FLOOR_SHARE = 2 / 3  # of the stored predictions' score on the same items
_FEWEST_TO_SCORE = 50  # on fewer items, chance alone can take a score below its floor


def rerun(entry: Entry) -> str:
    """A summary of the comparison. Raises a Regression if the predictions have changed."""
    result, record = entry.result, entry.source.header.run or {}
    launched = launch(result.system, result.task, record.get("profile", "cpu"), "cpu", record.get("seed", 0), {})
    task, split = launched.task, launched.task.split(result.split)
    items = list(split.items(launched.uses))
    task.image_files.require(split.pictures(), download=False)
    same_images = image_fingerprint(items) == record.get("image_fingerprint")
    if size := task.spec.check.items:
        # One pool's items share their images, and the largest pool's issue is one that speakers do address.
        sizes = Counter(item.batch_key for item in items)
        items = sorted(items, key=lambda item: (-sizes[item.batch_key], item.batch_key))[:size]
    if not launched.system.is_trained():
        raise Regression("no shipped weights fit its recipe any more")
    inputs = launched.inputs(split, items)
    with launched.guarded("predicting"):
        launched.system.load(list(inputs.values()))
        said = {
            item.id: text
            for batch in batches(list(inputs.values()))
            for item, text in zip(batch, launched.system.predict(batch), strict=True)
        }
    texts = {item.id: said[inputs[item.id].id] for item in items}

    stored = entry.texts
    changed = [item for item, text in texts.items() if text != stored[item]]
    finding = f"{len(texts) - len(changed):,} of {len(texts):,} predictions are as stored"
    if same_images:
        if len(changed) > (1 - _SAME_SHARE) * len(texts):
            raise Regression(f"only {finding}; {changed[0]} was {stored[changed[0]]!r}, and is {texts[changed[0]]!r}")
        return finding

    if len(texts) < _FEWEST_TO_SCORE:
        if 2 * len(changed) > len(texts):
            raise MissingResource(f"only {finding}, on another copy of the images. So few cannot be judged by a score.")
        return f"on another copy of the images, {finding}"

    name = task.spec.ranking[result.track]
    (metric,) = select(split, name).metrics

    def score(predictions: Mapping[str, str]) -> float:
        return float(metric.reduce(metric.rows(units_with(split, predictions), predictions).sum(0))[name])

    value, floor = score(texts), _FLOOR_SHARE * score({item: stored[item] for item in texts})
    finding = f"on another copy of the images, {name} is {value:.2f} on {len(texts):,} items; the floor is {floor:.2f}"
    if value < floor:
        raise Regression(finding)
    return finding
