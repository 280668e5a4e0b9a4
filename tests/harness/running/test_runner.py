import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import isicbench
from helpers import cli

SYSTEM = """
import os, signal
from pathlib import Path
import isicbench

class Echo(isicbench.System):
    def predict(self, items):
        print("chatter")
        with Path("calls").open("a") as calls:
            calls.write(f"{len(items)}\\n")
        trouble = os.environ.get("TROUBLE") if len(Path("calls").read_text().split()) == 3 else None
        if trouble == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if trouble == "crash":
            raise RuntimeError("out of ideas")
        return [f"a red thing, as to {item.issue}" for item in items][trouble == "short" :]
"""


@pytest.fixture
def echo(tmp_path):
    (tmp_path / "echo").mkdir()
    (tmp_path / "echo/echo_system.py").write_text(SYSTEM)
    manifest = 'entry = "echo_system:Echo"\ntasks = ["isic-cub50", "isic-shapes"]\nuses = ["issue-name"]\n'
    (tmp_path / "echo/system.toml").write_text(manifest)
    return tmp_path / "echo"


def items_predicted():
    return sum(map(int, Path("calls").read_text().split()))


def test_a_run_takes_the_first_ready_task_and_writes_what_score_reads(echo):
    finished = cli("run", "--system", "echo", "--json")
    printed = json.loads(finished.stdout)
    assert "Using isic-shapes" in finished.stderr
    assert "isicbench data prepare isic-cub50" in finished.stderr
    assert printed.pop("seconds") >= 0
    assert printed == json.loads(cli("score", printed.pop("out"), "--json").stdout)
    assert (printed["system"], printed["track"], printed["items"]) == ("echo", "named", 1600)


def test_a_limit_takes_whole_units_and_replaces_no_full_run(echo):
    whole = isicbench.run("echo", metrics=None)
    printed = json.loads(cli("run", "--system", "echo", "--limit", 5, "--no-score", "--json").stdout)
    assert printed["items"] == 8
    assert "scores" not in printed
    assert len(isicbench.validate(whole.out).texts) == 1600


def test_a_killed_run_resumes_and_leaves_no_half_file(echo):
    environment = os.environ | {"TROUBLE": "kill"}
    command = ["run", "--system", "echo", "--out", "out.jsonl.gz"]
    assert subprocess.run([sys.executable, "-m", "isicbench", *command], env=environment).returncode == -9
    assert not Path("out.jsonl.gz").exists()
    assert "Resuming: 512 of 1,600" in cli(*command).stderr
    assert items_predicted() == 1600 + 256
    assert isicbench.validate("out.jsonl.gz").texts["test/0399.png#size"] == "a red thing, as to size"


@pytest.mark.parametrize(("trouble", "cause"), [("crash", "RuntimeError: out of ideas"), ("short", "returned 255")])
def test_a_failing_system_is_status_1_and_other_settings_do_not_resume(echo, monkeypatch, trouble, cause):
    monkeypatch.setenv("TROUBLE", trouble)
    assert cause in cli("run", "--system", "echo", status=1).stderr
    assert "Resuming" not in cli("run", "--system", "echo", "--set", "mood=other").stderr
    assert "Resuming" in cli("run", "--system", "echo").stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--out", "echo"], 2, "is a folder"),
        (["--out", "echo/system.toml/out.jsonl"], 2, "Cannot write"),
        (["--metrics", "blue"], 2, "Unknown metric"),
        (["--task", "muse-mini"], 2, "echo is for isic-cub50, isic-shapes"),
        (["--task", "isic-cub50"], 3, "isicbench data prepare isic-cub50"),
        (["--split", "dev"], 2, "Unknown split"),
        (["--set", "mood"], 2, "not KEY=VALUE"),
    ],
)
def test_a_bad_call_fails_before_any_prediction(echo, arguments, status, cause):
    assert cause in cli("run", "--system", "echo", *arguments, status=status).stderr
    assert not Path("calls").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("uses =", "use =", "`uses`: Field required"),
        ('"issue-name"]', '"issue-name"', "not valid TOML"),
        ("issue-name", "issue", "Did you mean issue-name?"),
        (":Echo", ":Nothing", "cannot be imported"),
        (":Echo", ":Path", "subclass of isicbench.System"),
    ],
)
def test_a_bad_manifest_is_explained(echo, old, new, cause):
    manifest = echo / "system.toml"
    manifest.write_text(manifest.read_text().replace(old, new))
    assert cause in cli("run", "--system", "echo", status=2).stderr


def test_an_unknown_system_gets_a_hint():
    assert "Did you mean s1_c_h?" in cli("run", "--system", "s1_ch", status=2).stderr
    assert "isicbench control oracle" in cli("run", "--system", "oracle", status=2).stderr
