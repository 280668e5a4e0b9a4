"""The score that ranks is shown before the models of the other metrics run."""

import pytest

import isicbench
from helpers import EXAMPLE
from isicbench.metrics.neural.embeddings import SentBert
from isicbench.metrics.neural.meaning import Meaning


@pytest.fixture
def seen(monkeypatch, capsys):
    """What had been printed when each metric started. Neither loads its model."""
    printed = {}

    def score_pairs(self, pairs):
        printed[self.family] = capsys.readouterr().err
        yield {pair: [0.25, False] for pair in pairs}

    for kind in (Meaning, SentBert):
        monkeypatch.setattr(kind, "fetch", lambda self, origin: None)
        monkeypatch.setattr(kind, "score_pairs", score_pairs)
    return printed


def test_it_comes_first_and_the_result_keeps_the_tasks_order(seen):
    result = isicbench.score(EXAMPLE, metrics="rougeL,sentbert,meaning")
    assert seen == {"meaning": "", "sentbert": "example: meaning 25.00 (25.00 to 25.00). The other metrics follow.\n"}
    assert list(result.scores) == ["rougeL", "sentbert", "meaning"]
    assert result.scores["rougeL"] == isicbench.score(EXAMPLE, metrics="rougeL").scores["rougeL"]


def test_it_is_not_shown_twice_where_nothing_slow_follows(seen, capsys):
    isicbench.score(EXAMPLE, metrics="rougeL,meaning")
    assert (seen, capsys.readouterr().err) == ({"meaning": ""}, "")
