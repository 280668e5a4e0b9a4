"""A board with a task from a folder, which may be edited between builds."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, cli, control_texts, file_entry, git
from isicbench import load_task
from isicbench.board.stored import StoredResult

pytestmark = pytest.mark.slow

HERE = Path()


@pytest.fixture
def texts():
    cli("new-task", "own")
    edit("own/task.toml", "format = 1", 'controls = ["oracle"]')
    return control_texts("own", "oracle")


def edit(path, old, new):
    assert old in Path(path).read_text()
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))


def build(*options):
    return cli("leaderboard", "build", "--task", "own", *options).stderr


def entries():
    return json.loads(Path("leaderboard/site/own/results.json").read_text())["entries"]


def ranks():
    return {Path(entry["file"]).stem: entry["rank"] for entry in entries()}


METRIC = """import isicbench
from helper import N
class Mine(isicbench.ItemMetric):
    family = "mine"
    lexical = False
    columns = (isicbench.Score("x"),)
    def score_item(self, item, text):
        return [N * 1]
"""


def test_an_edit_of_a_metric_or_its_neighbour_is_scored_without_a_new_version(texts):
    Path("own/mine.py").write_text(METRIC)
    Path("own/helper.py").write_text("N = 1")
    edit("own/task.toml", "controls", 'metrics = ["claims", "mine.py"]\ncontrols')
    file_entry(HERE, "a", texts)
    build()
    assert "Scoring" not in build()
    for path, old, new, expected in (("own/mine.py", "* 1", "* 2", 2), ("own/helper.py", "1", "3", 6)):
        edit(path, old, new)
        assert "the signature of mine has changed" in cli("check", "--task", "own", status=1).stdout
        build()
        assert entries()[0]["scores"]["x"]["value"] == expected


def test_an_edit_of_a_tasks_class_is_scored_too(texts):
    Path("own/task.py").write_text("from isicbench.tasks.isic.table import TableTask\nclass Mine(TableTask): pass")
    edit("own/task.toml", "controls", 'entry = "task:Mine"\ncontrols')
    file_entry(HERE, "a", texts)
    build()
    edit("own/task.py", "pass", "implied = {'red': 'blue'}")
    assert "the signature of task has changed" in build()
    assert ranks() == {"a": 1}


def test_predictions_for_an_earlier_test_table_get_no_rank_until_it_returns(texts):
    file_entry(HERE, "run", texts, run={"split_digest": load_task("own").split().digest})
    file_entry(HERE, "hand", dict.fromkeys(texts, "red"))
    build()
    edit("own/train.csv", ",red\n", ",blue\n")
    build()
    assert ranks() == {"run": 1, "hand": 2}
    table = Path("own/test.csv").read_text()
    edit("own/test.csv", ",red\n", ",blue\n")
    file_entry(HERE, "new", control_texts("own", "oracle"))
    for options in ((), (), ("--rescore",)):
        assert "hand.jsonl is not ranked" in build(*options)
        assert ranks() == {"new": 1, "run": None, "hand": None}
    assert "another version of the test table" in Path("leaderboard/site/own/named.html").read_text()
    cli("check", "--task", "own")
    Path("own/test.csv").write_text(table)
    build()
    assert ranks() == {"run": 1, "hand": 2, "new": None}


def test_neither_a_new_name_nor_a_new_header_brings_the_rank_back_but_the_digest_does(texts):
    old = file_entry(HERE, "a", texts)
    build()
    edit("own/test.csv", ",red\n", ",blue\n")
    old.unlink()
    file_entry(HERE, "b", texts, description="The same texts.")
    advice = re.search(r'"run": ({.*?})', build())
    assert ranks() == {"b": None}
    file_entry(HERE, "b", texts, run=json.loads(advice[1]))
    build()
    assert ranks() == {"b": 1}


def test_a_seed_for_an_earlier_table_is_not_averaged_in(texts):
    file_entry(HERE, "first", dict.fromkeys(texts, "red"), system="mine", run={"seed": 1})
    build()
    edit("own/test.csv", ",red\n", ",blue\n")
    file_entry(HERE, "second", control_texts("own", "oracle"), system="mine", run={"seed": 2})
    build()
    assert [(one["seeds"], one["rank"]) for one in entries()] == [([2], 1), ([1], None)]


@pytest.mark.parametrize("header", [{}, {"run": {"split_digest": "0" * 64}}])
def test_a_result_that_was_stored_without_its_table_loses_its_rank_too(texts, header, monkeypatch):
    file_entry(HERE, "a", texts, **header)
    with monkeypatch.context() as patch:
        patch.setattr("isicbench.board.provenance.with_provenance", lambda stored, *_: stored)
        patch.setattr("isicbench.submissions.submission.Header.split_digest", "")
        build()
    assert StoredResult.load(Path("leaderboard/results/own/entries/a.json")).result.rankable
    if not header:
        edit("own/test.csv", ",red\n", ",blue\n")
    build()
    assert ranks() == {"a": None}


def test_score_gives_no_rank_to_predictions_for_another_table(texts):
    path = file_entry(HERE, "a", texts, run={"split_digest": "0" * 64})
    assert not json.loads(cli("score", path, "--task", "own", "--json").stdout)["rankable"]


def test_a_public_build_without_the_task_holds_none_of_its_files(texts):
    entry, site = file_entry(HERE, "a", texts), Path("leaderboard/site")
    build("--with-data")
    assert list(site.rglob("*.png"))
    shutil.copytree(site / "own", site / "backup")
    (site / "notes").mkdir()
    (site / "notes/results.json").write_text("[]")
    entry.unlink()
    cli("leaderboard", "build")
    assert not (site / "own").exists()
    assert not [*site.rglob("*.png"), *site.rglob("private")]
    assert (site / "backup/results.json").exists() and (site / "notes/results.json").exists()


PAUSING = """
import sys
from isicbench.site import pages
write = pages.write_downloads
def pause(*arguments):
    pages.write_downloads = write
    print("rendering", flush=True)
    sys.stdin.readline()
    write(*arguments)
pages.write_downloads = pause
import isicbench.__main__
"""


@pytest.mark.parametrize("second", [("one", "site"), ("two", "site"), ("one", "elsewhere")], ids="-".join)
def test_a_second_build_waits_for_the_first(second):
    for root in ("one", "two"):
        Path(root).mkdir()
    cli("leaderboard", "build", "--root", "one", "--out", "whole")

    def started(start, root, out):
        command = [sys.executable, *start, "leaderboard", "build", "--root", root, "--out", out]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, text=True, **pipes)

    with started(["-c", PAUSING], "one", "site") as first:
        assert "rendering\n" in first.stdout
        with started(["-m", "isicbench"], *second) as other:
            has_waited = any("Waiting for another isicbench process" in line for line in other.stdout)
            for process in (first, other):
                process.communicate()
    assert (has_waited, first.returncode, other.returncode) == (True, 0, 0)
    whole, built = ({path.relative_to(out) for path in Path(out).rglob("*")} for out in ("whole", "site"))
    assert built == whole


def test_git_ignores_what_the_printed_steps_write_but_for_submissions():
    cli("leaderboard", "build")
    pages = [Path("leaderboard/site/index.html"), ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    pages += (ROOT / "benchmark/isicbench/cli").glob("*.py")
    named = re.findall(r"--(?:out|items) ([\w/$-]+\.(?:jsonl|csv|tsv))", "".join(page.read_text() for page in pages))
    assert {"muse-inputs.jsonl", "copy.jsonl", "items.csv"} < set(named)
    git("init", "--quiet")
    shutil.copy(ROOT / ".gitignore", ".")
    ignored = git("check-ignore", *named, "leaderboard/results.lock").split()
    assert set(ignored) == {"leaderboard/results.lock", *(one for one in named if not one.startswith("submissions/"))}


def test_git_ignores_a_study_that_shows_a_tasks_captions_and_no_image(texts):
    sizes = ["--raters", 2, "--units", 4, "--per-rater", 4]
    cli("study", "design", file_entry(HERE, "a", texts), "--task", "own", "--control", "oracle", *sizes, "--out", "s")
    git("init", "--quiet")
    assert git("check-ignore", "s/crowd.csv") == "s/crowd.csv\n"
