"""A study's design: who sees what, and its sizes."""

import re
from collections import Counter, defaultdict
from pathlib import Path

import pytest

from helpers import EXAMPLE, cli, control_texts, write_jsonl
from isicbench.study.key import Key
from studies import KEY, crowd_rows, design, speakers


def check_latin_square(key):
    assert len({trial.item.rpartition("#")[0] for trial in key.trials}) == 110
    assert list(Counter(trial.condition for trial in key.trials).values()) == [273] * 5
    assert len({(trial.item, trial.condition) for trial in key.trials}) == 5 * len({t.item for t in key.trials}) == 1365
    forms = defaultdict(list)
    for trial in key.trials:
        forms[trial.rater].append(trial)
    assert len(forms) == 105
    for form in forms.values():
        assert len({trial.item.rpartition("#")[0] for trial in form}) == len(form) == 13
        assert sorted(Counter(trial.condition for trial in form).values()) == [2, 2, 3, 3, 3]


@pytest.mark.slow
def test_the_latin_square_at_the_papers_sizes_is_seeded():
    conditions = [*speakers("isic-shapes"), "--control", "human"]
    key = design(*conditions)
    check_latin_square(key)
    for seed in (0, 1):
        cli("study", "design", *conditions, "--out", seed, "--seed", seed)
        assert (Key.load(Path(f"{seed}.key.json")).trials == key.trials) == (seed == 0)
    assert "exists already" in design(*conditions, status=2)
    assert "a multiple of 5" in design(*conditions, "--raters", 7, status=2)


def test_the_latin_square_on_birds(real_data):
    check_latin_square(design(*speakers("isic-cub50"), "--control", "human"))
    assert not any(".jpg" in path.read_text() for path in Path("study").rglob("*.*"))


def test_capitals_and_punctuation_give_no_condition_away(real_data):
    key = design(speakers("isic-cub50")[0], "--control", "human")
    assert any(text.endswith(".") for text in key.texts["human"].values())
    marked = [row["text"] for row in crowd_rows() if not re.fullmatch(r"[a-z\d]+([ '/&-]+[a-z\d]+)*", row["text"])]
    assert len(marked) < len(key.trials) / 100  # those whose claims hang on a comma
    assert not [text for text in marked if text != text.lower() or text.endswith(".")]


@pytest.mark.parametrize(
    "sizes", ["--units 20 --raters 200", "--units 5 --per-rater 6", "--raters 7", "--units 500 --raters 400"]
)
@pytest.mark.slow
def test_sizes_that_are_refused_come_with_sizes_that_work(sizes):
    conditions = [write_jsonl("oracle.jsonl", control_texts("isic-shapes", "oracle")), "--control", "human"]
    working = design(*conditions, *sizes.split(), status=2).partition("These sizes work:")[2].split()
    assert "warning" not in cli("study", "design", *conditions, *working, "--out", "study").stderr
    assert len({trial.item.partition("#")[0] for trial in Key.load(KEY).trials}) == int(working[1])


@pytest.mark.parametrize(
    ("given", "fitted"),
    [
        ("", "--units 24 --raters 14 --per-rater 13"),
        ("--units 5", "--units 5 --raters 8 --per-rater 5"),
        ("--raters 40", "--units 24 --raters 40 --per-rater 4"),
        ("--per-rater 20", "--units 24 --raters 8 --per-rater 20"),
    ],
)
def test_sizes_that_are_left_out_shrink_to_fit_the_starter_task(given, fitted):
    cli("new-task", "own")
    conditions = [write_jsonl("a.jsonl", control_texts("own", "oracle")), "--task", "own", "--control", "human"]
    assert fitted in cli("study", "design", *conditions, *given.split(), "--out", "study").stderr
    trials, (units, raters, per_rater) = Key.load(KEY).trials, map(int, fitted.split()[1::2])
    assert len({trial.item.partition("#")[0] for trial in trials}) == units
    assert list(Counter(trial.rater for trial in trials).values()) == [per_rater] * raters
    assert len({(trial.rater, trial.item.partition("#")[0]) for trial in trials}) == len(trials)


def test_sizes_that_are_cut_are_said():
    cut = cli("study", "design", speakers("isic-shapes")[0], "--units", 50, "--raters", 2, "--out", "a").stderr
    assert "room for 26 images, not 50" in cut
    assert "share 12 posts" in cli("study", "design", EXAMPLE, "--out", "b").stderr
