"""The front page's steps, as printed, and the repository that they name."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

import chat_server
from helpers import REPOSITORY, ROOT, cli, follow, git, install, listening
from isicbench.site.repository import find_repository, web_address


@pytest.mark.parametrize(
    ("task", "route"),
    [
        ("isic-cub50", "export"),
        ("muse", "run"),
        pytest.param("isic-cub50", "run", marks=pytest.mark.full),
        pytest.param("muse", "export", marks=pytest.mark.full),
    ],
)
def test_the_steps_lead_from_an_installed_wheel_to_a_row(site, open_page, mirror, task, route):
    page = open_page(site / "index.html")
    clone, enter, *installing = page.inner_text("#install").strip().splitlines()
    assert installing == ["python3 -m venv .venv", "source .venv/bin/activate", "pip install ."]
    install("wheel")  # that, but with the dependencies borrowed
    for folder in ("submissions", "leaderboard/results"):
        shutil.copytree(ROOT / folder, Path("upstream", folder))
    for command in ("init --quiet", "add --all", "commit --quiet --message board"):
        git("-C", "upstream", *command.split())
    configuration = (
        f'[url "{Path("upstream").absolute()}"]\ninsteadOf = {REPOSITORY}\n[user]\nname = a\nemail = a@b.invalid'
    )
    Path("gitconfig").write_text(configuration)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
        "PATH": f"{Path('env/bin').absolute()}{os.pathsep}{os.environ['PATH']}",
        "GIT_CONFIG_GLOBAL": str(Path("gitconfig").absolute()),
        "ISICBENCH_MIRROR": str(mirror),
    }
    subprocess.run(["bash", "-ec", clone], env=environment, check=True)
    copy = Path(enter.removeprefix("cd "))

    other = "run" if route == "export" else "export"
    with listening(chat_server.Handler) as address:
        for block in page.locator(f"#submit-{task} pre:not(.{other} pre)").all():
            if block.get_attribute("class") == "script":
                (copy / "predict.py").write_text(block.text_content())
                continue
            subprocess.run(["bash", "-ec", block.text_content()], cwd=copy, env=environment, check=True)
            for manifest in copy.glob("myteam/system.toml"):
                manifest.write_text(manifest.read_text().replace("http://localhost:8000", address))

    assert git("-C", copy, "show", "--name-only", "--format=").split() == [f"submissions/myteam-{task}.jsonl"]
    board = json.loads((copy / f"leaderboard/site/{task}/results.json").read_text())
    (entry,) = (entry for entry in board["entries"] if entry["system"] == "myteam")
    assert entry["sealed"]
    page.goto((copy / "leaderboard/site/index.html").absolute().as_uri())
    follow(page.get_by_role("link", name="The named track" if task == "isic-cub50" else "The whole table").last)
    expect(page.locator("table.main .entry tr", has_text="myteam").locator("td").first).to_have_text(str(entry["rank"]))


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("https://code.example/owner/name.git\n", "https://code.example/owner/name"),
        ("https://user:se@cret@code.example:8443/group/sub/name/", "https://code.example:8443/group/sub/name"),
        ("git@code.example:owner/name.git", "https://code.example/owner/name"),
        ("ssh://git@code.example:2222/owner/name.js.git", "https://code.example/owner/name.js"),
        ("work:owner/name", None),
        ("/srv/git/name.git", None),
        ("../name", None),
        ("file:///srv/git/name", None),
        ("javascript:alert(1)", None),
        ("https://code.example/name?token=secret", None),
    ],
)
def test_a_remote_becomes_a_web_address_without_its_credentials(remote, address):
    assert web_address(remote) == address


def test_the_address_is_the_given_one_or_the_workflows_or_the_remotes(monkeypatch):
    git("init", "--quiet")
    assert find_repository(Path()).url is None
    git("remote", "add", "origin", "git@code.example:fork/name.git")
    assert find_repository(Path()).url == "https://code.example/fork/name"
    Path("inner").mkdir()
    assert find_repository(Path("inner")).url is None
    git("remote", "add", "upstream", "git@code.example:first/name.git")
    assert find_repository(Path()).url == "https://code.example/first/name"
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://hub.example")
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/name")
    assert find_repository(Path()).url == "https://hub.example/owner/name"
    assert find_repository(Path(), REPOSITORY).url == REPOSITORY
    assert "--repository takes" in cli("leaderboard", "build", "--repository", "owner/name", status=2).stderr


def test_no_address_is_invented():
    cli("leaderboard", "build")
    links = re.findall(r"https?://[^/]+", Path("leaderboard/site/index.html").read_text())
    assert set(links) == {"https://arxiv.org"}
