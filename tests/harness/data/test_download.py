import hashlib
import io
import tarfile
import zipfile
from dataclasses import replace

import pytest

from helpers import cli, serving
from isicbench import InputError, MissingResource, load_task
from isicbench.data import archives, catalogue
from isicbench.data.catalogue import Source
from isicbench.data.download import download

BODY = b"0123456789" * 1000
SHA256 = hashlib.sha256(BODY).hexdigest()


def source(address, file="list.txt", sha256=SHA256):
    return Source(file, f"{address}/{file}", "MIT", "a test", sha256)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_download_is_kept_and_verified_again():
    with serving(lambda path, earlier: (200, BODY, None)) as (address, seen):
        path = download(source(address))
        assert download(source(address)).read_bytes() == BODY
        assert len(seen) == 1
        path.write_bytes(b"damaged since")
        assert download(source(address)).read_bytes() == BODY


def test_server_errors_and_short_bodies_are_retried():
    replies = [(503, b"", None), (200, BODY[:100], len(BODY)), (200, BODY, None)]
    with serving(lambda path, earlier: replies[earlier]) as (address, _):
        assert download(source(address)).read_bytes() == BODY


@pytest.mark.parametrize(
    ("reply", "file", "sha256", "cause", "requests"),
    [
        ((200, BODY[:100], len(BODY)), "list.txt", None, "cut short", 3),
        ((200, b"<!DOCTYPE html><p>Sign in", None), "birds.zip", None, "web page", 3),
        ((200, zipped({"a": BODY})[:-30], None), "birds.zip", None, "not a whole archive", 3),
        ((200, BODY[:-1], None), "list.txt", SHA256, "SHA-256", 3),
        ((404, b"", None), "list.txt", SHA256, "answered 404", 1),
    ],
)
def test_a_bad_download_is_refused_and_leaves_nothing(home, reply, file, sha256, cause, requests):
    with serving(lambda path, earlier: reply) as (address, seen), pytest.raises(MissingResource, match=cause):
        download(source(address, file, sha256))
    assert len(seen) == requests
    assert [path for path in (home / "downloads").iterdir() if path.suffix != ".lock"] == []


@pytest.mark.parametrize("name", ["../escaped.txt", "/escaped.txt", "a/../../escaped.txt", "..\\escaped.txt"])
def test_a_member_outside_the_folder_is_refused(tmp_path, name):
    (tmp_path / "a.zip").write_bytes(zipped({name: b"x"}))
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name))
    for archive in ("a.zip", "a.tgz"):
        with pytest.raises(InputError, match="outside its folder"):
            archives.unpack(tmp_path / archive, tmp_path / "unpacked")
    assert not (tmp_path / "escaped.txt").exists()


def test_links_in_an_archive_are_not_unpacked(tmp_path):
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo("link/file"))
    archives.unpack(tmp_path / "a.tar", tmp_path / "unpacked")
    assert (tmp_path / "unpacked/link/file").exists()
    assert not (tmp_path / "file").exists()


def test_muse_fetches_its_texts_on_first_use_and_its_images_on_need(mirror, monkeypatch):
    files = {path.name: path for path in mirror.rglob("*") if path.is_file()}
    with serving(lambda path, earlier: (200, files[path[1:]].read_bytes(), None)) as (address, seen):
        monkeypatch.setattr(
            "isicbench.tasks.muse.more.source",
            lambda name: replace(found := catalogue.source(name), url=f"{address}/{found.file}"),
        )
        cli("data", "export", "muse", "--out", "inputs.jsonl")
        assert len(seen) == 5
        assert all(path.endswith("_df.tsv") for path in seen)
        task = load_task("muse")
        assert not task.can_run()
        task.require_pictures(task.split("val").pictures())
        assert seen[5:] == ["/images.zip"]
        assert task.can_run()
