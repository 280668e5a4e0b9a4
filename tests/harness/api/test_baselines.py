"""Stored baselines by name."""

import json
import subprocess
from pathlib import Path

import pytest

import isicbench
from helpers import ROOT, cli, control_texts, install, partly_right, write_jsonl
from isicbench import load_task
from isicbench.api.baselines import baseline_runs
from isicbench.board.baselines import stored_baselines
from isicbench.metrics.selection import select
from isicbench.metrics.text_metric import PairMetric

PUZZLES = ROOT / "submissions/reference/isic-puzzles-mini"


@pytest.fixture
def mine():
    return write_jsonl("mine.jsonl", control_texts("isic-puzzles-mini", "oracle"))


@pytest.mark.slow
def test_a_name_gives_what_the_stored_file_gives(mine):
    Path("s1_c_h").mkdir()  # as a copy of the system's folder would
    by_name = isicbench.table([mine, "s0"], baseline="s1_c_h")
    by_file = isicbench.table([mine, PUZZLES / "s0.jsonl.gz"], baseline=str(PUZZLES / "s1_c_h.jsonl.gz"))
    assert by_name.render("csv") == by_file.render("csv")
    assert isicbench.compare("s0", mine) == isicbench.compare(PUZZLES / "s0.jsonl.gz", mine)
    assert "s1_c" in cli("table", "s0", "Speaker=s1_c", "--task", "isic-puzzles-mini", "--baseline", "s1_c").stdout


@pytest.mark.slow
def test_a_row_or_a_file_of_that_name_comes_first(mine):
    def solved(table):
        return [row["figures"]["all"]["solved"]["value"] for row in table.to_json()["rows"]]

    assert solved(isicbench.table([f"s0={mine}"], baseline="s0")) == [100]
    assert solved(isicbench.table([mine.rename("s0")])) == [100]


@pytest.mark.slow
def test_an_unknown_baseline_lists_the_choices(mine):
    choices = "Choose from: mine, s0, s1, s1_c, s1_c_h, s1_c_listener_value."
    assert choices in cli("table", mine, "--baseline", "exmore", status=2).output
    assert "Did you mean s1_c_h?" in cli("compare", mine, "s1_ch", status=2).output
    assert "isicbench control oracle --task" in cli("table", mine, "--baseline", "oracle", status=2).output
    assert "no such file" in cli("table", "s0", status=2).output


def test_another_track_is_not_tested_against_the_baseline():
    named = write_jsonl("named.jsonl", partly_right(0.9), uses=["image", "issue-name"])
    table = isicbench.table([named, "s0"], baseline="s1_c_h")
    tested = {row["system"]: row["figures"]["all"]["resolution"]["p"] is not None for row in table.to_json()["rows"]}
    assert tested == {"s1_c_h": False, "named": False, "s0": True}
    assert "another track than s1_c_h" in table.render()


def test_a_latex_caption_is_not_escaped_and_the_legend_is(mine):
    options = mine, "--baseline", "s1_c", "--latex-caption", r"On \textsc{shapes}, $\alpha=3$."
    printed = cli("table", *options, "--format", "latex").stdout
    assert (
        r"\caption{On \textsc{shapes}, $\alpha=3$. Bold: the best. $\dagger$: differs from s1\_c at the 5\%" in printed
    )
    cli("table", *options, status=2)


def test_every_stored_explainer_gives_its_boards_scores_without_being_scored(real_data, monkeypatch):
    split = load_task("muse").split()
    stored = stored_baselines(split)
    assert len(stored) >= 11
    monkeypatch.setattr(PairMetric, "item_rows", None)
    slow = ",".join(metric.family for metric in select(split).metrics if isinstance(metric, PairMetric))
    table = isicbench.table(list(stored), "muse", metrics=slow, subsets="all,ocr")
    for row in table.scores.rows:
        for subset in ("all", "ocr"):
            board = stored[row.system][0].result.by_subset()[subset]
            expected = {name: board[name].value for name in table.scores.columns}
            assert {name: row.value(subset, name) for name in expected} == pytest.approx(expected, abs=1e-3)
    assert len(baseline_runs("s0_transformer", load_task("isic-cub50").split())) == 3


def test_from_a_wheel_a_scored_file_beside_baselines_loads_no_model(real_data):
    texts = dict(list(control_texts("muse", "rules").items())[:3])
    scored = isicbench.table([write_jsonl("mine.jsonl", texts)], partial=True).to_json()["rows"][0]["figures"]["all"]
    install("wheel")
    arguments = "table", "mine.jsonl", "bart_context", "--baseline", "exmore", "--partial", "--format", "json"
    done = subprocess.run(
        ["env/bin/python", "-I", "-X", "importtime", "-m", "isicbench", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "isicbench.board.baselines" in imported
    assert imported.isdisjoint({"torch", "transformers", "spacy"})
    rows = {row["system"]: row["figures"]["all"] for row in json.loads(done.stdout)["rows"]}
    assert list(rows) == ["exmore", "mine", "bart_context"]
    assert rows["mine"]["meaning"]["value"] == scored["meaning"]["value"]
    assert rows["mine"]["bertscore_f1"]["p"] > 0
