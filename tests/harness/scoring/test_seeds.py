import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from isicbench.scoring import seeds, statistics

UNITS = 100


def mean(sums):
    return {"score": sums[..., 0] / sums[..., 1]}


def p_of(first, second, weights):
    rows = (np.stack([scores, np.ones_like(scores)], -1) for scores in (first, second))
    return seeds.difference_over_seeds(*(seeds.scored(own, weights, mean)["score"] for own in rows), UNITS).p


def rejections(runs, seed_spreads, item_spread, gain=0.0, trials=2000):
    """A score is the sum of an item's difficulty, a system's knack for it, a seed's luck, and noise."""
    random, weights = np.random.RandomState(0), statistics.resampling_weights(UNITS)[:300]

    def system(count, spread):
        return (
            random.normal(0, item_spread, UNITS)
            + random.normal(0, spread, (count, 1))
            + random.normal(0, 1, (count, UNITS))
        )

    def is_rejected():
        difficulty = random.exponential(3, UNITS)
        first, second = (difficulty + system(*side) for side in zip(runs, seed_spreads, strict=True))
        return p_of(first + gain, second, weights) < seeds.LEVEL

    return sum(is_rejected() for _ in range(trials)) / trials


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "seed_spreads", "item_spread"),
    [
        ((3, 3), (0, 0), 0),
        ((3, 3), (0, 0), 2),
        ((3, 3), (0.2, 0.2), 1),
        ((3, 3), (2, 2), 1),
        ((3, 3), (1, 0), 1),
        ((3, 1), (0.5, 0), 1),
        ((2, 5), (0.5, 0.5), 1),
    ],
)
def test_equal_systems_are_told_apart_in_at_most_6_percent_of_trials(runs, seed_spreads, item_spread):
    assert rejections(runs, seed_spreads, item_spread) <= 0.06


def test_a_real_gain_is_found():
    assert rejections((3, 3), (0.2, 0.2), 1, gain=1.0, trials=200) > 0.8


def test_where_only_the_seeds_vary_it_is_welchs_test():
    first, second = np.array([1.0, 2.5, 2.0]), np.array([0.2, 0.4, 0.1, 0.5])
    p = p_of(*(np.repeat(side[:, None], UNITS, 1) for side in (first, second)), statistics.resampling_weights(UNITS))
    assert p == pytest.approx(stats.ttest_ind(first, second, equal_var=False).pvalue)


def test_holms_correction_equals_that_of_statsmodels():
    p = [0.04, 0.001, 0.03, 0.6, 0.03]
    assert statistics.holm_adjusted(np.array(p)) == pytest.approx(multipletests(p, method="holm")[1])
