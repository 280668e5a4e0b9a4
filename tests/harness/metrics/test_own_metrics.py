"""A metric in a user's file: its neighbours, its signature and its faults."""

import shutil
import sys
from pathlib import Path

import pytest

import isicbench
from helpers import EXAMPLE, ROOT, cli, control_texts, example_texts, file_entry, values
from isicbench import InputError

CASES = ROOT / "tests" / "cases" / "outputs"


def metric(path, body="return [1]", top="", name="x", family="mine", more=""):
    return write(
        path,
        f"import isicbench\n{top}\nclass Mine(isicbench.ItemMetric):\n    family = {family!r}\n"
        f"    columns = (isicbench.Score({name!r}),)\n"
        f"    def score_item(self, item, text):\n        {body}\n    {more}\n",
    )


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return str(path)


def scored(path):
    result = isicbench.score(EXAMPLE, metrics=path)
    return values(result)["x"], result.signatures["mine"]


def test_a_metric_imports_its_neighbour():
    lengths = list(map(len, example_texts().values()))
    assert scored(str(CASES / "m_helper.py"))[0] == pytest.approx(sum(lengths) / len(lengths))


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("from helper import N", "return [N]"),
        ("", "import helper; return [helper.N]"),
        ("from . import helper", "return [helper.N]"),
        ("import parts.inner", "return [parts.inner.N]"),
        ("from plain import inner", "return [inner.N]"),
    ],
)
def test_an_edit_of_what_it_imports_counts_and_changes_the_signature(top, body):
    write("m/helper.py", "from deep import N")
    write("m/parts/__init__.py", "")
    write("m/parts/inner.py", "from .near import N")
    write("m/parts/near.py", "from deep import N")
    write("m/plain/inner.py", "from deep import N")
    path, found = metric("m/my-metric.py", body, top), []
    for number in (1, 2):
        write("m/deep.py", f"N = {number}")
        found.append(scored(path))
    assert [score for score, _ in found] == [1, 2]
    assert found[0][1] != found[1][1]


def test_the_signature_ignores_the_folder_line_endings_and_other_files():
    write("a/helper.py", "N = 1\n")
    before = scored(metric("a/m.py", "return [N]", "from helper import N"))
    shutil.copytree("a", "b")
    Path("b/helper.py").write_bytes(b"N = 1\r\n")
    write("b/notes.py", "")
    assert scored("b/m.py") == before


def test_code_from_another_folder_on_the_path_is_in_the_signature(monkeypatch):
    monkeypatch.syspath_prepend(Path(write("shared/labs_code.py", "N = 1")).parent.resolve())
    _, before = scored(metric("a/m.py", top="def later(): import labs_code"))
    write("shared/labs_code.py", "N = 2")
    assert scored(metric("b/m.py", top="def later(): import labs_code"))[1] != before


def test_an_installed_metric_is_signed_by_its_own_package_and_by_no_library(monkeypatch):
    write("site-packages/lab-1.dist-info/METADATA", "Name: lab\nVersion: 1")
    write("site-packages/lab-1.dist-info/entry_points.txt", "[isicbench.metrics]\nmine = lab.m:Mine")
    write("site-packages/lab/__init__.py", "")
    metric("site-packages/lab/m.py", top="import a_library\nfrom lab import helper")
    monkeypatch.syspath_prepend(Path("site-packages").resolve())
    signatures = []
    for helper, library in (("", ""), ("", "N = 1"), ("N = 1", "N = 1")):
        write("site-packages/lab/helper.py", helper)
        write("site-packages/a_library.py", library)
        signatures.append(scored("mine")[1])
        for name in ("lab", "lab.m", "lab.helper", "a_library"):
            del sys.modules[name]
    assert signatures[0] == signatures[1] != signatures[2]


def test_each_metric_gets_its_own_neighbour_and_none_hides_a_library():
    for number, name in enumerate("ab"):
        write(f"{name}/helper.py", f"N = {number}")
        for library in ("json", "numpy"):
            write(f"{name}/{library}.py", "raise RuntimeError")
        metric(f"{name}/m.py", "from helper import N; return [N]", "import json, numpy", name, f"family_{name}")
    assert values(isicbench.score(EXAMPLE, metrics="a/m.py,b/m.py")) == {"a": 0, "b": 1}
    assert "helper" not in sys.modules


def test_two_metrics_of_one_family_are_refused():
    first, second = metric("a.py"), metric("b.py", "return [2]", name="y")
    assert (
        "Two metrics have the family mine" in cli("score", EXAMPLE, "--metrics", f"{first},{second}", status=2).stderr
    )
    assert values(isicbench.score(EXAMPLE, metrics=f"{first},./{first}")) == {"x": 1}


@pytest.mark.parametrize(
    ("task", "control", "name"),
    [
        *(("muse-mini", "copy", name) for name in ("prediction", "id", "image", "caption", "references", "all")),
        *(("isic-shapes", "oracle", name) for name in ("issue", "true_values", "claims")),
    ],
)
def test_a_score_may_not_be_named_after_a_field_of_an_items_record(task, control, name):
    with pytest.raises(InputError, match=f"mine has a score named {name},"):
        isicbench.score(control_texts(task, control), task, metrics=metric("m.py", name=name))


RAISES = str(CASES / "m_raises.py")


@pytest.mark.parametrize(
    "command",
    [
        ["score", EXAMPLE],
        ["compare", EXAMPLE, EXAMPLE],
        ["table", EXAMPLE],
        ["control", "copy", "--task", "muse-mini"],
        ["run", "--system", "mine", "--task", "muse-mini"],
    ],
    ids=lambda command: command[0],
)
def test_a_metric_that_raises_is_named_with_its_line_and_item(command):
    cli("new-system", "mine")
    error = cli(*command, "--metrics", RAISES, status=2).stderr
    assert (
        "The metric mine failed in `rows`: ZeroDivisionError: division by zero, at m_raises.py:6, on the item" in error
    )


@pytest.mark.slow
def test_a_board_names_a_metric_that_raises():
    cli("new-task", "own", "--kind", "explanation")
    write("own/task.toml", 'kind = "explanation"\nmetrics = ["m.py"]\nranking = "x"\nsplits = {test = "test.csv"}')
    metric("own/m.py", "return [1 / len(open('divisor').read())]")
    file_entry(Path(), "mine", control_texts("own", "copy"))
    write("divisor", "1")
    cli("leaderboard", "build", "--task", "own")
    write("divisor", "")
    assert "The metric mine failed" in cli("check", "--task", "own", status=1).stdout
    assert "The metric mine failed" in cli("leaderboard", "build", "--task", "own", "--rescore", status=2).stderr


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        *(
            (f"def {method}(self, *arguments): raise KeyError(7)", f"failed in `{method}`: KeyError: 7, at m.py:8")
            for method in ("__init__", "reduce", "depends_on", "fetch", "unavailable", "covers", "details", "warnings")
        ),
        ("names = property(lambda self: [][0])", "failed in `names`: IndexError"),
        ("def depends_on(self): return [3]", "failed in `signature`: TypeError"),
        ("def score_item(self, item, text): raise SystemExit(0)", "failed in `rows`: SystemExit"),
        ("def score_item(self, item, text): return ['long']", "failed in `rows`: ValueError"),
        ("def rows(self, units, texts): return [[1], [1, 2]]", "failed in `rows`: ValueError"),
        ("def details(self, item, text): return {'words': set()}", "failed in `details`: TypeError"),
        ("def details(self, item, text): return {'prediction': 1}", "would overwrite each item's prediction"),
        ("raise SystemExit(0)", "m.py cannot be imported: SystemExit"),
    ],
)
def test_any_member_that_fails_gives_a_clear_error(more, cause):
    assert cause in cli("score", EXAMPLE, "--metrics", metric("m.py", more=more), "--items", "i.csv", status=2).stderr
