import errno
import os
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

from helpers import cli
from isicbench import InputError, MissingResource, load_task
from isicbench.data.pictures import Picture
from isicbench.support import files
from isicbench.support.cache import ArrayCache
from isicbench.support.formats import decode


@pytest.mark.parametrize(
    ("image", "kind", "expected"),
    [
        (Image.new("L", (4, 4), 90), "JPEG", (90, 90, 90)),
        (Image.new("RGB", (4, 4), "red").convert("CMYK"), "JPEG", (255, 0, 0)),
        (Image.new("RGB", (4, 4), "red").convert("P"), "PNG", (255, 0, 0)),
        (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.fromarray(np.full((4, 4), 128 * 257, np.uint16)), "PNG", (128, 128, 128)),
    ],
    ids=["grey", "cmyk", "palette", "transparent", "16-bit"],
)
def test_any_image_named_jpg_opens_as_rgb(tmp_path, image, kind, expected):
    image.save(tmp_path / "a.jpg", kind)
    assert Picture(tmp_path / "a.jpg").open().getpixel((1, 1)) == pytest.approx(expected, abs=2)


def test_an_image_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "a.jpg", exif=exif)
    assert Picture(tmp_path / "a.jpg").open().size == (4, 8)


def test_a_full_disk_keeps_the_old_file_and_is_explained(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    files.write_bytes(tmp_path / "out" / "copy.jsonl", b"old")
    monkeypatch.setattr(os, "fsync", full)
    failure = cli(
        "control", "copy", "--task", "muse-mini", "--out", "out/copy.jsonl", "--no-score", "--force", status=2
    )
    assert "Free some space" in failure.stderr
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [b"old"]


def test_two_commands_can_share_one_cache(mirror):
    command = [sys.executable, "-m", "isicbench", "data", "prepare", "muse", "--from", mirror, "--no-images"]
    both = [subprocess.Popen([*command, "--metrics", "none"], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [process.wait() for process in both] == [0, 0]
    assert len(load_task("muse").split().ids) == 352


def test_more_checked_out_with_crlf_has_the_same_digest(mirror, tmp_path):
    (tmp_path / "more").mkdir()
    for path in mirror.rglob("*_df.tsv"):
        (tmp_path / "more" / path.name).write_bytes(path.read_bytes().replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))
    task = load_task("muse")
    task.prepare(tmp_path / "more", images=False)
    assert task.split("train").digest == task.spec.splits["train"].digest


def test_the_cache_is_keyed_by_content_and_signature():
    asked = []

    def compute(keys):
        asked.append(keys)
        yield {key: np.array(len(key)) for key in keys}

    assert ArrayCache("test", "v1").get_or_compute(["a", "bb", "a"], compute) == [1, 2, 1]
    assert ArrayCache("test", "v1").get_or_compute(["bb", "ccc"], compute) == [2, 3]
    ArrayCache("test", "v2").get_or_compute(["a"], compute)
    assert asked == [["a", "bb"], ["ccc"], ["a"]]


def test_a_damaged_cache_says_what_to_delete(home):
    files.write_bytes(home / "cache" / "test.v1.sqlite", b"not a database" * 100)
    with pytest.raises(MissingResource, match="delete that file"):
        ArrayCache("test", "v1").get(["a"])


def test_a_read_only_cache_says_so(monkeypatch):
    ArrayCache("test", "v1").get(["a"])
    connect = sqlite3.connect  # root may write anywhere, so SQLite itself is told to refuse
    monkeypatch.setattr(sqlite3, "connect", lambda path, **options: connect(f"file:{path}?mode=ro", uri=True))
    with pytest.raises(MissingResource, match=r"read-only\. Set ISICBENCH_HOME"):
        ArrayCache("test", "v1").put([("a", np.zeros(1))])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["isic-shapes", "muse-mini"])
def test_the_advice_for_an_emptied_built_in_image_mends_it(name):
    task = load_task(name)
    task.prepare()
    picture = task.split().pictures()[0]
    before = picture.path.read_bytes()
    picture.path.write_bytes(b"")
    with pytest.raises(InputError, match="isicbench data prepare"):
        picture.open()
    cli("data", "prepare", name, "--metrics", "none")
    assert picture.path.read_bytes() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "windows-1252"])
@pytest.mark.parametrize("text", ["id,text\n1,café\n", "1\t“it’s” #so#fun! #no#way!’\n", "Größe = '€5'\n"])
def test_short_texts_are_decoded_and_any_encoding_but_utf_8_is_named(text, encoding, capsys):
    assert decode(text.replace("\n", "\r\n").encode(encoding), "a.csv") == text
    assert (f"a.csv: read as {encoding}" in capsys.readouterr().err) == ("utf-8" not in encoding)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert decode(text.encode(), "a.csv") == text
