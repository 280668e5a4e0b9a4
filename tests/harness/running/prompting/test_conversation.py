"""What a prompted model is shown, and the page of `--dry-run`."""

import base64
import io
import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from PIL import Image

import isicbench
from helpers import MARKUP, QuietHandler, cli, listening
from isicbench import load_task
from isicbench.data.pictures import Picture
from isicbench.running.prompting.sheet import Sheet

PUZZLES = "isic-puzzles-mini"


@pytest.fixture
def server():
    """Gives the options of `--system chat` for a server, and the requests that reach it."""
    seen = []

    class Handler(QuietHandler):
        def do_POST(self):
            seen.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": "It is red."}}]}).encode())

    with listening(Handler) as address:
        yield ("--set", f"url={address}", "--set", "model=maker/model:7b"), seen


def shown(uses, task, *settings):
    """The parts of the first request: its texts, and None for each image."""
    Path("mine").mkdir(exist_ok=True)
    manifest = f'entry = "isicbench.running.chat:Chat"\ntasks = ["muse-mini", "isic-shapes", "{PUZZLES}"]\n'
    Path("mine/system.toml").write_text(f'{manifest}uses = {uses}\n[settings]\nurl = "http://127.0.0.1:9"\nmodel = "m"')
    options = (f"--set={one}" for one in settings)
    printed = cli("run", "--system", "mine", "--task", task, "--limit", 1, "--dry-run", *options).stdout
    return [part.get("text") for part in json.loads(printed)["messages"][-1]["content"]]


@pytest.mark.slow
def test_chat_needs_no_folder_and_takes_one_request_and_one_image_a_puzzle(server, shapes_drawn):
    options, seen = server
    done = json.loads(cli("run", "--system", "chat", "--task", PUZZLES, "--split", "val", "--json", *options).stdout)
    assert (done["system"], done["items"], len(seen)) == ("model-7b", 40, 40)
    assert 0 < done["scores"]["solved"]["value"] < 20
    assert isicbench.validate(done["out"]).header.uses == ["image", "value-partition"]
    assert {tuple(part["type"] for part in one["messages"][0]["content"]) for one in seen} == {("image_url", "text")}
    assert len({one["messages"][0]["content"][1]["text"] for one in seen}) == 1
    address = seen[0]["messages"][0]["content"][0]["image_url"]["url"]
    assert Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).size == (1535, 710)


def test_chat_without_an_address_says_what_to_set():
    assert "url is missing" in cli("run", "--system", "chat", "--task", "muse-mini", status=2).stderr


@pytest.mark.slow
@settings(max_examples=25)
@given(st.booleans(), st.integers(1, 41), st.integers(0, 40), st.sampled_from([320, 768, 1536]))
def test_a_sheet_shows_every_picture_in_order_within_its_size(tmp_path_factory, has_target, cell, distractors, side):
    folder, pictures = tmp_path_factory.mktemp("sheet"), []
    for number in range(has_target + cell + distractors):
        Image.new("RGB", (30 + number, 40), (200, number, 7)).save(folder / f"{number}.png")
        pictures.append(Picture(folder / f"{number}.png"))
    target = pictures.pop(0) if has_target else None
    pixels = np.array(Sheet(Path(), target, tuple(pictures[:cell]), tuple(pictures[cell:]), side).open())
    assert max(pixels.shape) <= side
    rows, columns = np.nonzero((pixels[..., 0] == 200) & (pixels[..., 2] == 7))
    numbers = pixels[rows, columns, 1]
    centres = [(rows[numbers == one].mean(), columns[numbers == one].mean()) for one in range(numbers.max() + 1)]
    assert len(centres) == has_target + cell + distractors
    for (row, column), (next_row, next_column) in pairwise(centres):
        assert next_row > row + 2 or (abs(next_row - row) <= 2 and next_column > column)


@pytest.mark.parametrize(
    ("uses", "task", "settings", "images", "unsaid"),
    [
        (["caption"], "muse-mini", [], 0, "image"),
        (["issue-name"], "isic-shapes", [], 0, "image"),
        (["value-partition"], "isic-shapes", [], 1, "target"),
        (["value-partition"], PUZZLES, ["partition=images"], 9, "target"),
        (["image", "value-partition"], "isic-shapes", ["pool_images=0"], 1, "group"),
        (["image", "value-partition"], "isic-shapes", ["partition=images", "pool_images=2"], 5, "picture shows"),
    ],
)
def test_a_conversation_speaks_only_of_what_it_shows(shapes_drawn, uses, task, settings, images, unsaid):
    parts = shown(uses, task, *settings)
    assert parts.count(None) == images
    assert unsaid not in " ".join(filter(None, parts)).lower()


def test_a_header_declares_no_partition_that_was_not_shown(server, shapes_drawn):
    cli(
        "run",
        "--system",
        "chat",
        "--task",
        PUZZLES,
        "--limit",
        1,
        "--set",
        "pool_images=0",
        "--out",
        "o.jsonl",
        *server[0],
    )
    assert isicbench.validate("o.jsonl", partial=True).header.uses == ["image"]


def test_every_sentence_of_a_conversation_can_be_changed(shapes_drawn):
    own = "prompt=P", "framing.sheet=S", "framing.target=T", "framing.cell=C", "framing.distractors=D"
    uses = ["image", "value-partition"]
    assert shown(uses, PUZZLES, *own) == [None, "S T P"]
    assert shown(uses, PUZZLES, *own, "partition=images", "pool_images=1") == ["C", None, None, "D", None, "T P"]
    refusal = cli("run", "--system", "mine", "--task", PUZZLES, "--set", "framing.sheets=S", status=2).stderr
    assert "sheet" in refusal.partition("sheets")[2]


def test_a_model_that_would_get_nothing_is_refused():
    shown(["caption"], "muse-mini")
    assert "nothing to go by" in cli("run", "--system", "mine", "--task", "isic-shapes", "--dry-run", status=2).stderr


def test_a_dry_run_writes_a_page_with_the_totals_and_sends_nothing(server, shapes_drawn, open_page, barriers):
    options, seen = server
    Path("kept.jsonl").write_text("a submission")
    more = "--set", "shots=1", "--set", f"system_prompt={MARKUP}", "--out", "kept.jsonl"
    said = cli("run", "--system", "chat", "--task", PUZZLES, "--dry-run", *options, *more).stderr
    assert (seen, Path("kept.jsonl").read_text()) == ([], "a submission")
    page = open_page(Path(re.search(r"\S+\.html", said)[0]).absolute())
    for text in (said, page.inner_text("#totals")):
        assert "120 items, 120 requests and 240 images, at most 2 in a request" in text
    first = page.locator("section").first
    assert first.locator("h3").all_inner_texts() == ["system", "user", "assistant", "user"]
    assert first.locator("p").first.text_content() == MARKUP
    assert first.locator("img").evaluate_all("all => all.map((one) => one.naturalWidth)") == [1535, 1535]
    assert not barriers(page)


def test_a_dry_run_of_a_local_model_shows_its_prompt_without_loading_it(shapes_drawn):
    options = "--task", PUZZLES, "--set", "model=no/such-model", "--dry-run", "--out", "page.html"
    request = json.loads(cli("run", "--system", "vlm_prompted", *options).stdout)
    assert "color, shape, size, pattern" in request["messages"][0]["content"][1]["text"]
    assert "120 requests and 120 images" in Path("page.html").read_text()


@pytest.mark.slow
def test_examples_answer_their_own_puzzles(server, shapes_drawn):
    printed = cli("run", "--system", "chat", "--task", PUZZLES, "--dry-run", "--set", "shots=3", *server[0]).stdout
    answers = [message["content"] for message in json.loads(printed)["messages"][1::2]]
    assert [sum(map(len, load_task(PUZZLES).language.claims(text).values())) for text in answers] == [1, 1, 1]
