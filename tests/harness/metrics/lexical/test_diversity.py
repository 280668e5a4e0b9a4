import pytest

import isicbench
from helpers import control_texts, values


def test_loops_and_shared_texts_are_counted():
    texts = [
        "a black bill and a black bill and a black bill",
        "It is far too cold. Then come many more words before it returns. Yes, it is far too cold.",
        "A red bird.",
        "a red  bird",
    ]
    scored = isicbench.score_texts(texts, ["a bird"] * 4, metrics="diversity")
    assert scored.items == {"repetition": [100, 0, 0, 0], "distinct": [100, 100, 50, 50]}
    assert scored.scores == {"repetition": 25, "distinct": 75}


def test_distinct_counts_the_items_of_isic():
    texts = control_texts("isic-shapes", "blind_template")
    expected = {"repetition": 0, "distinct": 100 * 4 / len(texts)}
    assert values(isicbench.score(texts, metrics="diversity")) == pytest.approx(expected)
