import subprocess
import sys
import threading
from pathlib import Path

import pytest

import isicbench
from helpers import cli

PROGRAM = """
import json, os, sys, time
trouble = os.environ.get("TROUBLE")
for number, line in enumerate(sys.stdin):
    item = json.loads(line)
    if number == 5 and trouble:
        if trouble == "hang":
            time.sleep(600)
        if trouble == "chatter":
            print("loading...")
        if trouble == "stranger":
            print(json.dumps({"id": "nobody", "text": ""}))
        sys.exit(trouble == "crash")
    print(json.dumps({"id": item["id"], "text": f"{trouble} {sorted(item)}"}))
"""


def run(*options, status=0):
    arguments = ["--system", "mine", "--task", "muse-mini", "--out", "out.jsonl", "--no-score", *options]
    return cli("run", *arguments, status=status).stderr


def written():
    return list(isicbench.validate("out.jsonl", partial=True).texts.values())


@pytest.mark.parametrize("kind", ["python", "command"])
@pytest.mark.parametrize("task", ["muse-mini", "isic-shapes"])
def test_a_new_system_works_as_it_is_written(kind, task, shapes_drawn):
    cli("new-system", "my system", "--kind", kind)
    finished = isicbench.run("my system", task, limit=4, metrics=None, settings={"opening": "no:"})
    texts = isicbench.validate(finished.out, partial=True).texts
    assert all(text.startswith("no: " if task == "muse-mini" else "a ") for text in texts.values())
    assert "exists already" in cli("new-system", "my system", status=2).stderr


def test_two_systems_may_have_modules_of_one_name():
    for name in ("first", "second"):
        cli("new-system", name)
        Path(name, "system.py").write_text(
            Path(name, "system.py").read_text().replace('return f"{', f'return f"{name}{{')
        )
        out = isicbench.run(name, "muse-mini", metrics=None).out
        assert next(iter(isicbench.validate(out).texts.values())).startswith(name)


def write_speaker(folder, word, say="words.WORD"):
    """A system whose text comes through two neighbours, one of them in a folder without __init__.py."""
    cli("new-system", folder)
    code = f"import pickle, words\nMySystem.describe = lambda self, item: {say}\n"
    Path(folder, "system.py").write_text(Path(folder, "system.py").read_text() + code)
    Path(folder, "words.py").write_text("from lists.first import WORD\nclass Word(str): pass\n")
    Path(folder, "lists").mkdir()
    Path(folder, "lists/first.py").write_text(f"WORD = {word!r}\n")


def said(folder):
    return set(isicbench.validate(isicbench.run(folder, "muse-mini", metrics=None).out).texts.values())


@pytest.mark.slow
def test_each_system_and_each_edit_has_its_own_neighbours_and_no_module_is_evicted():
    write_speaker("first", "one")
    write_speaker("second", "two")
    assert said("first") == {"one"}
    before = dict(sys.modules)
    assert [said("second"), said("first")] == [{"two"}, {"one"}]
    Path("first/lists/first.py").write_text("WORD = 'new'\n")
    assert said("first") == {"new"}
    assert all(sys.modules.get(name) is module for name, module in before.items())


@pytest.mark.parametrize("lookup", ["__import__('importlib').import_module('words')", "__import__('words')"])
@pytest.mark.slow
def test_a_later_system_gets_its_own_module_also_by_name(lookup):
    write_speaker("first", "one")
    write_speaker("second", "two", f"{lookup}.WORD")
    assert [said("first"), said("second")] == [{"one"}, {"two"}]


@pytest.mark.slow
def test_a_new_process_gives_back_its_result_and_its_errors():
    write_speaker("first", "one")
    write_speaker("second", "two")
    said("first")
    run = isicbench.run("second", task=isicbench.load_task("muse-mini"), metrics="rouge")
    assert run.result == isicbench.score(run.out, metrics="rouge")
    Path("second/words.py").write_text("def (")
    with pytest.raises(isicbench.SystemFailure, match=r"SyntaxError|NameError"):
        said("second")


def test_a_new_process_gives_back_the_problems_of_its_submission():
    write_speaker("first", "one")
    write_speaker("second", "long" * 5000)
    said("first")
    with pytest.raises(isicbench.InputError, match="the text has 20,000 characters") as caught:
        isicbench.run("second", "muse-mini", limit=2, metrics="rouge")
    assert [problem.line for problem in caught.value.problems] == [2, 3]


def test_a_new_process_gets_a_callers_function_or_says_why_it_cannot():
    write_speaker("first", "one")
    write_speaker("second", "two", "self.context.settings['change'](words.WORD)")
    with Path("second/system.py").open("a") as file:
        file.write("MySystem.configuration = lambda self: {}\n")
    said("first")
    run = isicbench.run("second", "muse-mini", metrics=None, settings={"change": lambda word: word.upper()})
    assert set(isicbench.validate(run.out).texts.values()) == {"TWO"}
    with pytest.raises(isicbench.InputError, match=r"cannot go to a new process .*lock.* Restart Python"):
        isicbench.run("second", "muse-mini", settings={"change": threading.Lock()})


def test_on_the_command_line_a_neighbours_class_has_its_plain_name():
    write_speaker("mine", "one", "type(pickle.loads(pickle.dumps(words.Word()))).__module__")
    command = ["run", "--system", "mine", "--task", "muse-mini", "--out", "out.jsonl", "--no-score"]
    subprocess.run([sys.executable, "-m", "isicbench", *command], check=True)
    assert set(isicbench.validate("out.jsonl").texts.values()) == {"words"}


def test_a_python_system_that_hangs_is_stopped():
    cli("new-system", "mine")
    Path("mine/system.toml").write_text("timeout = 0.2\n" + Path("mine/system.toml").read_text())
    with Path("mine/system.py").open("a") as file:
        file.write("\nimport time\nMySystem.describe = lambda self, item: time.sleep(600)\n")
    assert "gave no prediction for 0.2 s" in run(status=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("crash", "ended with status 1, after 5 of 12 items"),
        ("short", "ended with status 0, after 5 of 12 items"),
        ("hang", "wrote nothing for 3 s, after 5 of 12 items"),
        ("chatter", "wrote `loading...` on line 6"),
        ("stranger", "unknown or repeated id on line 6: nobody"),
    ],
)
def test_a_failing_command_is_explained_and_keeps_what_it_finished(trouble, cause, monkeypatch):
    Path("mine").mkdir()
    Path("mine/go.py").write_text(PROGRAM)
    Path("mine/system.toml").write_text(
        'command = "{python} go.py"\ntimeout = 3\ntasks = ["muse-mini"]\nuses = ["caption"]'
    )
    monkeypatch.setenv("TROUBLE", trouble)
    assert cause in run(status=1)
    assert not Path("out.jsonl").exists()
    monkeypatch.delenv("TROUBLE")
    run()
    assert sorted(written()) == ["None ['caption', 'id']"] * 7 + [f"{trouble} ['caption', 'id']"] * 5
