import json
import shutil
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pytest

from helpers import EXAMPLE, ROOT, cli, file_entry, partly_right
from isicbench.board import checking
from isicbench.board.stored import StoredResult
from isicbench.data import catalogue
from isicbench.metrics.neural import embeddings
from isicbench.tasks.isic import shapes, split
from isicbench_systems.isic.fast import scorers
from isicbench_systems.nn import encoders

pytestmark = pytest.mark.slow

RESULT = Path("leaderboard/results/isic-shapes/entries/mine.json")


def check(*options, status=0, task="isic-shapes"):
    return cli("check", "--task", task, *options, status=status).stdout


@pytest.fixture
def board():
    file_entry(Path(), "mine", partly_right(0.5))
    cli("leaderboard", "build")


@pytest.fixture
def speaker(shapes_drawn):
    Path("submissions/reference").mkdir(parents=True)
    shutil.copy(ROOT / "submissions/reference/isic-shapes/s1_c_h.jsonl.gz", "submissions/reference")
    cli("leaderboard", "build")


def test_a_changed_metric_fails_and_says_what_moved(board, monkeypatch):
    assert "ok: submissions/mine.jsonl" in check()
    monkeypatch.setattr(shapes.ShapesLanguage, "part", lambda self, issue: "one part")
    assert "FAILED: submissions/mine.jsonl: resolution (all) moved from" in check(status=1)


def test_a_changed_neural_metric_is_not_hidden_by_the_cache(monkeypatch):
    document = deepcopy(catalogue._document())
    document["tasks"]["muse-mini"] |= {"metrics": ["sentbert"], "controls": []}
    monkeypatch.setattr(catalogue, "_document", lambda: document)
    Path("submissions").mkdir()
    shutil.copy(EXAMPLE, "submissions")
    monkeypatch.setattr(embeddings.SentBert, "lexical", True)
    cli("leaderboard", "build")
    monkeypatch.setattr(embeddings.SentBert, "embedding", lambda self, states, _: embeddings.unit_length(states[0]))
    assert "FAILED: submissions/muse-mini.jsonl: sentbert (all) moved" in check(task="muse-mini", status=1)


def test_a_changed_split_fails(board, monkeypatch):
    monkeypatch.setattr(split, "POOL_SIZE", 39)
    assert "FAILED: isic-shapes: The test split of isic-shapes has digest" in check(status=1)


def test_an_edited_result_fails_even_where_nothing_is_recomputed_and_a_build_repairs_it(board):
    stored = json.loads(RESULT.read_text())
    stored["scores"]["resolution"]["value"] += 1
    RESULT.write_text(json.dumps(stored))
    assert f"FAILED: {RESULT} was edited by hand" in check(status=1, task="isic-cub50")
    cli("leaderboard", "build")
    check()


def test_an_edited_result_with_a_fresh_seal_fails(board):
    stored = StoredResult.load(RESULT)
    stored.items.values["resolution"][0] += 5
    scores = stored.result.scores | {"cider": replace(stored.result.scores["cider"], high=9.0)}
    replace(stored, result=replace(stored.result, scores=scores)).save(Path())
    printed = check(status=1)
    assert "the high end of cider (all) moved from 9.0" in printed
    assert "the items' values of resolution moved" in printed


def test_a_stale_or_orphaned_result_fails(board):
    path = file_entry(Path(), "mine", partly_right(0.6))
    assert "mine.jsonl is stale: the file has changed" in check(status=1)
    path.unlink()
    assert "mine.json has no submission" in check(status=1)


def test_a_speaker_that_the_gate_names_cannot_go_missing():
    Path("submissions/reference/isic-shapes").mkdir(parents=True)
    assert "tasks.toml names s1_c_h for checking" in check(status=1)


def test_missing_data_is_named_and_fails_only_under_strict(board):
    assert "not checked: muse: nothing is recomputed without its data" in check(task="muse")
    check("--strict", task="muse", status=3)


@pytest.mark.parametrize("same_images", [True, False])
def test_a_broken_decoder_fails(speaker, same_images, monkeypatch):
    if not same_images:
        monkeypatch.setattr(checking, "image_fingerprint", lambda items: "another")
        assert "the floor is" in check()
    expected = "predictions are as stored" if same_images else "the floor is"
    monkeypatch.setattr(scorers, "scores_from_summary", lambda target, *rest: target)
    (failure,) = (line for line in check(status=1).splitlines() if line.startswith("FAILED"))
    assert "s1_c_h on isic-shapes" in failure
    assert expected in failure


def test_a_few_items_on_other_images_are_compared_and_not_scored(speaker, monkeypatch):
    monkeypatch.setattr(checking, "image_fingerprint", lambda items: "another")
    monkeypatch.setattr(checking, "_FEWEST_TO_SCORE", 10_000)
    assert "predictions are as stored" in check()
    monkeypatch.setattr(scorers, "scores_from_summary", lambda target, *rest: -target)
    assert "So few cannot be judged by a score" in check("--strict", status=3)


def test_changed_image_features_are_not_hidden_by_the_cache(speaker, monkeypatch):
    cli("run", "--system", "s1_c_h", "--task", "isic-shapes", "--seed", 1, "--no-score")
    monkeypatch.setitem(vars(encoders.PIXELS), "mean", (0.2, 0.456, 0.406))  # the dataclass is frozen
    assert "FAILED: s1_c_h on isic-shapes" in check(status=1)


def test_strict_needs_submissions():
    assert "holds no submission" in cli("check", "--strict", status=2).stderr
    assert "not checked: submissions holds no submission" in check(task="muse")
