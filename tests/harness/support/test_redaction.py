import json
import shutil
from pathlib import Path

import pytest

import isicbench
from helpers import CASES, cli, example_texts, file_entry
from isicbench.support.redaction import redacted

SECRET = "made-up-111"


@pytest.mark.parametrize(
    "value",
    [
        {"hf_token": SECRET},
        {"a": [{"b": {"apiKey": SECRET}}]},
        {"headers": {"X-Api-Key": SECRET, "Authorization": f"Bearer {SECRET}"}},
        {"api_keys": [SECRET]},
        {"db_password": "made-up-"},
        {"key": SECRET, "note": f"it used {SECRET}"},
        ["serve", "--api-key", SECRET],
        ["serve", f"--token={SECRET}"],
        ["env", f"HF_TOKEN={SECRET}", "serve"],
        ["sh", "-c", f"serve --password {SECRET} --port 1"],
        ["curl", "-H", f"Authorization: Bearer {SECRET}"],
        ["curl", "-u", f"me:{SECRET}"],
        f"curl -u me:{SECRET} here",
        ["cc", "-I/srv/made-up-project/include"],
        "sqlite:////srv/made-up-project/runs.db",
        f"https://me:{SECRET}@models.example/v1",
        f"https://models.example/v1?version=1&api-key={SECRET}",
        f'{{"api_key": "{SECRET}"}}',
        {"note": f"sk-{SECRET}"},
        {"checkpoint": "/srv/made-up-project/ckpt.pt"},
        {"checkpoint": "/home/made-up-user"},
        {"checkpoint": "/srv/made-up- project/more/ckpt.pt"},
        {"checkpoint": "C:\\Users\\made-up-user\\ckpt.pt"},
        {"checkpoint": "~/made-up-project/ckpt.pt"},
        {"checkpoint": "file:///srv/made-up-project/ckpt.pt"},
        ["serve", "--weights=/srv/made-up-project/ckpt.pt"],
        {"/srv/made-up-project/ckpt.pt": 1},
    ],
    ids=str,
)
def test_secrets_and_absolute_paths_are_masked_once_and_for_all(value):
    clean = redacted(value)
    assert "made-up" not in json.dumps(clean)
    assert redacted(clean) == clean


@pytest.mark.parametrize(
    "value",
    [
        {"max_tokens": 100, "max_token": "100", "tokenizer": "gpt2", "eos_token": "</s>", "key_variable": "MY_KEY"},
        {"model": "org/model-7b@1a2b3c4d", "weights": "weights/best.pt", "url": "https://code.example/a/b"},
        {"prompt": "/no_think The key: say yes/no, and/or </answer> why. The bearer of bad news."},
        {"weights_sha256": "6fd706539150db2fe8f737cc60e4e202eff12e2e9d1033a5cd80ffd689c1e534"},
        {"description": "Trained on /r/sarcasm, asked at /v1/chat/completions with key=value prompts."},
        ["python", "-u", "system.py"],
        ["{python}", "system.py", "--max-tokens", "9", "--use-key", "--fast"],
    ],
    ids=str,
)
def test_all_else_stays(value):
    assert redacted(value) == value


def test_a_runs_header_is_fit_for_the_public_site():
    shutil.copytree(CASES / "systems/flagcmd", "mine")
    run = "run", "--system", "mine", "--task", "muse-mini", "--out", "submissions/mine.jsonl"
    cli(*run, "--set", "opening=made-up-token-222")
    submission = isicbench.validate("submissions/mine.jsonl")
    assert submission.header.run["configuration"]["checkpoint"] == ".../ckpt.pt"
    assert all(text.startswith("*** ") for text in submission.texts.values())
    assert not any(word in Path("submissions/mine.jsonl").read_text() for word in ("made-up", "private-project"))


@pytest.mark.parametrize("configuration", [{"api_key": SECRET}, {"weights": "/srv/made-up-project/ckpt.pt"}])
def test_a_board_refuses_a_private_header_and_its_advice_works(configuration):
    from isicbench.board.submitted import SubmissionFile

    path = file_entry(Path(), "mine", example_texts(), run={"configuration": configuration})
    message = cli("leaderboard", "build", status=2).stderr
    assert "a secret or an absolute path" in message
    assert "made-up" not in message
    cli("validate", path, "--out", "submissions/new.jsonl")
    assert SubmissionFile.read(Path(), "submissions/new.jsonl").texts == example_texts()
