"""Which runs are seeds of one system."""

import json
import shutil
from pathlib import Path

import pytest

import isicbench
from helpers import CASES, ROOT, cli
from isicbench.board.names import Names
from isicbench.board.state import Board

TRAINED = """
import isicbench

class S(isicbench.System):
    def train(self, train, val): ...
    def configuration(self): return {"weights": f"trained from {self.context.seed}"}
    def predict(self, items): return [f"text {self.context.seed}"] * len(items)
"""


def runs_by_row(files, **options):
    return [len(row.files) for row in isicbench.table(files, metrics="rougeL", **options).scores.rows]


@pytest.mark.parametrize("folder", sorted((CASES / "seeds").iterdir()), ids=lambda path: path.name)
def test_neither_a_path_nor_a_name_makes_files_seeds(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    assert runs_by_row(files) == [1] * len(files)
    assert runs_by_row(files[1:], baseline=str(files[0])) == [1] * len(files)
    assert runs_by_row([f"one={file}" for file in files]) == [len(files)]


@pytest.fixture
def two_runs():
    shutil.copytree(CASES / "systems", ".", dirs_exist_ok=True)

    def made(second="v1/model", folder="submissions", **settings):
        options = {"task": "muse-mini", "metrics": None}
        return [
            isicbench.run("v1/model", seed=1, out=f"{folder}/1.jsonl", **options).out,
            isicbench.run(second, seed=2, out=f"{folder}/2.jsonl", settings=settings, **options).out,
        ]

    return made


def test_runs_that_differ_only_in_the_seed_are_one_system_wherever_they_are_written(two_runs):
    assert runs_by_row(two_runs(folder="v1/model", negate="true")) == [2]


@pytest.mark.parametrize(("change", "part"), [({"second": "v2/model"}, "code"), ({"opening": "no"}, "settings")])
def test_other_code_or_settings_are_another_system(two_runs, change, part):
    assert runs_by_row(two_runs(**change)) == [1, 1]
    assert f"differs in its {part}" in cli("leaderboard", "build", status=2).stderr


def test_a_seed_of_an_earlier_release_is_told_to_run_again_and_no_difference_is_made_up(two_runs):
    first, _ = two_runs()
    header, *records = first.read_text().splitlines()
    header = json.loads(header)
    del header["run"]["identity"]
    first.write_text("\n".join([json.dumps(header), *records]))
    refusal = " ".join(cli("leaderboard", "build", status=2).stderr.split())
    assert "run both again" in refusal
    assert "differs in" not in refusal


@pytest.mark.parametrize("trains", [True, False])
def test_weights_may_differ_only_where_the_system_trains_them(two_runs, trains):
    Path("v1/model/system.py").write_text(TRAINED if trains else TRAINED.replace("def train", "def other"))
    assert runs_by_row(two_runs()) == ([2] if trains else [1, 1])


@pytest.mark.slow
def test_the_boards_seeds_stay_grouped():
    board = Board(ROOT)
    assert not board.unreadable + Names(board).problems
    several = {entry.result.system: len(entry.runs) for entry in board.systems_of("isic-cub50") if entry.other_runs}
    assert several == {"s0_transformer": 3}


@pytest.mark.parametrize(("line", "sealed"), [("", True), ("format = 1\n", False)])
def test_a_system_is_sealed_unless_it_says_format_1(line, sealed):
    Path("mine").mkdir()
    Path("mine/system.toml").write_text(f'{line}entry = "system:S"\nkinds = ["isic"]\nuses = []')
    Path("mine/system.py").write_text(
        TRAINED.replace('[f"text {self.context.seed}"] * len(items)', "[i.id for i in items]")
    )
    submission = isicbench.validate(isicbench.run("mine", "isic-shapes", limit=4, metrics=None).out, partial=True)
    assert (submission.sealed, "#color" not in str([*submission.texts.values()])) == (sealed, sealed)
