"""What actionlint cannot know about the workflows."""

import yaml

from helpers import ROOT

WORKFLOWS = {path.stem: yaml.load(path.read_text(), yaml.BaseLoader) for path in ROOT.glob(".github/workflows/*.yml")}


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
