import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import isicbench
from helpers import EXAMPLE, cli, control_texts, example_texts, values, write_jsonl
from isicbench import InputError, Result, load_task
from isicbench.metrics.base import precision_recall_f1
from isicbench.scoring import statistics


def mean(sums):
    return {"score": sums[..., 0] / sums[..., 1]}


def f1(sums):
    return {"score": precision_recall_f1(*np.moveaxis(sums, -1, 0))[2]}


def skewed_scores(random, units):
    return np.column_stack([random.beta(0.5, 2, units), np.ones(units)])


def counts(random, units):
    items = random.randint(1, 12, units)
    hits = random.binomial(items, random.beta(2, 3, units))
    return np.column_stack([hits, hits + random.poisson(items), items]).astype(float)


# The true values: the mean of Beta(0.5, 2), and 2 × 0.4 / (1.4 + 1).
SIMULATIONS = [(skewed_scores, mean, 0.2), (counts, f1, 100 * 0.8 / 2.4)]


@pytest.mark.slow
@pytest.mark.parametrize(("simulate", "reduce", "truth"), SIMULATIONS)
def test_intervals_cover_the_truth_95_times_in_100(simulate, reduce, truth):
    random, weights = np.random.RandomState(0), statistics.resampling_weights(352)
    intervals = [statistics.interval(reduce(weights @ simulate(random, 352))["score"]) for _ in range(2000)]
    assert 0.93 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize(("simulate", "reduce", "truth"), SIMULATIONS)
def test_the_paired_test_holds_its_level_under_the_null(simulate, reduce, truth):
    random = np.random.RandomState(0)
    p = [statistics.randomisation_p(simulate(random, 40), simulate(random, 40), reduce)["score"] for _ in range(2000)]
    assert 0.03 <= np.mean(np.array(p) < 0.05) <= 0.06


def test_the_paired_test_approaches_the_exact_one():
    gaps = np.array([0.3, 0.1, 0.2, -0.1, 0.4, 0.1, 0.0, 0.2])
    exact = np.mean([abs(gaps @ signs) >= abs(gaps.sum()) - 1e-12 for signs in itertools.product((1, -1), repeat=8)])
    first, second = np.column_stack([gaps + 1, np.ones(8)]), np.ones((8, 2))
    assert statistics.randomisation_p(first, second, mean)["score"] == pytest.approx(exact, abs=0.01)


@pytest.mark.slow
def test_a_file_against_itself_gives_p_1():
    shapes = write_jsonl("human.jsonl", control_texts("isic-shapes", "human"))
    for path in (EXAMPLE, shapes):
        printed = json.loads(cli("compare", path, path, "--metrics", "lexical", "--json").stdout)
        assert {(d["value"], d["low"], d["high"], d["p"]) for d in printed["differences"].values()} == {(0, 0, 0, 1)}
        assert printed["largest_gaps"] == []


def test_a_comparison_is_first_minus_second():
    oracle, human = (control_texts("isic-shapes", name) for name in ("oracle", "human"))
    difference = isicbench.compare(human, oracle).differences["resolution"]
    scores = [values(isicbench.score(texts))["resolution"] for texts in (human, oracle)]
    assert difference.value == pytest.approx(scores[0] - scores[1], abs=1e-5)
    assert difference.low < difference.value < difference.high < 0
    assert difference.p < 0.001


def test_a_comparison_shows_where_the_two_differ_most():
    worse = write_jsonl("worse.jsonl", example_texts() | {"mini-test-05": "no idea"})
    (gap,) = isicbench.compare(EXAMPLE, worse, metrics="rewrite").largest_gaps
    assert (gap.unit, gap.second) == ("mini-test-05", 0)
    assert "second: no idea" in cli("compare", EXAMPLE, worse, "--metrics", "rewrite").stdout


def test_only_the_same_items_are_compared():
    with pytest.raises(InputError, match="needs the same items"):
        isicbench.compare(EXAMPLE, control_texts("muse-mini", "rules", "val"))
    some = dict(list(example_texts().items())[:5])
    comparison = isicbench.compare(EXAMPLE, some, metrics="bleu1", partial=True)
    assert (comparison.items, comparison.partial, comparison.differences["bleu1"].value) == (5, True, 0)


def test_a_subset_scores_as_its_items_alone():
    members = load_task("muse-mini").split().subsets["ocr"]
    alone = isicbench.score({item: example_texts()[item] for item in members}, metrics="lexical", partial=True)
    assert isicbench.score(EXAMPLE, metrics="lexical").subsets["ocr"].scores == alone.scores


@pytest.mark.slow
def test_two_processes_print_the_same_bytes(tmp_path):
    path = write_jsonl("human.jsonl", control_texts("isic-shapes", "human"))
    command = [sys.executable, "-m", "isicbench", "score", path, "--json"]
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second
    (tmp_path / "result.json").write_bytes(first)
    assert Result.load("result.json") == isicbench.score(path)
