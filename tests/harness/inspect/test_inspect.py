"""The real Inspect, against a server on loopback whose answer depends on all that it is sent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import isicbench
from helpers import QuietHandler, cli, listening, values
from isicbench.support.files import digest

pytestmark = pytest.mark.slow

ANSWERS = ["this is a red shape", "a large square", "<think>Red?</think> It is striped.", "they hate it", "a small"]


class Handler(QuietHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        seen = [[turn["role"], *map(part_of, as_parts(turn["content"]))] for turn in body["messages"]]
        key = digest([seen, float(body["temperature"]), body["max_tokens"]])
        self.server.requests.append(key)
        is_cut = key == self.server.cut.setdefault("first", key)
        message = {"role": "assistant", "content": f"{ANSWERS[int(key, 16) % len(ANSWERS)]} ({key[:6]})"}
        choice = {"index": 0, "message": message, "finish_reason": "length" if is_cut else "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        reply = {
            "id": "1",
            "object": "chat.completion",
            "created": 0,
            "model": "m",
            "choices": [choice],
            "usage": usage,
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data := json.dumps(reply).encode())))
        self.end_headers()
        self.wfile.write(data)


def as_parts(content):
    return [{"text": content}] if isinstance(content, str) else content


def part_of(part):
    return part["text"] if "text" in part else part["image_url"]["url"]


@pytest.fixture
def address():
    class Recording(Handler):
        def setup(self):
            super().setup()
            self.server.requests, self.server.cut = requests, cut

    requests, cut = [], {}
    with listening(Recording) as found:
        yield f"{found}/v1"


def inspect(address, task, *options):
    """Returns the path of the log, and its scores."""
    from inspect_ai.log import read_eval_log

    environment = os.environ | {"LOCAL_BASE_URL": address, "LOCAL_API_KEY": "none", "XDG_DATA_HOME": str(Path.cwd())}
    command = [Path(sys.executable).with_name("inspect"), "eval", task, "--model", "openai-api/local/m"]
    subprocess.run([*command, "--display", "none", *options], env=environment, check=True)
    log = max(Path("logs").glob("*_*"))
    found = read_eval_log(log, header_only=True)
    assert found.status == "success", found.error
    return log, {name: metric.value for name, metric in found.results.scores[0].metrics.items()}


def run(address, task, **options):
    settings = {"url": address, "model": "m", **options.pop("settings", {})}
    finished = isicbench.run("chat", task, settings=settings, **options)
    return isicbench.validate(finished.out, partial=True), finished.result


def test_puzzles_give_the_texts_and_scores_of_run(address, shapes_drawn):
    options = (
        "-T",
        "task=isic-puzzles-mini",
        "-T",
        "split=val",
        "-T",
        "shots=1",
        "-T",
        "system_prompt=Be brief, and right.",
    )
    log, scores = inspect(address, "isicbench/isic_puzzles", *options, "-T", "metrics=all")
    ours, result = run(
        address, "isic-puzzles-mini", split="val", settings={"shots": 1, "system_prompt": "Be brief, and right."}
    )

    theirs = isicbench.validate(log)
    assert theirs.texts == ours.texts
    assert len(set(ours.texts.values())) == 40
    assert list(ours.texts.values()).count("") == 1  # the reply that was cut off
    assert (theirs.system, theirs.header.uses, theirs.header.pool_limit) == (ours.system, ours.header.uses, 5)
    assert theirs.header.run["configuration"]["body"] == ours.header.run["configuration"]["body"]
    solved = result.scores["solved"]
    assert 0 < solved.value < 100
    assert scores == values(result) | {"solved_low": solved.low, "solved_high": solved.high}
    assert isicbench.score(log) == result

    cli("validate", log, "--out", "entry.jsonl")
    assert isicbench.score("entry.jsonl") == result
    log.write_bytes(log.read_bytes()[:2000])
    assert "Inspect cannot read this log" in cli("score", log, status=2).output


def test_muse_gives_the_texts_and_the_meaning_of_run_also_from_a_json_log(address, monkeypatch, home):
    options = "-T", "task=muse-mini", "-T", "split=val", "-T", "metrics=meaning,bleu4", "--log-format", "json"
    log, scores = inspect(address, "isicbench/muse", *options)
    (home / "cache" / "scores.v1.sqlite").unlink()
    ours, result = run(address, "muse-mini", split="val", metrics="meaning,bleu4")
    assert isicbench.validate(log).texts == ours.texts
    assert {name: scores[name] for name in result.scores} == pytest.approx(values(result), abs=1e-3)
    assert result.scores["meaning"].value > 0


def test_a_bad_option_gets_its_message_and_no_traceback(address, capfd):
    with pytest.raises(subprocess.CalledProcessError):
        inspect(address, "isicbench/muse", "-T", "task=muse-mini", "-T", "shot=2")
    printed = " ".join("".join(capfd.readouterr()).split())
    assert "Did you mean shots?" in printed
    assert "Traceback" not in printed


def test_epochs_are_averaged_and_their_log_is_no_submission(address):
    options = "-T", "task=muse-mini", "-T", "metrics=rouge1", "--epochs", "2"
    log, scores = inspect(address, "isicbench/muse", *options)
    assert scores == pytest.approx(values(run(address, "muse-mini", metrics="rouge1")[1]))
    assert "--epochs 1" in cli("score", log, status=2).output
