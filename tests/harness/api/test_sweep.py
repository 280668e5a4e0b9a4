"""`run --sample`, `--sweep` and `--dry-run`, and the starter's metrics."""

import json
from pathlib import Path

import pytest

import isicbench
from helpers import CASES, cli
from isicbench import load_task
from isicbench.support.settings import overridden


@pytest.fixture
def mine():
    cli("new-system", "mine")
    code = Path("mine/system.py")
    code.write_text(code.read_text().replace('"""Load your model here."""', 'print("Loading the model")'))


def run(*options, task="muse-mini", status=0):
    return cli("run", "--system", "mine", "--task", task, *options, status=status)


def ids(*options, task="muse-mini"):
    out = json.loads(run(*options, "--no-score", "--json", task=task).stdout)["out"]
    return list(isicbench.validate(out, partial=True).texts)


def test_a_sample_depends_on_its_own_seed_alone(mine):
    first = ids("--sample", 4)
    assert len(first) == 4
    assert first == ids("--sample", 4, "--seed", 7)
    assert first not in (ids("--sample", 4, "--sample-seed", 1), ids("--limit", 4))
    assert set(first) < set(ids("--sample", 8))
    assert len(list(Path("runs").rglob("*.jsonl"))) == 5
    assert "only one" in run("--sample", 4, "--limit", 4, status=2).stderr


def test_a_sample_of_birds_is_labelled_and_spread_where_a_limit_says_that_it_is_not(mine, real_data):
    split, sample = load_task("isic-cub50").split(), ids("--sample", 300, task="isic-cub50")
    images = set(map(split.unit_of, sample))
    assert images <= split.labels.keys()
    assert len({image.partition("/")[0] for image in images}) == len(images) > 35
    assert set(map(split.issue_of, sample)) == set(map(split.issue_of, split.ids))
    assert " of 50 species" in run("--limit", 300, "--no-score", task="isic-cub50").stderr


def test_a_sweep_loads_once_and_gives_what_single_runs_give(mine):
    swept = run(
        "--split",
        "val",
        "--sweep",
        "opening=no,it is false that",
        "--metrics",
        "rougeL,bleu1",
        "--out",
        "grid",
        "--json",
    )
    assert swept.stderr.count("Loading the model") == 1
    rows = json.loads(swept.stdout)["rows"]
    assert [row["system"] for row in rows] == ["opening=no", "opening=it is false that"]
    for row in rows:
        alone = isicbench.run("mine", "muse-mini", "val", settings=dict([row["system"].split("=")]), metrics="rougeL")
        assert row["figures"]["all"]["rougeL"]["value"] == alone.result.scores["rougeL"].value
        ours, theirs = (isicbench.validate(path) for path in (row["files"][0], alone.out))
        assert (ours.texts, ours.header.run["configuration"]) == (theirs.texts, theirs.header.run["configuration"])
    assert Path("grid/trade-off.png").read_bytes().startswith(b"\x89PNG")


def test_a_sweep_loads_again_for_a_setting_that_load_may_read(mine):
    swept = run("--sweep", "size=1,2", "--sweep", 'opening=["a, b", "c"]', "--metrics", "rougeL")
    assert swept.stderr.count("Loading the model") == 2
    assert "size=2, opening=a, b" in swept.stdout
    assert "muse-mini val" in swept.stdout


def test_each_point_gets_its_own_file_and_its_defaults_type():
    flag = "run", "--system", CASES / "systems/flag", "--task", "muse-mini", "--json"
    for grid in ("negate=true,false", 'opening=["no, never","no_never"]'):
        rows = json.loads(cli(*flag, "--sweep", grid).stdout)["rows"]
        first, second = (isicbench.validate(row["files"][0]) for row in rows)
        assert (first.split.name, second.split.name) == ("val", "val")
        assert first.texts != second.texts
    assert "same settings" in cli(*flag, "--sweep", "negate=true,True", status=2).stderr


@pytest.mark.parametrize(
    ("default", "given", "value"),
    [
        (True, "false", False),
        (True, "False", False),
        (1, "3", 3),
        (0, "0.7", 0.7),
        (0.5, "1", 1.0),
        (0.5, "1e-4", 1e-4),
        ("a", "false", "false"),
        ("a", "007", "007"),
        (["a"], '["b", "c"]', ["b", "c"]),
        (None, "false", False),
        (None, "12", 12),
        (None, "007", "007"),
    ],
)
def test_a_value_takes_the_type_of_its_default(default, given, value):
    settings = {} if default is None else {"x": default}
    assert repr(overridden(settings, {"x": given})["x"]) == repr(value)
    assert repr(overridden({"table": settings}, {"table.x": given})["table"]["x"]) == repr(value)


@pytest.mark.parametrize(("default", "given"), [(True, "maybe"), (1, "many"), (["a"], "b")])
def test_a_value_that_cannot_have_that_type_is_refused(default, given):
    with pytest.raises(isicbench.InputError, match="as its default is"):
        overridden({"x": default}, {"x": given})


def test_a_speakers_sweep_equals_its_single_runs(shapes_drawn):
    options = {"task": "isic-shapes", "split": "val", "sample": 40, "seed": 1}
    rows = isicbench.sweep("s1_c_h", {"alpha": [0, 10]}, **options).scores.rows
    texts = [isicbench.validate(row.files[0], partial=True).texts for row in rows]
    alone = isicbench.run("s1_c_h", settings={"alpha": 10}, metrics=None, **options)
    assert texts[0] != texts[1] == isicbench.validate(alone.out, partial=True).texts
    with pytest.raises(isicbench.InputError, match="partition"):
        isicbench.sweep("s0", {"alpha": [0, 10]}, **options)


def test_a_bad_grid_is_refused_before_any_work(mine):
    for options in (
        ["--sweep=opening"],
        ["--sweep=opening=a,a"],
        ["--sweep=openng=a,b"],
        ["--sweep=opening=a", "--set=opening=b"],
    ):
        assert "Loading" not in run(*options, status=2).stderr


def test_a_dry_run_shows_an_item_and_loads_nothing(mine):
    shown = run("--dry-run")
    assert json.loads(shown.stdout).keys() == {"id", "image", "caption"}
    assert "Loading" not in shown.stderr
    assert not Path("runs").exists()


def test_a_starter_is_scored_without_a_model_unless_asked(mine):
    first = run("--json")
    assert {"rougeL", "meaning"} & json.loads(first.stdout)["scores"].keys() == {"rougeL"}
    assert "`isicbench score runs/muse-mini/mine.test" in first.stderr
    assert list(json.loads(run("--json", "--metrics", "bleu1").stdout)["scores"]) == ["bleu1"]
