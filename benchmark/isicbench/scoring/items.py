"""A metric's rows item by item, where its unit may be an image with several."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from isicbench.errors import InputError
from isicbench.metrics.base import Floats, Metric
from isicbench.metrics.selection import Selection, select
from isicbench.scoring.results import rounded
from isicbench.submissions.submission import Submission
from isicbench.tasks import Split


def item_rows(metric: Metric, texts: Mapping[str, str]) -> Floats:
    """A row for each of `texts`, as if it were its unit's only item."""
    rows: dict[str, Floats] = {}
    while waiting := {metric.split.unit_of(item): item for item in texts if item not in rows}:
        one_per_unit = {item: texts[item] for item in waiting.values()}
        rows.update(zip(one_per_unit, metric.rows_within(list(waiting), one_per_unit, texts), strict=True))
    return np.array([rows[item] for item in texts])


def item_scores(metric: Metric, texts: Mapping[str, str]) -> dict[str, dict[str, float]]:
    """Return the scores of each item that the metric can score."""
    kept = {
        item: text for item, text in texts.items() if metric.covers(metric.split.unit_of(item)) and metric.scores(item)
    }
    scores = metric.reduce(item_rows(metric, kept)) if kept else {}
    return {item: {name: float(own[place]) for name, own in scores.items()} for place, item in enumerate(kept)}


class ItemScorer:
    """Scores texts as they come, each on its own, and keeps its models loaded."""

    def __init__(self, split: Split, metrics: str | Sequence[str], device: str) -> None:
        self.selection = select(split, metrics, device)
        self._metrics = [metric for metric in self.selection.metrics if metric.by_item]
        joint = {name for metric in self._metrics for name in metric.of_several_texts}
        self.names = [name for name in self.selection.only(self._metrics).names if name not in joint]
        if not self.names:
            raise InputError(f"{self.selection.names[0]} needs several texts together. Choose a score of one text.")
        for metric in self._metrics:
            metric.keeps_model = True

    def scores(self, answers: Sequence[tuple[str, str]]) -> list[dict[str, float]]:
        """Return the scores of each (item, text). An item may come several times."""
        found: dict[tuple[str, str], dict[str, float]] = {}
        while texts := {item: text for item, text in answers if (item, text) not in found}:
            by_metric = [item_scores(metric, texts) for metric in self._metrics]
            for item, text in texts.items():
                own = {name: value for scores in by_metric for name, value in scores.get(item, {}).items()}
                found[item, text] = {name: rounded(own[name]) for name in self.names if name in own}
        return [found[answer] for answer in answers]


def item_records(submission: Submission, selection: Selection) -> list[dict[str, Any]]:
    """Each item's inputs, gold, prediction and scores. A score is None where the item lacks the gold for it."""
    texts = submission.texts
    records = {item: {"id": item, **submission.split.item_record(item, text)} for item, text in texts.items()}
    metrics = [metric for metric in selection.metrics if metric.by_item]
    for metric in metrics:
        for item, text in texts.items():
            records[item] |= metric.details(item, text)
    for metric in metrics:
        scores, names = item_scores(metric, texts), [name for name in metric.names if name in selection.names]
        for item, record in records.items():
            record |= {name: rounded(scores[item][name]) if item in scores else None for name in names}
    return list(records.values())
