"""Agreement with people, on two public sets of paraphrases. Each gives an Estimate by score."""

import numpy as np
from scipy.stats import spearmanr

import isicbench
from isicbench.metrics.registry import describe
from isicbench.scoring import statistics
from isicbench.scoring.results import Estimate
from validity.probes import read_lines


def metaphor_correlation(folder, names):
    """Spearman's correlation with the ratings of paraphrases (Bizzoni and Lappin, 2018)."""
    records = read_lines(folder / "metaphor_paraphrases.jsonl")
    texts, references, sources, ratings = (
        [record[key] for record in records] for key in ("text", "reference", "source", "rating")
    )
    items = higher_is_better(isicbench.score_texts(texts, references, sources, names).items)
    return {name: correlation(values, ratings, sources) for name, values in items.items()}


def sign_wins(folder, names):
    """How often a second person's rewording of a sarcastic tweet beats the tweet (Peled and Reichart, 2017), in %."""
    records = read_lines(folder / "sarcasm_sign_dev.jsonl")
    tweets = [record["source"] for record in records]
    first, second = ([record["interpretations"][person] for record in records] for person in (0, 1))
    persons, copies = (
        higher_is_better(isicbench.score_texts(texts, first, tweets, names).items) for texts in (second, tweets)
    )
    return {name: mean(100.0 * (persons[name] > copies[name])) for name in persons}  # a tie is a loss


def mean(values):
    return Estimate(values.mean(), *statistics.interval(_counts(len(values)) @ values / len(values)))


def correlation(values, ratings, units):
    """Spearman's. Its interval resamples the units, each of which has several texts."""
    distinct, unit = np.unique(units, return_inverse=True)
    draws = [np.repeat(np.arange(len(values)), counts[unit]) for counts in _counts(len(distinct))]
    resampled = np.array([spearmanr(values[draw], np.take(ratings, draw)).statistic for draw in draws])
    return Estimate(spearmanr(values, ratings).statistic, *statistics.interval(resampled))


def higher_is_better(items):
    columns = describe(isicbench.load_task("muse"), items)
    return {name: np.array(values) * (-1 if columns[name].lower_is_better else 1) for name, values in items.items()}


def _counts(units):
    return statistics.resampling_weights(units).astype(int)
