"""The papers' tables from a study's ratings, and how well the automatic metrics agree with them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
from scipy import stats

from isicbench.errors import InputError
from isicbench.metrics import select
from isicbench.metrics.base import Metric
from isicbench.scoring.items import item_rows, unit_of
from isicbench.scoring.statistics import randomisation_p
from isicbench.study.answers import Rating
from isicbench.study.key import ADEQUACY, NOT_ANSWERED, Key
from isicbench.tasks import Split, load_task

FORMAT = 1
_FLUENCY_BINS = 5

Figures = dict[str, float | None]  # None where a figure is undefined
_ByItem = Mapping[str, Sequence[Rating]]


@dataclass(frozen=True)
class Analysis:
    study: str
    task: str
    answers: int
    missing: int
    conditions: dict[str, Figures]
    pairs: list[dict[str, Any]]  # first, second, and p
    agreement: dict[str, Figures]  # score -> rating -> Spearman's ρ

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **asdict(self)}


def analyse(key: Key, ratings: Sequence[Rating], metrics: str = "all", device: str = "auto") -> Analysis:
    split = load_task(key.task).split(key.split)
    if split.digest != key.split_digest:
        raise InputError(f"The study is for another copy of {key.task}. Prepare it from the files used then.")
    rated: dict[str, dict[str, list[Rating]]] = {condition: defaultdict(list) for condition in key.texts}
    for rating in ratings:
        rated[rating.trial.condition][rating.trial.item].append(rating)
    rated = {condition: by_item for condition, by_item in rated.items() if by_item}
    texts = {condition: {item: key.texts[condition][item] for item in by_item} for condition, by_item in rated.items()}

    if key.choices:
        human = {condition: _isic_ratings(by_item, split) for condition, by_item in rated.items()}
        conditions = {condition: _isic_figures(human[condition], texts[condition], split) for condition in rated}
    else:
        human = {condition: _muse_ratings(by_item) for condition, by_item in rated.items()}
        conditions = {condition: _muse_figures(human[condition], rated[condition]) for condition in rated}
    test = _fisher if key.choices else _paired
    pairs = [{"first": a, "second": b, "p": test(human[a], human[b])} for a, b in combinations(rated, 2)]

    agreement: dict[str, Figures] = {}
    selection = select(split, metrics, device, without=("coverage",))  # which is of an image's captions together
    for metric in selection.metrics:
        barred = [name for name in key.controls if metric.family in split.task.control(name).without]
        scored = {condition: _item_scores(metric, own) for condition, own in texts.items() if condition not in barred}
        for name in (name for name in metric.names if name in selection.names):
            agreement[name] = {
                kind: _spearman(
                    [
                        (own[item][name], rating)
                        for condition, own in scored.items()
                        for item, rating in human[condition][kind].items()
                        if item in own
                    ]
                )
                for kind in next(iter(human.values()))
            }
    missing = len(key.trials) - len(ratings)
    return Analysis(key.study, key.task, len(ratings), missing, conditions, pairs, agreement)


def fisher_p(first: tuple[int, int], second: tuple[int, int]) -> float:
    """Two-sided, for two counts, each with its total."""
    return float(stats.fisher_exact([[count, total - count] for count, total in (first, second)]).pvalue)


def fleiss_kappa(votes: Sequence[Sequence[object]]) -> float | None:
    """From each item's votes. It needs one number of raters, so items with fewer than the most are left out."""
    from statsmodels.stats import inter_rater

    complete = [Counter(own) for own in votes if len(own) == max(map(len, votes))]
    categories = {category for counts in complete for category in counts}
    if len(categories) < 2 or complete[0].total() < 2:
        return None
    return float(inter_rater.fleiss_kappa([[counts[category] for category in categories] for counts in complete]))


_Human = dict[str, dict[str, float]]  # kind of rating -> item -> its value


def _isic_ratings(by_item: _ByItem, split: Split) -> _Human:
    choices = {item: own[0].choice for item, own in by_item.items()}  # an item has one rater
    true = {item: split.answer_key(item)["values"] for item in choices}
    return {
        "answered": {item: choice != NOT_ANSWERED for item, choice in choices.items()},
        "correct": {item: choice in true[item] for item, choice in choices.items() if true[item]},
    }


def _item_scores(metric: Metric[Any], texts: Mapping[str, str]) -> dict[str, dict[str, float]]:
    """For those items that the metric can score."""
    kept = {item: text for item, text in texts.items() if metric.covers(unit_of(item)) and metric.scores(item)}
    scores = metric.reduce(item_rows(metric, kept)) if kept else {}
    return {item: {name: float(own[place]) for name, own in scores.items()} for place, item in enumerate(kept)}


def _isic_figures(human: _Human, texts: Mapping[str, str], split: Split) -> Figures:
    # For one item, these two say whether the task's reader finds its issue addressed.
    score = "alignment_r" if "alignment" in split.task.spec.metrics else "answered"
    read = _item_scores(select(split, score).metrics[0], texts)
    agrees = {item: (own[score] > 0) == human["answered"][item] for item, own in read.items()}
    kinds: dict[str, Mapping[str, float]] = {**human, "classifier_accuracy": agrees}
    shares = {kind: 100 * fmean(values.values()) if values else None for kind, values in kinds.items()}
    return {"size": len(texts), **shares, "labelled": len(human["correct"]), "classified": len(agrees)}


def _fisher(first: _Human, second: _Human) -> float:
    one, other = ((int(sum(side["answered"].values())), len(side["answered"])) for side in (first, second))
    return fisher_p(one, other)


def _muse_ratings(by_item: _ByItem) -> _Human:
    return {
        "adequacy": {item: fmean(ADEQUACY[rating.choice] for rating in own) for item, own in by_item.items()},
        "fluency": {item: fmean(rating.fluency for rating in own) for item, own in by_item.items()},
    }


def _muse_figures(human: _Human, by_item: _ByItem) -> Figures:
    choices = [[rating.choice for rating in own] for own in by_item.values()]
    bins = [
        [min(_FLUENCY_BINS - 1, int(one.fluency * _FLUENCY_BINS + 1e-9)) for one in own] for own in by_item.values()
    ]
    majority = dict.fromkeys(ADEQUACY, 0.0)
    for counts in map(Counter, choices):
        winners = [choice for choice, count in counts.items() if count == max(counts.values())]
        for choice in winners:  # a tie is shared
            majority[choice] += 100 / len(winners) / len(choices)
    return {
        "size": len(by_item),
        **{kind: fmean(values.values()) for kind, values in human.items()},
        **{f"majority_{choice.replace(' ', '_')}": share for choice, share in majority.items()},
        "kappa_adequacy": fleiss_kappa(choices),
        "kappa_fluency": fleiss_kappa(bins),
        "kappa_size": sum(len(own) == max(map(len, choices)) for own in choices),
    }


def _paired(first: _Human, second: _Human) -> float | None:
    if not (posts := sorted(first["adequacy"].keys() & second["adequacy"].keys())):
        return None
    one, other = (np.array([[side["adequacy"][post]] for post in posts]) for side in (first, second))
    return randomisation_p(one, other, lambda sums: {"sum": sums[..., 0]})["sum"]


def _spearman(pairs: Sequence[tuple[float, float]]) -> float | None:
    sides = list(zip(*pairs, strict=True))
    return float(stats.spearmanr(*sides).statistic) if pairs and all(len(set(side)) > 1 for side in sides) else None
