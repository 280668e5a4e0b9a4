"""What actionlint cannot know about the workflows, and what CI installs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from helpers import ROOT

WORKFLOWS = {path.stem: yaml.load(path.read_text(), yaml.BaseLoader) for path in ROOT.glob(".github/workflows/*.yml")}
FIRST_ON_NODE_24 = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-pages-artifact": 5, "deploy-pages": 5}


def test_a_submission_is_scored_under_default_settings_by_the_base_branchs_code():
    assert not any("pull_request_target" in workflow["on"] for workflow in WORKFLOWS.values())
    assert list(WORKFLOWS["submission"]["on"]) == ["pull_request"]
    (checkout,) = (step for step in WORKFLOWS["submission"]["jobs"]["score"]["steps"] if "checkout" in str(step))
    assert "base.sha" in checkout["with"]["ref"]


def test_only_main_writes_the_board():
    writers = [
        (name, job.get("if"))
        for name, workflow in WORKFLOWS.items()
        for job in workflow["jobs"].values()
        if job.get("permissions", workflow["permissions"]).get("contents") == "write"
    ]
    assert writers == [("publish", "github.ref == 'refs/heads/main'")]


def test_every_action_is_on_a_major_that_uses_node_24():
    text = "".join(path.read_text() for path in ROOT.glob(".github/**/*.yml"))
    used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", text)
    assert len(used) == len(re.findall(r"uses: [^.]", text))
    assert [(name, major) for name, major in used if int(major) < FIRST_ON_NODE_24[name]] == []


@pytest.mark.slow
def test_the_workflows_are_linted_on_a_machine_without_conda_or_actionlint(tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for name in ("bash", "cp", "dirname", "mktemp", "rm"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    (tools / "python").chmod(0o755)
    bare = os.environ | {"PATH": str(tools)}
    subprocess.run([ROOT / "scripts/install_actionlint.sh", tools / "actionlint"], env=bare, check=True)
    Path("bad.yml").write_text((ROOT / ".github/workflows/ci.yml").read_text().replace("event_name", "event_title"))
    assert "event_title" in subprocess.run(["actionlint", "bad.yml"], env=bare, capture_output=True, text=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["aarch64-apple-darwin", "x86_64-manylinux_2_28"])
def test_the_lock_resolves_to_wheels_on_macos_14_and_on_linux(platform):
    resolve = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "--no-deps", ROOT / "requirements.lock"]
    wheels = ["--only-binary", ":all:", "--no-binary", "rouge-score"]  # which is plain Python, and has no wheel
    target = ["--python-platform", platform, "--python-version", "3.11"]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"}
    resolved = subprocess.check_output([*resolve, *wheels, *target], env=environment, text=True)
    assert resolved.count("==") == (ROOT / "requirements.lock").read_text().count("==")
