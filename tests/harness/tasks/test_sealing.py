import json
import re
from pathlib import Path

import pytest
from PIL import Image

import isicbench
from helpers import cli, control_texts, values, write_jsonl
from isicbench import load_task
from isicbench.data.pictures import Picture
from isicbench.tasks.sealing import sealed_id

SPIES = {
    "python": """
from dataclasses import asdict
from pathlib import Path
from isicbench import System

class Spy(System):
    def load(self, items):
        self.log = Path(__file__).with_name("seen.txt")
        self.log.write_text(repr(list(map(asdict, items))))

    def predict(self, items):
        with self.log.open("a") as log:
            log.write(repr([(item, asdict(item), item.batch_key) for item in items]))
        return [item.id for item in items]
""",
    "command": """
import json, sys
with open("seen.txt", "w") as log:
    for line in sys.stdin:
        log.write(line)
        print(json.dumps({"id": json.loads(line)["id"], "text": json.loads(line)["id"]}), flush=True)
""",
}


def spy_on(task, kind, uses, version=2, limit=12):
    """All that a system is handed, and its submission, in which each text is the id that it saw."""
    start = 'entry = "spy:Spy"' if kind == "python" else 'command = "{python} spy.py"'
    Path("spy").mkdir()
    Path("spy/spy.py").write_text(SPIES[kind])
    Path("spy/system.toml").write_text(f"format = {version}\n{start}\ntasks = {[task]}\nuses = {uses}")
    out = isicbench.run("spy", task, limit=limit, metrics=None).out
    return Path("spy/seen.txt").read_text(), isicbench.validate(out, partial=True)


def secrets(task):
    species = {task.species(image).partition(".")[2].lower() for image in task.split().images}
    return re.compile("|".join(map(re.escape, {*species, *task.values})).replace("_", "[_ -]").encode())


@pytest.mark.parametrize("kind", SPIES)
def test_nothing_handed_to_a_sealed_system_holds_the_issue_or_the_species(real_data, kind):
    task = load_task("isic-cub50")
    seen, submission = spy_on(task.name, kind, ["image", "mention-partition", "value-partition"])
    secret = secrets(task)
    assert secret.search(next(iter(submission.texts)).lower().encode())
    assert not secret.search(seen.lower().encode())
    paths = set(map(Path, re.findall(r"""['"]([^'"]+\.(?:jpg|png))['"]""", seen)))
    assert len(paths) > 80
    for path in paths:
        assert not secret.search(bytes(path.resolve()).lower())
        assert not secret.search(path.read_bytes()[:20_000].lower())  # some of CUB's comments name the species
    assert submission.sealed
    assert submission.texts == {item: sealed_id(task.name, item) for item in submission.texts}


def test_a_format_1_system_gets_the_plain_ids_and_paths(shapes_drawn):
    seen, submission = spy_on("isic-shapes", "command", ["image"], version=1)
    assert all(item == text for item, text in submission.texts.items())
    assert str(submission.split.picture_of(submission.split.images[0]).path) in seen
    assert not submission.sealed


def test_neither_the_order_nor_a_sealed_id_tells_the_issue(shapes_drawn):
    cli("data", "export", "isic-shapes", "--sealed", "--uses", "image", "--out", "in.jsonl")
    ids = [json.loads(line)["id"] for line in Path("in.jsonl").read_text().splitlines()]
    plain = {sealed_id("isic-shapes", item): item for item in load_task("isic-shapes").split().ids}
    assert len({item.partition("#")[2] for item in ids}) == len(ids)
    assert len({plain[item].partition("#")[2] for item in ids[::4]}) == 4
    assert [plain[item] for item in ids] != list(plain.values())


@pytest.mark.slow
def test_a_sealed_export_has_its_images_and_is_scored_by_its_ids(shapes_drawn):
    cli("data", "export", "isic-shapes", "--sealed", "--uses", "image,value-partition", "--out", "away/in.jsonl")
    records = [json.loads(line) for line in Path("away/in.jsonl").read_text().splitlines()]
    assert {key for record in records for key in record} == {"id", "image", "value"}
    assert all(Path("away", name).is_file() for name in [records[0]["image"], *records[0]["value"]["distractors"]])
    written = [path.stat().st_mtime_ns for path in sorted(Path("away/in-images").glob("isic-*"))]
    assert len(written) > 80 and written == sorted(written)

    plain = control_texts("isic-shapes", "oracle")
    sealed = {sealed_id("isic-shapes", item): text for item, text in plain.items()}
    result = isicbench.score(write_jsonl("out.jsonl", {record["id"]: sealed[record["id"]] for record in records}))
    unsealed = isicbench.score(plain)
    assert (result.sealed, unsealed.sealed, values(result)) == (True, False, values(unsealed))
    assert isicbench.score({record["image"]: "a red shape" for record in records}).items == len(plain)
    assert "--sealed and --uses" in cli("data", "export", "isic-shapes", "--sealed", "--out", "x", status=2).stderr


def test_a_copy_keeps_the_pixels_and_drops_the_comment():
    Image.effect_noise((16, 16), 50).convert("RGB").save("bird.jpg", comment="Laysan Albatross")
    original = Picture(Path("bird.jpg"))
    for copy in (original.bare_copy(Path("copy")), original.bare_link(Path("link"))):
        assert b"Laysan" not in copy.path.read_bytes()
        assert copy.open().tobytes() == original.open().tobytes()
