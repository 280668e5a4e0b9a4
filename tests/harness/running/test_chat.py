import base64
import json
import shutil
import socket
import subprocess
import sys
import threading
import time
from email.utils import formatdate
from pathlib import Path

import pytest
import requests

import chat_server
import isicbench
from helpers import QuietHandler, cli, listening
from isicbench import load_task

KEY = "sk-test-123"
USAGE = {"prompt_tokens": 7, "completion_tokens": 2}


def run(*options, status=0, task="muse-mini"):
    return cli(
        "run",
        "--system",
        "mine",
        "--task",
        task,
        "--out",
        "out.jsonl",
        "--force",
        "--no-score",
        *options,
        status=status,
    ).stderr


def written():
    return list(isicbench.validate("out.jsonl", partial=True).texts.values())


def recorded():
    return isicbench.validate("out.jsonl", partial=True).header.run


def dry_run(*options, task="muse-mini"):
    return json.loads(cli("run", "--system", "mine", "--task", task, "--dry-run", *options).stdout)


def new_chat(address):
    cli("new-system", "mine", "--kind", "chat")
    edit("http://localhost:8000", address)


def edit(old, new):
    manifest = Path("mine/system.toml")
    manifest.write_text(manifest.read_text().replace(old, new))


class Endpoint:
    """A chat server. `script` gives the status and headers of its first replies, or a delay."""

    def __init__(self):
        self.script, self.requests, self.times, self.busy, self.most_busy = [], [], [], 0, 0
        self.lock, self.error = threading.Lock(), f"bad {KEY}"
        self.together = threading.Barrier(1)  # after the fourth, no request is answered until so many wait

    def handler(endpoint):
        class Handler(QuietHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                with endpoint.lock:
                    endpoint.requests.append((self.path, self.headers["Authorization"], body))
                    endpoint.headers = self.headers
                    endpoint.times.append(time.monotonic())
                    endpoint.busy += 1
                    endpoint.most_busy = max(endpoint.most_busy, endpoint.busy)
                    step = endpoint.script.pop(0) if endpoint.script else (200, {})
                if len(endpoint.requests) > 4:
                    endpoint.together.wait(timeout=20)
                time.sleep(step if isinstance(step, float) else 0.02)
                with endpoint.lock:
                    endpoint.busy -= 1
                if isinstance(step, float):
                    return
                said = json.loads(body)["messages"][-1]["content"][-1]["text"]
                reply = {"choices": [{"message": {"content": said}}], "model": "served-1", "usage": USAGE}
                reply = reply if step[0] == 200 else {"error": endpoint.error}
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
    with listening(endpoint.handler()) as address:
        new_chat(address)
        edit("[settings]", '[settings]\nkey_variable = "MY_KEY"')
        yield endpoint


def test_chat_sends_images_without_names_stores_no_key_and_bounds_its_requests(endpoint, home):
    run("--limit", 3, "--set", "concurrency=1")
    endpoint.together = threading.Barrier(4)  # for the eight that follow the first
    run("--set", "concurrency=4", "--set", "retries=0")
    posts = load_task("muse-mini").split().posts.values()
    assert all(post.caption in text for post, text in zip(posts, written(), strict=True))
    assert endpoint.most_busy == 4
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
        ([(429, {"Retry-After": "0.01"})] * 3, "on the last of 3 tries"),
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


@pytest.mark.parametrize("status", [400, 403, 413, 500])
def test_an_error_among_successes_is_its_items_and_is_asked_again(endpoint, status):
    endpoint.script = [(status, {})]
    assert "1 of 12 requests got no answer" in run("--set", "concurrency=1", "--set", "retries=0")
    assert (written().count(""), recorded()["usage"]["unanswered"]) == (1, 1)
    sent = len(endpoint.requests)
    run()
    assert (written().count(""), len(endpoint.requests)) == (0, sent + 1)


def test_a_default_limit_that_a_refusal_quotes_is_left_out(endpoint):
    endpoint.script, endpoint.error = [(400, {})], "you asked for 4096 tokens, and the context is shorter"
    run("--limit", 2)
    assert (written().count(""), recorded()["usage"]["body_sent"]) == (0, {"temperature": 0})


@pytest.mark.slow
def test_a_time_out_among_answers_is_its_items(endpoint):
    endpoint.script = [(200, {}), 2.0]
    assert "did not answer in 1 s" in run("--set", "timeout=1", "--set", "retries=0", "--limit", 3)
    assert written().count("") == 1


def test_results_in_a_chat_systems_folder_do_not_make_another_system(endpoint):
    run("--limit", 1)
    identity = recorded()["identity"]
    Path("mine/scores.json").write_text("{}")
    run("--limit", 1)
    assert recorded()["identity"] == identity


def test_only_a_share_of_the_items_may_stay_empty(endpoint):
    options, script = ("--set", "concurrency=1", "--set", "cache=false"), [(200, {}), (400, {})] * 3
    endpoint.script = list(script)
    assert "at most 1 may stay empty" in run(*options, status=1)
    endpoint.script = list(script)
    run(*options, "--seed", 1, "--set", "skip_rejected=true")
    assert written().count("") == 3
    endpoint.script = script[:2]
    assert "at most 0" in run(*options, "--seed", 2, "--set", "skip_rejected=false", status=1)


def test_a_server_that_fails_from_the_last_item_on_fails_the_run(endpoint):
    endpoint.script = [(200, {})] * 11 + [(400, {})] * 2
    assert "answers no request" in run("--set", "concurrency=1", status=1)


def test_chat_needs_its_key_before_any_request(endpoint, monkeypatch):
    monkeypatch.delenv("MY_KEY")
    assert "holds no key" in run(status=2)
    assert not endpoint.requests


def test_a_repeated_run_costs_one_request_and_keeps_its_token_counts(endpoint, home):
    run()
    usage = recorded()["usage"]
    assert (usage["served_models"], usage["prompt_tokens"], usage["completion_tokens"]) == (["served-1"], 84, 24)
    shutil.rmtree(home / "cache")
    assert "Of 12 answers, 1 are new" in run()
    assert (recorded()["usage"], len(endpoint.requests)) == (usage, 13)
    for more, change in enumerate(["--seed=1", "--set=cache=false", "--set=image_side=32", "--set=body.top_p=0.5"], 1):
        run("--limit", 2, change)
        assert len(endpoint.requests) == 13 + 2 * more


def test_the_log_has_each_request_and_reply_but_no_key(endpoint, home):
    endpoint.script = [(200, {}), (401, {})]
    run("--set", "concurrency=1", status=1)
    (log,) = (home / "logs").iterdir()
    first, second, *_ = map(json.loads, log.read_text().splitlines())
    assert (
        first["request"]["messages"][0]["content"][-1]["text"]
        in json.loads(first["reply"])["choices"][0]["message"]["content"]
    )
    assert (second["status"], second["reply"]) == (401, '{"error": "bad ***"}')


def test_a_key_in_the_environment_goes_to_no_server_unasked(endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another")
    run("--set", "key_variable=", "--limit", 1)
    assert endpoint.requests[0][1] is None


def test_only_the_headers_that_the_settings_name_are_sent(endpoint, monkeypatch):
    Path("netrc").write_text("machine 127.0.0.1 login me password private-1")
    variables = {"NETRC": "netrc", "OPENAI_CUSTOM_HEADERS": "X-Private: private-2", "OPENAI_ORG_ID": "private-3"}
    for name, value in (variables | {"GATEWAY": "gateway-4"}).items():
        monkeypatch.setenv(name, value)
    run("--limit", 1, "--set", "key_variable=", "--set", "header_variables.X-Gateway=GATEWAY")
    assert (endpoint.headers["X-Gateway"], endpoint.headers["Authorization"]) == ("gateway-4", None)
    assert "private" not in str(endpoint.headers)


def test_hidden_reasoning_counts_among_the_tokens(endpoint, monkeypatch):
    monkeypatch.setitem(USAGE, "total_tokens", 107)
    run("--limit", 1)
    assert recorded()["usage"]["completion_tokens"] == 100


def test_a_dry_run_shows_the_request_that_a_run_sends_with_examples_from_train(endpoint):
    options = "--set", "shots=2", "--set", "system_prompt=Be brief.", "--limit", 1
    shown = dry_run(*options)
    assert not endpoint.requests
    assert [message["role"] for message in shown["messages"]] == ["system", *["user", "assistant"] * 2, "user"]
    train = {post.explanation: post.caption for post in load_task("muse-mini").split("train").posts.values()}
    for question, answer in zip(shown["messages"][1:5:2], shown["messages"][2:5:2], strict=True):
        assert train[answer["content"]] in question["content"][-1]["text"]
    assert dry_run(*options, "--seed", 1)["messages"][1:5] != shown["messages"][1:5]

    run(*options)
    sent = json.loads(endpoint.requests[0][2])
    for request in (shown, sent):
        for message in request["messages"][1::2]:
            assert message["content"].pop(0)["type"] == "image_url"
    assert sent == shown
    assert "only 24 examples" in run("--set", "shots=25", status=2)


def test_a_post_of_train_is_never_its_own_example(endpoint):
    run("--split", "train", "--set", "shots=23")
    for _, _, body in endpoint.requests:
        assert len({message["content"][-1]["text"] for message in json.loads(body)["messages"][::2]}) == 24


def test_a_partition_is_shown_with_one_instruction(endpoint, shapes_drawn):
    edit('"issue-name"', '"value-partition"')
    question, answer, last = dry_run("--set", "shots=1", "--limit", 1, task="isic-shapes")["messages"]
    texts = [part["text"].lower() for part in last["content"] if part["type"] == "text"]
    assert sum("describe" in text for text in texts) == 1
    assert "group" in texts[-1]
    assert len(question["content"]) == len(last["content"])
    assert answer["content"]


@pytest.mark.parametrize(
    ("in_manifest", "given", "body"),
    [
        ("body = { max_tokens = 5 }", [], {"temperature": 0, "max_tokens": 5}),
        ("body = { max_tokens = 5 }", ["body.temperature=0.7"], {"temperature": 0.7, "max_tokens": 5}),
        ('body = { temperature = "null" }', ["body.a.b=high"], {"max_tokens": 4096, "a": {"b": "high"}}),
        ("", ["body.top_p=.9"], {"temperature": 0, "max_tokens": 4096, "top_p": 0.9}),
        ("", ['body={"max_completion_tokens": 9}'], {"temperature": 0, "max_completion_tokens": 9}),
        ("", ["body={top_k = 3}", "body.temperature=null"], {"max_tokens": 4096, "top_k": 3}),
    ],
)
def test_the_body_is_merged_with_its_defaults(endpoint, in_manifest, given, body):
    edit("[settings]", f"[settings]\n{in_manifest}")
    request = dry_run(*(f"--set={one}" for one in given))
    assert {name: value for name, value in request.items() if name not in ("model", "messages")} == body


def test_a_prompt_with_an_unknown_field_is_refused(endpoint):
    assert "{text}, which is no field" in run("--set", "prompt=Explain {text}", status=2)
    assert "is a table" in run("--set", "body=hot", status=2)
    assert not endpoint.requests
    assert "has no {caption}" in run("--set", "prompt=Explain it.", "--limit", 1)
    run("--set", 'prompt={{why}} {"a": 1} {caption}', "--limit", 1)
    assert written()[0].startswith('{why} {"a": 1} ideal')


@pytest.fixture
def quirks():
    with listening(chat_server.Handler) as address:
        new_chat(address)
        yield


@pytest.mark.parametrize(
    ("model", "unanswered"),
    [
        *((model, 0) for model in ("think", "tagged", "chunks", "new-parameters")),
        *((model, 1) for model in ("filter", "filter-proxy", "filter-output", "too-long")),
    ],
)
def test_replies_as_real_services_send_them(quirks, model, unanswered):
    run("--set", f"model={model}")
    assert (written().count(chat_server.ANSWER), written().count("")) == (12 - unanswered, unanswered)
    usage = recorded()["usage"]
    assert usage["unanswered"] == unanswered
    assert usage.get("body_sent") == ({"max_completion_tokens": 4096} if model == "new-parameters" else None)


@pytest.mark.parametrize(("model", "cause"), [("broken-off", "broke off"), ("error-200", "Rate limit exceeded")])
def test_an_error_with_status_200_is_no_prediction(quirks, model, cause):
    assert cause in run("--set", f"model={model}", status=1)


@pytest.mark.parametrize("model", ["think-cut", "budget", "answer-cut"])
def test_a_cut_reply_is_a_failure_that_names_the_token_limit(quirks, model):
    assert "token limit (4096)" in run("--set", f"model={model}", status=1)
    assert not Path("out.jsonl").exists()


@pytest.fixture
def vision_server():
    """`transformers serve` with SmolVLM-256M, which is told not to tile its images, since that takes minutes."""
    from isicbench_systems.vlm.model import DEFAULT_MODEL, ImageToText

    loaded = ImageToText(DEFAULT_MODEL, "", "cpu", "float32", cache=False)
    loaded.processor.image_processor.do_image_splitting = False
    for part in (loaded.model, loaded.processor):
        part.save_pretrained("smolvlm")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [Path(sys.executable).with_name("transformers"), "serve", "smolvlm", "--host=127.0.0.1", f"--port={port}"]
    with subprocess.Popen([*serve, "--device=cpu"]) as server:
        try:
            while not is_up(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def is_up(address):
    try:
        return requests.get(address, timeout=5).ok
    except requests.RequestException:
        return False


@pytest.mark.slow
def test_a_real_server_with_a_vision_model_answers_and_rates_on_real_posts(mirror, vision_server):
    cli("data", "prepare", "muse", "--from", mirror, "--metrics", "none")
    new_chat(vision_server)
    settings = "model=smolvlm", "body.max_tokens=40", "skip_rejected=true", "concurrency=1", "timeout=600"
    run("--split", "val", "--sample", 3, *(f"--set={one}" for one in settings), task="muse")
    usage = recorded()["usage"]
    assert len(set(filter(None, written()))) == 3 - usage["cut"] >= 2  # this model often repeats itself
    assert "smolvlm" in usage["served_models"][0]
    assert usage["prompt_tokens"] > 2 * 64  # an image alone takes 64
    assert 3 < usage["completion_tokens"] <= 120

    # With skip_rejected off, any reply that holds no rating is an error.
    edit('"the-model-name"', '"smolvlm"\nskip_rejected = false\nbody = { max_tokens = 20 }')
    edit("concurrency = 4\ntimeout = 120", "concurrency = 1\ntimeout = 600")
    rated = cli("score", "out.jsonl", "--partial", "--judge", "mine", "--metrics", "judge", "--json")
    assert "smolvlm" in json.loads(rated.stdout)["signatures"]["judge"]
