"""The README's commands, and the package as a stranger installs it."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import click
import pytest
from PIL import Image

import chat_server
import isicbench
from helpers import EXAMPLE, ROOT, cli, install, listening
from isicbench.cli import main


def commands_in(page):
    script = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    lines = script.replace("\\\n", " ").replace("$seed", "1").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


@pytest.mark.slow
def test_the_readmes_first_screen_leads_to_both_ranked_tables(mirror, monkeypatch):
    """On 8 items of each task, and with the ranking scores alone."""
    monkeypatch.setenv("ISICBENCH_MIRROR", str(mirror))
    commands = commands_in(ROOT / "README.md")[1:8]
    assert commands.pop(0) == ["pip", "install", "."]  # a test below installs it
    printed = []
    with listening(chat_server.Handler) as address:
        for (_, *words), score in zip(commands, ("solved", "meaning") * 3, strict=True):
            words += {"data": ["--metrics", score], "run": ["--limit", "8", "--metrics", score]}.get(words[0], [])
            words += ["--partial", "--metrics", score] if words[0] == "table" else []
            printed.append(cli(*(word.replace("http://localhost:8000", address) for word in words)).stdout)
    for table, expected in zip(printed[-2:], (("solved", "s1_c_h"), ("meaning", "exmore")), strict=True):
        assert all(word in table for word in (*expected, "NAME"))


@pytest.mark.slow
def test_the_readmes_other_commands_run():
    for folder in ("examples", "submissions", "leaderboard/results"):
        shutil.copytree(ROOT / folder, folder)
    commands = commands_in(ROOT / "README.md")[8:]
    commands.remove(["isicbench", "selftest"])  # test_selftest.py runs it
    commands.remove(["make", "test"])  # it is what runs this test
    assert commands.pop() == ["make", "run"]
    recipe = ["make", "--dry-run", "--no-print-directory", "--old-file=.venv/.installed", "-C", ROOT, "run"]
    for program, *arguments in [*commands, shlex.split(subprocess.check_output(recipe, text=True))]:
        assert Path(program).name == "isicbench"
        assert cli(*arguments).stdout
    (trained_and_run,) = Path("runs/isic-shapes").iterdir()
    assert isicbench.score(trained_and_run).scores["alignment_f1"].value > 80


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_a_pages_commands_parse_and_its_links_lead_somewhere(page):
    for words in (words for words in commands_in(page) if "isicbench" in words):
        command, arguments = main, words[words.index("isicbench") + 1 :]
        while isinstance(command, click.Group):
            command = command.commands[arguments.pop(0)]
        command.make_context("isicbench", arguments)
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_works_outside_the_checkout(source, shapes_drawn, tmp_path):
    installed, packages = install(source)
    printed = installed("run", "--system", "s1_c_h", "--seed", "1", "--limit", "100", "--json")
    assert json.loads(printed)["scores"]["alignment_f1"]["value"] > 80
    assert "rules (control)" in installed("score", EXAMPLE, "--metrics", "rewrite")
    assert "system.py" in installed("new-system", "mine")
    installed("leaderboard", "build")
    assert "ExMore" in Path("leaderboard/site/muse/index.html").read_text()
    for carried in ("*/weights/isic-cub50.v1/*.safetensors", "*/weights/*/*.sha256", "*/selftest/expected.json"):
        assert list(packages.glob(carried))


@pytest.mark.slow
def test_sarcasm_answers_from_a_wheel_and_an_empty_cache_without_training(home):
    installed, _ = install("wheel")
    Image.new("RGB", (96, 96), "grey").save("sky.png")
    said = installed("sarcasm", "sky.png", "i just love waiting two hours for the bus")
    assert re.search(r"(hates|n't|annoy|pissed).*bus", said)
    assert not list(home.glob("checkpoints/*/*"))
