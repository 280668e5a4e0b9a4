"""What users stored with a release opens whole. `freeze.py` wrote each folder here, with that release."""

import json
import re
import shutil
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

import isicbench
from helpers import EXAMPLE, cli
from isicbench import load_task
from isicbench.board.state import Board
from isicbench.board.stored import StoredResult
from isicbench.reports.papers import reported_rows
from isicbench.running.endpoint.client import Endpoint
from isicbench.running.launch import launch
from isicbench.study.key import Key
from isicbench.support import paths
from isicbench.tasks import Task


@pytest.fixture(
    autouse=True,
    params=[path.parent for path in Path(__file__).parent.glob("*/expected.json")],
    ids=lambda path: path.name,
)
def expected(request, tmp_path):
    """The release's files are copied into the working folder, and its cache into the test's."""
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    return read("expected.json")


def read(path):
    return json.loads(Path(path).read_text())


def holds(today, released):
    """Whether all of the released value is there. A later release may add keys."""
    if isinstance(released, dict):
        return all(key in today and holds(today[key], value) for key, value in released.items())
    if isinstance(released, list):
        return len(today) == len(released) and all(map(holds, today, released))
    return today == released


@pytest.mark.parametrize(("name", "items"), [("muse.jsonl", 12), ("shapes.jsonl.gz", 1600)])
def test_submissions(name, items):
    submission = isicbench.validate(f"board/submissions/{name}")
    assert (submission.system, len(submission.texts)) == ("python", items)
    assert submission.header.run["configuration"] == {"opening": "it is not true that"}


@pytest.mark.parametrize("name", ["result.json", "run.json"])
def test_results(name):
    released = {key: value for key, value in read(name).items() if key not in ("out", "seconds")}
    assert holds(isicbench.Result.load(name).to_json(), released)


def test_a_boards_stored_results():
    for task in ("isic-shapes", "muse-mini"):
        path = Path(f"board/leaderboard/results/{task}/entries/python.json")
        stored = StoredResult.load(path)
        assert holds(stored.result.to_json()["scores"], read(path)["scores"])
        assert {len(values) for values in stored.items.values.values()} == ({1600} if task == "isic-shapes" else set())


@pytest.mark.slow
def test_a_boards_seeds_stay_one_entry(monkeypatch):
    if not Path("seeds").exists():
        pytest.skip("the release had no seeds")
    shutil.rmtree("home/data")  # a board checks the prepared data, and this made-up data does not fit the pins
    monkeypatch.chdir("seeds")
    assert len(Board(Path()).outdated) == 2  # they open, and hold version 1 of `meaning`
    cli("leaderboard", "build")
    (entry,) = Board(Path()).systems_of("muse-mini")
    assert [run.source.header.seed for run in entry.runs] == [1, 2]
    (row,) = isicbench.table(sorted(Path("submissions").iterdir()), metrics="rougeL").scores.rows
    assert row.seeds == [1, 2]


def test_a_comparison():
    if not Path("comparison.json").exists():
        pytest.skip("none was stored with the release")
    today = isicbench.compare("board/submissions/muse.jsonl", EXAMPLE, metrics="rouge").to_json()
    released = read("comparison.json")
    assert today.keys() >= released.keys()
    assert holds(released["differences"], today["differences"])


def test_own_tasks_and_their_pins(expected):
    if "tasks" not in expected:
        pytest.skip("the release had no own tasks")
    for kind, digests in expected["tasks"].items():
        task = load_task(f"tasks/{kind}")
        assert {name: task.split(name).digest for name in digests} == digests
        assert {name: pins.digest for name, pins in task.spec.splits.items()} == digests


@pytest.mark.parametrize("kind", ["python", "command"])
def test_systems(kind):
    out = isicbench.run(f"systems/{kind}", "muse-mini", metrics=None).out
    assert isicbench.validate(out).texts == isicbench.validate("board/submissions/muse.jsonl").texts


def test_a_chat_system():
    settings = launch("systems/chat", "muse-mini", "cpu", "cpu", 0, {}).system.settings
    assert holds(vars(settings), tomllib.loads(Path("systems/chat/system.toml").read_text())["settings"])


def test_published_rows(monkeypatch):
    monkeypatch.setattr(paths, "shipped", lambda relative: Path("published.toml"))
    for paper in tomllib.loads(Path("published.toml").read_text())["papers"]:
        for task in paper["notes"]:
            found = {row.system: row.scores["all"] for row in reported_rows(task, paper["split"])}
            assert holds(found, {row["system"]: row["scores"] for row in paper["rows"]})


@pytest.mark.parametrize("name", ["muse", "isic"])
def test_studies(name):
    printed = cli("study", "analyse", f"studies/{name}.key.json", f"studies/{name}", "--metrics", "lexical", "--json")
    released = read(f"studies/{name}.analysis.json")
    released["agreement"].pop("resolution", None)  # a later version of that metric has corrected it
    assert holds(json.loads(printed.stdout), released)


@pytest.mark.parametrize("task", ["isic-cub50", "muse", "isic-vqa"])
def test_prepared_data(task, expected, monkeypatch):
    monkeypatch.setattr(Task, "_verify", lambda *arguments, **options: None)  # made-up data does not fit the pins
    assert {split: load_task(task).split(split).digest for split in expected["digests"][task]} == expected["digests"][
        task
    ]


@pytest.mark.parametrize("system", ["s0", "transformer"])
def test_weights(system, expected, shapes_drawn):
    released = expected["weights"][system]
    assert launch(system, released["task"], "cpu", "cpu", 0, released["settings"]).is_trained()
    out = isicbench.run(system, released["task"], limit=8, settings=released["settings"], metrics=None).out
    assert isicbench.validate(out, partial=True).texts == released["texts"]


def test_an_unfinished_training(expected):
    settings = [
        word
        for pair in expected["weights"]["transformer"]["settings"].items()
        for word in ("--set", "{}={}".format(*pair))
    ]
    printed = cli("train", "--system", "transformer", "--task", "muse-mini", "--seed", 2, *settings).stderr
    assert "Resuming the training at step 4 of 12" in printed


def test_a_field_with_a_default_may_be_missing_and_an_unknown_one_is_ignored():
    optional = ("subsets", "labelled_units", "left_out", "controls")
    for path in ("result.json", "studies/isic.key.json"):
        kept = {key: value for key, value in read(path).items() if key not in optional}
        Path(f"{path}.edited").write_text(json.dumps({**kept, "added later": 1}))
    assert isicbench.Result.load("result.json.edited") == isicbench.Result.load("result.json")
    key = Key.load(Path("studies/isic.key.json.edited"))
    assert (key.controls, key.study) == ([], read("studies/isic.key.json")["study"])


def test_stored_chat_replies_are_moved_and_used(expected, home, monkeypatch):
    if "chat" not in expected:
        pytest.skip("none were stored with the release")
    manifest, asked = Path("systems/chat/system.toml"), []
    manifest.write_text(re.sub("uses = .*", f"uses = {json.dumps(expected['chat']['uses'])}", manifest.read_text()))

    def post(self, request):  # the release's server had a port that may be taken now
        asked.append(request)
        return SimpleNamespace(status_code=200, content=b'{"choices": [{"message": {"content": "a new reply"}}]}')

    monkeypatch.setattr(Endpoint, "_post", post)
    # The release's default prompt spoke of an image even where none was sent.
    prompt = "This image was posted with a sarcastic caption: {caption}\nIn one short sentence, explain what the author"
    settings = expected["chat"]["settings"] | {"prompt": f"{prompt} really means."}
    for _ in range(2):
        out = isicbench.run("systems/chat", "muse-mini", settings=settings, metrics=None).out
        assert isicbench.validate(out).texts == expected["chat"]["texts"]
        shutil.rmtree(home / "cache", ignore_errors=True)
    assert len(asked) == 2
