import json
from dataclasses import replace
from pathlib import Path

import pytest

import chat_server
import isicbench
from helpers import QuietHandler, cli, listening, write_jsonl
from isicbench import load_task
from isicbench.board.state import Board
from isicbench.tasks.ablation import ablated_items

# It caches by id when it is loaded, which is the natural way to hide an ablation.
ECHO = """
import os
from isicbench import System

class Echo(System):
    def __init__(self, context):
        super().__init__(context)
        self.captions = {}

    def load(self, items):
        for item in items:
            self.captions.setdefault(item.id, item.caption)
        with open("loads", "a") as file:
            file.write("x")

    def predict(self, items):
        if os.path.exists("fail") and len(open("loads").read()) == 2:
            raise RuntimeError("out of luck")
        with open("predicted", "a") as file:
            file.write("x" * len(items))
        return [self.captions[item.id] for item in items]
"""


@pytest.fixture
def echo():
    Path("echo").mkdir()
    Path("echo/echo.py").write_text(ECHO)
    Path("echo/system.toml").write_text('entry = "echo:Echo"\ntasks = ["muse-mini"]\nuses = ["caption", "image"]')
    return "run", "--system", "echo", "--task", "muse-mini", "--metrics", "rouge,copy_rate"


@pytest.mark.slow
def test_the_gain_is_what_compare_gives_and_zero_for_an_input_that_is_ignored(echo):
    ran = cli(*echo, "--ablate", "caption", "--ablate", "image", "--json")
    printed = json.loads(ran.stdout)
    split, submission = load_task("muse-mini").split(), isicbench.validate(printed["out"])
    swapped = submission.ablated["caption"]
    assert sorted(swapped.values()) == sorted(submission.texts.values()) == sorted(map(split.source, split.ids))
    assert all(swapped[item] != split.source(item) for item in split.ids)

    compared = isicbench.compare(submission.texts, swapped, metrics="rouge,copy_rate").to_json()["differences"]
    gains = printed["ablations"]["caption"]
    assert gains["rougeL"] == compared["rougeL"]
    assert gains["rougeL"]["low"] > 0
    assert gains["rougeL"]["first"] == printed["scores"]["rougeL"]["value"]
    assert {one["value"] for one in printed["ablations"]["image"].values()} == {0}
    assert "No text changed with the image" in ran.stderr
    assert "with the caption" not in ran.stderr

    Path("result.json").write_text(ran.stdout)
    again = isicbench.score(printed["out"], metrics="rouge,copy_rate")
    assert again.ablations == isicbench.Result.load("result.json").ablations
    cli("validate", printed["out"], "--out", "copy.jsonl.gz")
    assert isicbench.validate("copy.jsonl.gz").ablated == submission.ablated


def test_a_gain_is_positive_where_the_input_lowers_a_score_that_should_be_low(shapes_drawn):
    result = isicbench.run("s0", "isic-shapes", "val", limit=80, seed=1, ablate="image", metrics="claims").result
    false, resolution = (result.ablations["image"][name] for name in ("false_claims", "resolution"))
    assert false.first < false.second
    assert 0 < false.low < false.value < false.high
    assert false.value == pytest.approx(false.second - false.first)
    assert resolution.low > 0


@pytest.mark.parametrize(
    ("task", "uses", "name"),
    [
        ("isic-puzzles-mini", ["image", "value-partition"], "partition"),
        ("isic-puzzles-mini", ["image", "value-partition"], "image"),
        ("isic-shapes", ["image", "value-partition"], "partition"),
        ("isic-shapes", ["image", "issue-name"], "image"),
        ("muse-mini", ["caption", "ocr"], "image"),
    ],
)
def test_only_that_input_changes_and_a_sample_gets_the_same_swaps(task, uses, name, shapes_drawn):
    split = load_task(task).split("val")
    items, field = split.items(uses), {"partition": "value"}.get(name, name)
    split.task.image_files.require(split.pictures())
    swapped = ablated_items(split, uses, items, name)
    for item, other in zip(items, swapped, strict=True):
        assert getattr(item, field) != getattr(other, field)
        assert replace(other, **{field: getattr(item, field)}) == item
        if name == "partition":  # it is another issue's, of the same image
            assert other.value in [one.value for one in items if one.image == item.image]
    assert ablated_items(split, uses, items[3:5], name) == swapped[3:5]


def test_a_copy_of_a_picture_is_no_other_picture():
    cli("new-task", "posts", "--kind", "explanation")
    first, *others = sorted(Path("posts/images").glob("test-*"))
    for other in others:
        other.write_bytes(first.read_bytes())
    split = load_task("posts").split()
    with pytest.raises(isicbench.InputError, match="No item of posts test has another image"):
        ablated_items(split, ["image"], split.items(["image"]), "image")


def test_an_input_that_the_system_lacks_is_refused_before_any_work(echo):
    assert "gets no partition, so there is none to ablate. Choose from: image, caption." in (
        cli(*echo, "--ablate", "partition", status=2).output
    )
    assert "Did you mean image? Choose from: image, caption." in cli(*echo, "--ablate", "imgae", status=2).output
    assert "--sweep" in cli(*echo, "--ablate", "image", "--sweep", "a=1,2", status=2).output
    assert not Path("loads").exists()


@pytest.mark.slow
def test_a_crash_in_the_second_pass_keeps_the_first_and_an_ablation_is_never_lost(echo):
    Path("fail").touch()
    cli(*echo, "--ablate", "caption", "--out", "mine.jsonl", status=1)
    Path("fail").unlink()
    cli(*echo, "--ablate", "caption", "--out", "mine.jsonl")
    assert len(Path("predicted").read_text()) == 24
    for fewer in ((), ("--ablate", "image")):
        assert "its caption ablation would be lost" in cli(*echo, *fewer, "--out", "mine.jsonl", status=2).output
    cli(*echo, "--ablate", "image,caption", "--out", "mine.jsonl")
    assert isicbench.validate("mine.jsonl").ablated.keys() == {"caption", "image"}


@pytest.mark.slow
def test_a_chat_model_and_a_command_are_ablated_too():
    with listening(chat_server.Handler) as address:
        run = isicbench.run("chat", "muse-mini", settings={"url": address, "model": "m"}, ablate="image", metrics=None)
    assert isicbench.validate(run.out).header.run["ablations"]["image"]["usage"]["replies"] == 12
    cli("new-system", "program", "--kind", "command")
    run = isicbench.run("program", "muse-mini", ablate="caption", metrics="rouge1")
    assert run.result.ablations["caption"]["rouge1"].value > 0


def test_a_failed_request_is_no_gain():
    class Handler(QuietHandler):
        def do_POST(self):
            image, text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][0]["content"]
            is_own = first_images.setdefault(text["text"], image) == image
            self.send_response(200 if is_own or list(first_images).index(text["text"]) % 2 == 0 else 400)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": text["text"]}}]}).encode())

    first_images = {}
    with listening(Handler) as address:
        settings = {"url": address, "model": "m", "skip_rejected": True, "concurrency": 1}  # the handler goes by order
        run = isicbench.run("chat", "muse-mini", settings=settings, ablate="image", metrics="rouge1")
    gain = run.result.ablations["image"]["rouge1"]
    assert (gain.value, gain.p, run.result.ablated_items) == (0, 1, {"image": 6})
    assert gain.first > 0
    assert "on the 6 items that got both answers" in cli("score", run.out, "--metrics", "rouge1").stdout
    assert run.result.to_pandas().iloc[-1][["subset", "items"]].tolist() == ["gain from the image", 6]


def test_ablated_texts_must_be_whole_and_another_field_of_that_name_is_ignored():
    ids = load_task("muse-mini").split().ids

    def read(*fields):
        lines = [{"isicbench": 1}, *({"id": item, "text": "a", **own} for item, own in zip(ids, fields, strict=True))]
        Path("mine.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return isicbench.validate("mine.jsonl")

    assert not read(*[{"ablated": True}] * 12).ablated
    with pytest.raises(isicbench.InputError, match=r"mine.jsonl:13: it has no `ablated.image`"):
        read(*[{"ablated": {"image": "b"}}] * 11, {})
    with pytest.raises(isicbench.InputError, match="muse-mini has no partition"):
        read(*[{"ablated": {"partition": "b"}}] * 12)
    with pytest.raises(isicbench.InputError, match=r"`ablated.image`: the text is null"):
        read(*[{"ablated": {"image": None}}] * 12)


@pytest.mark.slow
def test_a_board_scores_the_ablation_and_notices_an_edit_of_its_texts(shapes_drawn):
    out = Path("submissions/mine.jsonl")
    run = isicbench.run("s1_c_h", "isic-puzzles-mini", seed=1, ablate="partition", out=out)
    cli("leaderboard", "build")
    assert Board(Path()).entries[out.as_posix()].result.ablations == run.result.ablations
    submission = isicbench.validate(out)
    replace(submission, ablated={"partition": dict.fromkeys(submission.texts, "")}).write(out)
    assert Board(Path()).stale_files[0][1] == "the file has changed"
    write_jsonl(out, submission.texts)
    assert not isicbench.score(out).ablations
