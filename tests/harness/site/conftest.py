import shutil

import pytest

from helpers import MARKUP, REPOSITORY, ROOT, cli, file_entry, partly_right
from isicbench.support import paths


@pytest.fixture(scope="session")
def site(shared_home):
    """The real board, with an entry that is full of markup and two whose long names differ in the middle."""

    def build():
        root = paths.home() / "board"
        for folder in ("submissions", "leaderboard/results"):
            shutil.copytree(ROOT / folder, root / folder)
        (root / "benchmark/isicbench").mkdir(parents=True)
        header = dict.fromkeys(("system", "description", "title", "team", "date", "size"), MARKUP)
        header |= {"url": "javascript:alert(1)", "uses": [MARKUP], "run": {"a": MARKUP}}
        file_entry(root, "markup", {item: text + MARKUP for item, text in partly_right(0.5).items()}, **header)
        for number in (1, 2):
            texts = {item: f"it’s {text}" for item, text in partly_right(number / 10).items()}
            declared = {"team": f"Team {number}", "date": "2026-01-02", "size": 7, "url": f"{REPOSITORY}/{number}"}
            file_entry(root, f"long{number}", texts, system=f"{'very-' * 12}{number}{'-long' * 12}", **declared)
        cli("leaderboard", "build", "--root", root, "--repository", REPOSITORY)

    return shared_home("site", build) / "board/leaderboard/site"
