"""Chat runs against a server in a process of its own, whose `model` picks a kind of failure."""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import isicbench
from helpers import CASES, QuietHandler, cli, listening
from isicbench.running.endpoint import client

ANSWER = "the author is annoyed, since things went badly."
RUN = ["run", "--system", "mine", "--task", "muse-mini", "--out", "out.jsonl", "--no-score"]


@contextmanager
def serving(port=0, **variables):
    command = [sys.executable, CASES / "chat/server.py", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as server:
        try:
            port = int(server.stdout.readline())
            write_system(f"http://127.0.0.1:{port}")
            yield port
        finally:
            server.kill()


def write_system(address):
    Path("mine").mkdir(exist_ok=True)
    Path("mine/system.toml").write_text(
        'entry = "isicbench.running.chat:Chat"\nkinds = ["explanation"]\nuses = ["image", "caption"]\n'
        f'[settings]\nurl = "{address}/v1"\nmodel = "m"\n'
    )


def run(model, *settings, status=0, options=()):
    return cli(*RUN, *options, *(f"--set={one}" for one in (f"model={model}", *settings)), status=status).stderr


def written():
    submission = isicbench.validate("out.jsonl")
    stored = [json.loads(line)["text"] for line in Path("out.jsonl").read_text().splitlines()[1:]]
    assert stored == list(submission.texts.values())
    return stored, submission.header.run


@pytest.mark.parametrize("model", ["box", "channel", "byte-markers", "hidden-thinking", "no-temperature"])
def test_the_defaults_give_the_answer(model):
    with serving():
        run(model)
    texts, record = written()
    assert texts == [ANSWER] * 12
    assert record["usage"].get("left_out") == (["temperature"] if model == "no-temperature" else None)


def test_what_the_user_set_is_never_left_out():
    with serving():
        assert "no longer takes `temperature`" in run("no-temperature", "body.temperature=0.5", status=1)


@pytest.mark.parametrize("model", ["moderation-403", "too-long", "inspection-400"])
def test_one_refused_post_is_empty_and_counted(model):
    with serving():
        assert "1 of 12 requests got no answer" in run(model)
    texts, record = written()
    assert texts == [ANSWER] * 9 + [""] + [ANSWER] * 2
    assert (record["usage"]["rejected"], record["usage"].get("body_sent")) == (1, None)


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        ("bad-key-400", ["skip_rejected=true"], "this key is not valid"),
        ("template-opened-cut", [], "token limit"),
        ("channel-cut", [], "token limit"),
        ("hidden-thinking", ["body.max_tokens=100"], "token limit (100)"),
        ("no-vision-500", ["retries=0"], "take image out of `uses`"),
    ],
)
def test_a_failure_of_every_request_ends_the_run(model, settings, cause):
    with serving():
        assert cause in run(model, *settings, status=1)
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize(("model", "cause"), [("answer-in-reasoning", "reasoning"), ("filter-down", "filter is down")])
def test_only_an_answer_is_stored(model, cause):
    with serving() as port:
        assert cause in run(model, status=1)
    with serving(port, MENDED="1"):
        run(model)
    assert written()[0] == [ANSWER] * 12


def test_a_pause_is_read_from_the_body(monkeypatch):
    pauses = []
    monkeypatch.setattr(client.Endpoint, "_wait", lambda self, seconds: pauses.append(seconds))
    with serving():
        run("wait-in-body", "retries=2", status=1)
    assert pauses == [20, 20]


@pytest.mark.parametrize("cache", ["true", "false"])
def test_two_served_models_are_never_mixed(cache):
    with serving() as port:
        run("swapped", f"cache={cache}")
        first = written()[1]["identity"]
        run("swapped", f"cache={cache}", options=["--seed=1", "--limit=6", "--out=half.jsonl"])
    with serving(port, SERVED="model-b"):
        assert "differs in its model" in run("swapped", f"cache={cache}", status=2)
        for seed in (1, 0):
            run("swapped", f"cache={cache}", options=["--force", f"--seed={seed}"])
            assert written()[0] == [f"model-b says that {ANSWER}"] * 12
    assert written()[1]["identity"] | {"model": first["model"]} == first
    with serving(port):
        assert f"Of 12 answers, {1 if cache == 'true' else 12} are new" in run(
            "swapped", f"cache={cache}", options=["--force"]
        )
    assert written()[0] == [f"model-a says that {ANSWER}"] * 12


def answering(model_of):
    """A handler that answers as the model which `model_of` gives for the request's number."""
    numbers = iter(range(1000))

    class Handler(QuietHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            model = model_of(next(numbers))
            with suppress(ConnectionError):  # the client may have been interrupted
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps({"model": model, "choices": [{"message": {"content": model}}]}).encode())

    return Handler


def test_a_model_that_changes_during_a_run_ends_it_and_its_journal_is_not_resumed():
    with listening(answering(lambda number: "a" if number < 6 else "b")) as address:
        write_system(address)
        assert "answered as a, and then as b" in run("m", "cache=false", "concurrency=1", status=1)
        run("m", "cache=false", options=["--resume"])
    assert written()[0] == ["b"] * 12


def test_no_key_reaches_a_file_or_the_terminal(monkeypatch):
    monkeypatch.setenv("MINE", "made-up-key-333")
    settings = "key_variable=MINE", "body.api_key=made-up-key-444"
    with serving():
        printed = run("key-echo", *settings) + cli(*RUN, "--dry-run", *(f"--set={one}" for one in settings)).output
    assert written()[0] == ["could not check Bearer ***"] * 12
    stored = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"made-up-key" not in stored + printed.encode()


@pytest.mark.slow
def test_an_interruption_says_what_it_waits_for_and_a_second_one_ends_it():
    asked, released = threading.Event(), threading.Event()

    def model_of(number):
        if number:
            asked.set()
            released.wait(60)
        return "a"

    with listening(answering(model_of)) as address:
        write_system(address)
        start = "import signal, runpy; signal.signal(2, signal.default_int_handler); runpy.run_module('isicbench')"
        with subprocess.Popen([sys.executable, "-c", start, *RUN], stderr=subprocess.PIPE, text=True) as process:
            try:
                assert asked.wait(60)
                process.send_signal(signal.SIGINT)
                assert any("Ctrl-C ends that" in line for line in process.stderr)
                process.send_signal(signal.SIGINT)
                assert process.wait(20) == 130
            finally:
                released.set()
