import csv
import io
import json
import random
import re
import shutil
import subprocess
from pathlib import Path
from statistics import fmean, stdev

import pytest

import isicbench
from helpers import cli, control_texts, file_entry, partly_right, write_jsonl
from isicbench import load_task
from isicbench.reports.papers import published, stored_entry

SCORES = "rougeL,bleu4,corpus_bleu4"
KEPT = {"weak": 0.3, "like_weak": 0.3, "strong & 100%": 0.9}


@pytest.fixture
def nine():
    """Three systems under three seeds. Each keeps a share of the references' words."""
    posts, paths = load_task("muse-mini").split().posts, {}
    for place, (system, share) in enumerate(KEPT.items()):
        for seed in (1, 2, 3):
            draw = random.Random(f"{system}{seed}").random
            texts = {
                item: " ".join(w if draw() < share else "x" for w in post.explanation.split())
                for item, post in posts.items()
            }
            paths.setdefault(system, []).append(
                write_jsonl(f"{place}{seed}.jsonl", texts, system=system, run={"seed": seed})
            )
    return paths


def table(*arguments, table_format="json"):
    printed = cli("table", *arguments, "--format", table_format).stdout
    return json.loads(printed) if table_format == "json" else printed


def flat(paths):
    return [path for own in paths.values() for path in own]


def test_the_figures_are_the_mean_and_sd_of_what_score_gives(nine):
    rows = table(*flat(nine), "--metrics", SCORES, "--baseline", "weak")["rows"]
    assert [(row["system"], row["seeds"]) for row in rows] == [(system, [1, 2, 3]) for system in KEPT]
    for row in rows:
        results = [isicbench.score(path, metrics=SCORES) for path in nine[row["system"]]]
        assert list(row["figures"]["all"]) == SCORES.split(",")
        for name, figure in row["figures"]["all"].items():
            runs = [result.scores[name].value for result in results]
            assert (figure["value"], figure["sd"]) == pytest.approx((fmean(runs), stdev(runs)), abs=1e-6)
    same, better = (row["figures"]["all"]["rougeL"] for row in rows[1:])
    pairs = zip(nine["strong & 100%"], nine["weak"], strict=True)
    gains = [isicbench.compare(*pair, metrics="rougeL").differences["rougeL"].value for pair in pairs]
    assert better["difference"] == pytest.approx(fmean(gains), abs=1e-5)
    assert better["p"] < better["corrected_p"] < 0.05 < same["corrected_p"]


@pytest.mark.parametrize("subset", ["all", "ocr"])
def test_single_runs_get_the_figures_of_compare(nine, subset):
    first, second = nine["like_weak"][0], nine["weak"][0]
    _, row = table(first, "--baseline", second, "--metrics", SCORES, "--subsets", subset)["rows"]
    compared = json.loads(cli("compare", first, second, "--metrics", SCORES, "--subset", subset, "--json").stdout)
    scored = isicbench.score(first, metrics=SCORES).by_subset()[subset]
    for name, ours in row["figures"][subset].items():
        theirs = compared["differences"][name]
        assert [ours[part] for part in ("difference", "difference_low", "difference_high", "p")] == list(
            theirs.values()
        )[:4]
        assert (ours["value"], ours["low"], ours["high"]) == tuple(vars(scored[name]).values())
        assert ours["value"] == list(theirs.values())[4]


@pytest.mark.slow
def test_every_format_has_the_same_figures_and_marks_the_best(nine):
    arguments = *flat(nine), "--metrics", SCORES, "--baseline", "weak"
    best = table(*arguments)["rows"][2]["figures"]["all"]["rougeL"]
    value, latex = f"{best['value']:.2f}", table(*arguments, "--label", "tab:main", table_format="latex")
    assert f"**{value}**" in table(*arguments, table_format="markdown")
    assert f"{value} ± {best['sd']:.2f}" in table(*arguments, table_format="text")
    assert all(part in latex for part in (r"\toprule", r"\label{tab:main}", r"strong \& 100\%", rf"\textbf{{{value}}}"))
    assert latex.count(r"\textbf") == 3
    assert set(map(len, re.findall(r"\d\.(\d+)", latex.partition(r"\midrule")[2].partition(r"\bottomrule")[0]))) == {2}
    records = list(csv.DictReader(io.StringIO(table(*arguments, table_format="csv"))))
    assert (len(records), float(records[6]["value"])) == (9, best["value"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.slow
def test_the_latex_compiles(nine):
    tables = [
        table(*flat(nine), "--metrics", SCORES, "--baseline", "weak", "--subsets", "all,ocr", table_format="latex")
    ]
    tables.append(table(f"α=0.5 Λ_[x]={flat(nine)[0]}", "--metrics", SCORES, table_format="latex"))
    tables += [table("--paper", name, table_format="latex") for name in published()["tables"]]
    body = r"\clearpage".join(tables)
    Path("paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"], check=True, stdin=subprocess.DEVNULL
    )


@pytest.mark.parametrize(
    ("names", "arguments", "systems"),
    [
        (["a.seed1", "a.seed2", "b_seed_1"], None, {"a.seed1": 1, "a.seed2": 1, "b_seed_1": 1}),
        (["a/seed1", "a/seed2", "b/seed1"], None, {"a/seed1": 1, "a/seed2": 1, "b/seed1": 1}),
        (["a/out", "b/out"], None, {"a": 1, "b": 1}),
        (["gpt-4", "gpt-5"], None, {"gpt-4": 1, "gpt-5": 1}),
        (["x1", "x2", "y"], ["Ours=x*.jsonl", "Theirs=y.jsonl"], {"Ours": 2, "Theirs": 1}),
        (["a=1", "y"], ["α=1=a=1.jsonl", "α=2=y.jsonl"], {"α=1": 1, "α=2": 1}),
    ],
)
def test_files_without_headers_are_grouped_only_under_a_given_name(names, arguments, systems):
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        write_jsonl(f"{name}.jsonl", control_texts("muse-mini", "rules"))
    rows = table(*arguments or [f"{name}.jsonl" for name in names], "--metrics", "rougeL")["rows"]
    assert {row["system"]: len(row["seeds"]) for row in rows} == systems


def test_a_doubtful_grouping_is_warned_of():
    texts = control_texts("muse-mini", "rules")
    for seed, prompt in enumerate(("a", "a", "b")):
        write_jsonl(f"{seed}.jsonl", texts, system="mine", run={"seed": seed, "configuration": {"prompt": prompt}})
    told = cli("table", "0.jsonl", "1.jsonl", "--metrics", "rougeL").stderr
    assert "the same texts" in told
    assert "more than their seeds" not in told
    assert "more than their seeds: in their settings" in cli("table", "X=*.jsonl", "--metrics", "rougeL").stderr


def test_bad_calls_name_their_cause(nine):
    path = nine["weak"][0]
    for arguments, cause in [
        ([], "Name some predictions files"),
        ([f"a={path}", f"a={path}"], "one file twice"),
        ([path, "--baseline", "nobody"], "baseline"),
        ([path, "--metrics", "rougeL", "--subsets", "odd"], "subset"),
        ([path, "--paper", "isic-1"], "That table is for"),
        ([path, "--plot", "plot.gif"], ".pdf, .png or .svg"),
    ]:
        assert cause in cli("table", *arguments, status=2).stderr


def test_a_plot_names_each_system_and_replaces_only_a_plot(nine):
    for _ in range(2):
        table(*flat(nine), "--metrics", SCORES, "--plot", "plot.svg")
    assert "like_weak" in Path("plot.svg").read_text()
    Path("photo.png").write_text("mine")
    assert "--force" in cli("table", *flat(nine), "--plot", "photo.png", status=2).stderr


@pytest.mark.parametrize(
    "name", ["isic-1", "isic-2", "isic-3", "isic-a2", "isic-a3", "muse-1", "muse-2", "muse-3", "muse-4"]
)
def test_each_table_of_the_papers_sets_stored_results_beside_the_reported_ones(name):
    layout, made = published()["tables"][name], table("--paper", name)
    assert "eported" in table("--paper", name, table_format="text")
    if "statistics" in layout:
        assert {figure["kind"] for figure in made["figures"]} == {"reported"}
        return
    ours, reported = ([row for row in made["rows"] if row["kind"] == kind] for kind in ("entry", "reported"))
    assert [row["system"] for row in reported] == list(layout["systems"])
    assert [row["system"] for row in ours] == list(layout["systems"].values())
    for row in ours:
        stored = stored_entry(made["task"], made["split"], row["system"]).by_subset()
        for subset, figures in row["figures"].items():
            assert {score: own["value"] for score, own in figures.items()} == {
                score: stored[subset][score].value for score in layout["scores"]
            }


@pytest.mark.slow
def test_a_board_takes_several_seeds_of_one_system():
    shares = {1: 0.5, 2: 0.6, 3: 0.9}
    header = {"uses": ["image", "issue-name"]}
    paths = [
        file_entry(Path(), f"mine{seed}", partly_right(share), system="mine", run={"seed": seed}, **header)
        for seed, share in shares.items()
    ]
    paths.append(file_entry(Path(), "other", partly_right(0.45), **header))
    cli("leaderboard", "build")
    mine, other = json.loads(Path("leaderboard/site/isic-shapes/results.json").read_text())["entries"]
    _, row = table(paths[3], *paths[:3], "--metrics", "resolution", "--baseline", "other")["rows"]
    figure = row["figures"]["all"]["resolution"]
    assert (mine["seeds"], mine["scores"]["resolution"]["value"]) == ([1, 2, 3], figure["value"])
    assert figure["p"] > 0.05  # every run is ahead, but the seeds are too far apart
    assert mine["rank"] == other["rank"] == 1
    assert "mean of 3 seeds" in Path("leaderboard/site/isic-shapes/named.html").read_text()
    file_entry(Path(), "again", partly_right(1), system="mine", run={"seed": 1}, **header)
    assert "its own seed" in cli("leaderboard", "build", status=2).stderr
