"""docs/extending.md, from an installed wheel: an outside task, metric, system and captioner."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import isicbench
from helpers import ROOT, cli, control_texts, file_entry, install, values
from isicbench.support import files

BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)


def write_block(text):
    if name := re.match(r"# (\S+\.(py|toml))\n", text):
        files.write_bytes(Path(name[1]), text.encode())


@pytest.mark.slow
def test_the_page_runs_from_an_installed_wheel_and_changes_no_file_of_the_package(shapes_drawn):
    installed, packages = install("wheel")

    def package_files():
        return {
            path: files.file_digest(path)
            for path in packages.rglob("*.*")
            if "__pycache__" not in path.parts and path.is_file()
        }

    before, printed = package_files(), []
    for language, text in BLOCKS:
        write_block(text)
        for line in text.splitlines() if language == "sh" else ():
            printed.append(installed(*shlex.split(line, comments=True)[1:]))
    assert package_files() == before

    assert sum(bool(re.search(r"system .* Words", text)) for text in printed) >= 3
    board = json.loads(Path("leaderboard/site/shapes/results.json").read_text())
    assert [(entry["system"], entry["rank"]) for entry in board["entries"]] == [("guesser", 1), ("probe_template", 2)]
    guesser, probe = (entry["scores"] for entry in board["entries"])
    assert guesser["words"]["value"] == 2.25
    assert 5 < guesser["resolution"]["value"] < probe["resolution"]["value"]
    page = Path("leaderboard/site/shapes/named.html").read_text()
    assert 'data-order="up"><span>Words<' in page
    assert "<b>Words</b> The number of words in a text. Lower is better." in page
    assert set(isicbench.validate("runs/painter.jsonl", "shapes").texts.values()) == {"red", "green", "blue"}
    assert "Word by word" in Path("explanation.html").read_text()
    assert values(isicbench.score("runs/incremental.jsonl", partial=True))["resolution"] > 25


OWN_KIND = """
from dataclasses import dataclass
from isicbench import FolderTask, Item, Paper, Split

@dataclass(frozen=True)
class Riddle(Item):
    riddle: str | None

class Riddles(Split):
    def references(self, item): return [self.task.table(self.name).read_text()]
    def answer_key(self, item): return {"answer": self.references(item)[0]}
    def frozen_content(self): return [self.answer_key(item) for item in self.ids]
    def items(self, uses): return [Riddle(item, None, "what is it?") for item in self.ids]
    def export(self): return [{"id": item} for item in self.ids]

class Mine(FolderTask):
    kind, inputs, paper = "riddles", ("riddle",), Paper("Nobody", 2000, "Riddles", "https://example.invalid")
    def _build(self, name): return Riddles(self, name, {"one": ["one"]})
"""


def test_a_kind_of_task_of_ones_own_needs_only_the_public_names():
    files.write_bytes(Path("own/task.py"), OWN_KIND.encode())
    Path("own/task.toml").write_text('entry = "task:Mine"\nsplits = { test = "answer.txt" }')
    Path("own/answer.txt").write_text("a red door")
    assert values(isicbench.score({"one": "a red roof"}, "own", metrics="rouge1")) == {"rouge1": pytest.approx(200 / 3)}


@pytest.fixture
def package(monkeypatch):
    """The page's task and metric, installed as its last block says."""
    for _, text in BLOCKS:
        write_block(text)
    cli("new-task", "site/my_package/shapes")
    shutil.copy("shapes/length.py", "site/my_package")
    points = re.sub(r'project\.entry-points\.|"| *#.*', "", BLOCKS[-1][1])
    files.write_bytes(Path("site/mine-1.dist-info/entry_points.txt"), points.encode())
    Path("site/mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    monkeypatch.syspath_prepend(Path("site").absolute())


@pytest.mark.slow
def test_an_installed_package_adds_a_task_and_a_metric_by_name(package):
    assert "my-shapes" in cli("tasks").stdout
    path = file_entry(Path(), "mine", control_texts("my-shapes", "oracle"))
    assert isicbench.score(path, metrics="length,accuracy").scores.keys() == {"accuracy", "words"}
    assert isicbench.score(control_texts("muse-mini", "constant"), metrics="words").scores["words"].value == 11
    cli("leaderboard", "build")
    assert "mine" in Path("leaderboard/site/my-shapes/named.html").read_text()

    Path("site/my_package/shapes/task.toml").write_text("broken")
    assert "my-shapes is left out" in cli("tasks").stderr
