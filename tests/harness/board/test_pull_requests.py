import subprocess
import sys
from pathlib import Path

import pytest

from helpers import ROOT, file_entry, git, partly_right


@pytest.fixture
def pull_request(tmp_path, monkeypatch):
    """Starts on a new branch. The function commits it, goes back to the base, and scores the branch."""
    (tmp_path / "repository").mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    git("init", "--quiet", "--initial-branch=main")
    git("commit", "--quiet", "--allow-empty", "--message=base")
    git("switch", "--quiet", "--create", "entry")
    file_entry(Path(), "my team", partly_right(0.5))

    def score():
        git("add", "--all")
        git("commit", "--quiet", "--message=entry")
        git("switch", "--quiet", "main")
        command = [sys.executable, ROOT / "scripts/score_pull_request.py", "entry"]
        return subprocess.run(command, capture_output=True, text=True)

    return score


@pytest.mark.slow
def test_predictions_are_scored(pull_request):
    finished = pull_request()
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout.startswith("### my team on isic-shapes test")


def test_anything_else_is_refused_before_a_file_is_written(pull_request):
    Path("conftest.py").write_text("raise SystemExit")
    Path("submissions/.gitattributes").write_text("* text")
    Path("submissions/link.jsonl").symlink_to("my team.jsonl")
    finished = pull_request()
    assert finished.returncode == 2
    for cause in ("conftest.py is not a predictions", ".gitattributes is not a predictions", "link.jsonl is a link"):
        assert cause in finished.stdout
    assert not Path("submissions").exists()
