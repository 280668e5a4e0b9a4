"""A stranger's first commands, from an empty cache, on the real data in upstream's layouts."""

import json

import pytest

import isicbench
from helpers import ROOT, cli, values
from upstream import serving_upstream

pytestmark = pytest.mark.full


def on_the_board(task, system):
    return values(isicbench.Result.load(ROOT / f"leaderboard/results/{task}/entries/{system}.json"))


def run(system, *options):
    printed = json.loads(cli("run", "--system", f"reference_systems/{system}", "--json", *options).stdout)
    print(printed)
    return printed, {name: score["value"] for name, score in printed["scores"].items()}


def test_s1_c_h_gets_the_boards_scores_on_real_birds(mirror):
    with serving_upstream(mirror):
        cli("data", "prepare", "isic-cub50")
    # Another processor's rounding tips a few of the 8,772 captions.
    assert run("s1_c_h")[1] == pytest.approx(on_the_board("isic-cub50", "s1_c_h"), abs=0.1)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_exmore_trains_and_decodes_on_real_posts(mirror, precision):
    with serving_upstream(mirror):
        cli("data", "prepare", "muse", "--metrics", "lexical")
    printed, scores = run("exmore", "--set", f"precision={precision}", "--metrics", "lexical")
    assert isicbench.validate(printed["out"]).header.run["configuration"]["training"]["precision"] == precision
    # Half the width of the board's interval for `rewrite`.
    assert scores["rewrite"] == pytest.approx(on_the_board("muse", "exmore")["rewrite"], abs=3)
