"""Agreement with people, on two public sets of paraphrases. Each function gives an Estimate by score."""

import numpy as np
from scipy.stats import spearmanr

import isicbench
from isicbench.metrics.registry import describe
from isicbench.scoring import statistics
from isicbench.scoring.results import Estimate
from validity.probes import read_lines


def metaphor_correlation(folder, names):
    """Spearman's correlation with the ratings of paraphrases (Bizzoni and Lappin, 2018). Metaphors are resampled."""
    records = read_lines(folder / "metaphor_paraphrases.jsonl")
    texts, references, sources, ratings = (
        [record[key] for record in records] for key in ("text", "reference", "source", "rating")
    )
    distinct, metaphor = np.unique(sources, return_inverse=True)
    draws = [np.repeat(np.arange(len(records)), counts[metaphor]) for counts in _counts(len(distinct))]
    estimates = {}
    for name, values in _higher_is_better(texts, references, sources, names).items():
        resampled = np.array([spearmanr(values[draw], np.take(ratings, draw)).statistic for draw in draws])
        estimates[name] = Estimate(spearmanr(values, ratings).statistic, *statistics.interval(resampled))
    return estimates


def sign_wins(folder, names, with_sources):
    """How often a second person's rewording of a sarcastic tweet beats the tweet (Peled and Reichart, 2017), in %."""
    records = read_lines(folder / "sarcasm_sign_dev.jsonl")
    tweets = [record["source"] for record in records]
    first, second = ([record["interpretations"][person] for record in records] for person in (0, 1))
    sources = tweets if with_sources else None
    persons, copies = (_higher_is_better(texts, first, sources, names) for texts in (second, tweets))
    wins = {name: 100.0 * (persons[name] > copies[name]) for name in persons}  # a tie is a loss
    means = _counts(len(records)) / len(records)
    return {name: Estimate(won.mean(), *statistics.interval(means @ won)) for name, won in wins.items()}


def _higher_is_better(texts, references, sources, names):
    possible = [name for name in names if sources or name not in ("rewrite", "copy_rate")]
    items = isicbench.score_texts(texts, references, sources, possible).items
    columns = describe(isicbench.load_task("muse"), items)
    return {name: np.array(values) * (-1 if columns[name].lower_is_better else 1) for name, values in items.items()}


def _counts(units):
    return statistics.resampling_weights(units).astype(int)
