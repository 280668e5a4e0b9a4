"""Scoring item by item, for ranks and for the example browser."""

import math
import re
from collections.abc import Mapping

import numpy as np

from isicbench.board.stored import ItemScores
from isicbench.errors import InputError
from isicbench.metrics.base import Metric
from isicbench.metrics.selection import Selection
from isicbench.scoring.items import item_rows
from isicbench.scoring.results import Result
from isicbench.submissions.submission import Submission

_MARKED_WORDS = 100  # of a longer text, the rest stays unmarked
_SMALLEST_MARKED_CHANGE = 0.5


def score_items(submission: Submission, selection: Selection, as_submitted: Mapping[str, str]) -> ItemScores:
    split, texts = submission.split, dict(sorted(submission.texts.items()))
    values, weights = {}, {}
    for metric in selection.metrics:
        if names := [name for name in metric.names if name in split.task.spec.per_item]:
            rows = item_rows(metric, texts)
            for name in names:
                ranks = name in split.task.spec.ranking.values()
                values[name] = (metric.reduce(rows)[name].round(6 if ranks else 2) + 0.0).tolist()
                if ranks:
                    weights[name] = metric.weights(rows).tolist()
    subsets = {name: [split.is_in(name, item) for item in texts] for name in split.subsets}
    return ItemScores(values, weights, subsets, None if texts == as_submitted else texts)


def check_rankable(result: Result, items: ItemScores) -> None:
    """Check that the items' stored scores, on which ranks are tested, add up to the entry's."""
    for name, weights in items.weights.items() if result.rankable else ():
        mean = np.dot(items.values[name], weights) / (sum(weights) or 1)
        if not math.isclose(mean, result.scores[name].value, rel_tol=1e-5, abs_tol=1e-5):
            raise InputError(
                f"{name} cannot rank {result.task}, because it is no weighted mean of the items' own scores. "
                "Rank by another score, or give its metric `weights`."
            )


def word_credit(metric: Metric, score: str, texts: Mapping[str, str]) -> list[str]:
    """Return a sign for each word of each text: `+` if the score falls without it, `-` if it rises, or a space."""
    words = {item: re.findall(r"[^ \n]+", text) for item, text in texts.items()}
    whole = dict(zip(texts, metric.reduce(item_rows(metric, texts))[score], strict=True))
    signs = dict.fromkeys(texts, "")
    for place in range(min(_MARKED_WORDS, max(map(len, words.values())))):
        shorter = {item: " ".join(own[:place] + own[place + 1 :]) for item, own in words.items() if place < len(own)}
        for item, without in zip(shorter, metric.reduce(item_rows(metric, shorter))[score], strict=True):
            change = whole[item] - without
            signs[item] += " " if abs(change) < _SMALLEST_MARKED_CHANGE else "+" if change > 0 else "-"
    return list(signs.values())
