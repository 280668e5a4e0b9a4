import base64
import json
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest

import isicbench
from helpers import QuietHandler, cli, listening
from isicbench import load_task
from isicbench.running import chat

PROGRAM = """
import json, os, sys, time
trouble = os.environ.get("TROUBLE")
for number, line in enumerate(sys.stdin):
    item = json.loads(line)
    if number == 5 and trouble:
        if trouble == "hang":
            time.sleep(600)
        if trouble == "chatter":
            print("loading...")
        if trouble == "stranger":
            print(json.dumps({"id": "nobody", "text": ""}))
        sys.exit(trouble == "crash")
    print(json.dumps({"id": item["id"], "text": f"{trouble} {sorted(item)}"}))
"""
KEY = "sk-test-123"


def run(*options, status=0):
    arguments = ["--system", "mine", "--task", "muse-mini", "--out", "out.jsonl", "--no-score", *options]
    return cli("run", *arguments, status=status).stderr


def written():
    return list(isicbench.validate("out.jsonl", partial=True).texts.values())


@pytest.mark.parametrize("kind", ["python", "command"])
@pytest.mark.parametrize("task", ["muse-mini", "isic-shapes"])
def test_a_new_system_works_as_it_is_written(kind, task, shapes_drawn):
    cli("new-system", "my system", "--kind", kind)
    finished = isicbench.run("my system", task, limit=4, metrics=None, settings={"opening": "no:"})
    texts = isicbench.validate(finished.out, partial=True).texts
    assert all(text.startswith("no: " if task == "muse-mini" else "a ") for text in texts.values())
    assert "exists already" in cli("new-system", "my system", status=2).stderr


def test_two_systems_may_have_modules_of_one_name():
    for name in ("first", "second"):
        cli("new-system", name)
        Path(name, "system.py").write_text(
            Path(name, "system.py").read_text().replace('return f"{', f'return f"{name}{{')
        )
        out = isicbench.run(name, "muse-mini", metrics=None).out
        assert next(iter(isicbench.validate(out).texts.values())).startswith(name)


def test_a_python_system_that_hangs_is_stopped():
    cli("new-system", "mine")
    Path("mine/system.toml").write_text("timeout = 0.2\n" + Path("mine/system.toml").read_text())
    with Path("mine/system.py").open("a") as file:
        file.write("\nimport time\nMySystem.describe = lambda self, item: time.sleep(600)\n")
    assert "gave no prediction for 0.2 s" in run(status=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("crash", "ended with status 1, after 5 of 12 items"),
        ("short", "ended with status 0, after 5 of 12 items"),
        ("hang", "wrote nothing for 3 s, after 5 of 12 items"),
        ("chatter", "wrote `loading...` on line 6"),
        ("stranger", "unknown or repeated id on line 6: nobody"),
    ],
)
def test_a_failing_command_is_explained_and_keeps_what_it_finished(trouble, cause, monkeypatch):
    Path("mine").mkdir()
    Path("mine/go.py").write_text(PROGRAM)
    Path("mine/system.toml").write_text(
        'command = "{python} go.py"\ntimeout = 3\ntasks = ["muse-mini"]\nuses = ["caption"]'
    )
    monkeypatch.setenv("TROUBLE", trouble)
    assert cause in run(status=1)
    assert not Path("out.jsonl").exists()
    monkeypatch.delenv("TROUBLE")
    run()
    assert written() == [f"{trouble} ['caption', 'id']"] * 5 + ["None ['caption', 'id']"] * 7


class Endpoint:
    """A chat server. `script` gives the status and headers of its first replies, or a delay."""

    def __init__(self):
        self.script, self.requests, self.times, self.busy, self.most_busy = [], [], [], 0, 0
        self.lock, self.error = threading.Lock(), f"bad {KEY}"
        self.together = threading.Barrier(1)  # no request is answered until so many wait

    def handler(endpoint):
        class Handler(QuietHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                with endpoint.lock:
                    endpoint.requests.append((self.path, self.headers["Authorization"], body))
                    endpoint.times.append(time.monotonic())
                    endpoint.busy += 1
                    endpoint.most_busy = max(endpoint.most_busy, endpoint.busy)
                    step = endpoint.script.pop(0) if endpoint.script else (200, {})
                endpoint.together.wait(timeout=20)
                time.sleep(step if isinstance(step, float) else 0.02)
                with endpoint.lock:
                    endpoint.busy -= 1
                if isinstance(step, float):
                    return
                said = json.loads(body)["messages"][0]["content"][-1]["text"]
                reply = {"choices": [{"message": {"content": said}}]} if step[0] == 200 else {"error": endpoint.error}
                self.send_response(step[0])
                for header in step[1].items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

        return Handler


@pytest.fixture
def endpoint(monkeypatch):
    endpoint = Endpoint()
    monkeypatch.setenv("MY_KEY", KEY)
    monkeypatch.setattr(chat, "FIRST_PAUSE", 0.01)
    with listening(endpoint.handler()) as address:
        cli("new-system", "mine", "--kind", "chat")
        manifest = Path("mine/system.toml").read_text().replace("http://localhost:8000", address)
        Path("mine/system.toml").write_text(f'{manifest}key_variable = "MY_KEY"\n')
        yield endpoint


def test_chat_sends_images_without_names_stores_no_key_and_bounds_its_requests(endpoint, home):
    endpoint.together = threading.Barrier(3)
    run("--set", "concurrency=3", "--set", "retries=0")
    posts = load_task("muse-mini").split().posts.values()
    assert all(post.caption in text for post, text in zip(posts, written(), strict=True))
    assert endpoint.most_busy == 3
    for path, authorisation, body in endpoint.requests:
        assert (path, authorisation) == ("/v1/chat/completions", f"Bearer {KEY}")
        address = json.loads(body)["messages"][0]["content"][0]["image_url"]["url"]
        assert base64.b64decode(address.removeprefix("data:image/jpeg;base64,")).startswith(b"\xff\xd8")
        assert "mini-test" not in body
    assert not any(KEY.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.slow
def test_chat_retries_after_429_500_and_a_time_out_and_waits_as_asked(endpoint):
    endpoint.script = [(429, {"Retry-After": "1"}), (500, {}), 2.0]
    run("--set", "concurrency=1", "--set", "timeout=1", "--limit", 2)
    assert (len(written()), len(endpoint.requests)) == (2, 5)
    assert endpoint.times[1] - endpoint.times[0] >= 1


@pytest.mark.parametrize(
    ("failures", "cause"),
    [
        ([(500, {})] * 3, "on the last of 3 tries"),
        ([(401, {})], 'answered 401: {"error": "bad ***"}'),
        ([(307, {"Location": "/elsewhere"})], "answered 307"),
        ([(429, {"Retry-After": formatdate(time.time() + 86400, usegmt=True)})], "asks for a pause"),
    ],
)
def test_chat_gives_up_clearly_and_pays_for_no_reply_twice(endpoint, failures, cause):
    endpoint.script = [(200, {})] * 4 + failures
    assert cause in run("--set", "concurrency=1", "--set", "retries=2", status=1)
    run()
    assert (len(written()), len(endpoint.requests)) == (12, 12 + len(failures))


def test_chat_goes_on_past_a_content_filter(endpoint):
    endpoint.script, endpoint.error = [(400, {})], "content_filter"
    assert "refused muse-mini_" in run("--set", "concurrency=1")
    assert sorted(bool(text) for text in written()) == [False] + [True] * 11


def test_chat_needs_its_key_before_any_request(endpoint, monkeypatch):
    monkeypatch.delenv("MY_KEY")
    assert "holds no key" in run(status=2)
    assert not endpoint.requests
