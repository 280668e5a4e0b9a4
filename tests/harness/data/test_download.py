import hashlib
import random
import tarfile

import pytest

from helpers import QuietHandler, cli, confirmation_page, listening, serving, zipped
from isicbench import InputError, MissingResource, load_task
from isicbench.data import archives
from isicbench.data.catalogue import Source
from isicbench.data.download import download
from upstream import serving_upstream

BODY = b"0123456789" * 1000
SHA256 = hashlib.sha256(BODY).hexdigest()


def source(address, file="list.txt", sha256=SHA256):
    return Source(file, f"{address}/{file}", "MIT", "a test", sha256)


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
def test_a_bad_download_is_refused_and_leaves_no_bytes(home, reply, file, sha256, cause, requests):
    with serving(lambda path, earlier: reply) as (address, seen), pytest.raises(MissingResource, match=cause):
        download(source(address, file, sha256))
    assert len(seen) == requests
    assert not any(path.read_bytes() for path in (home / "downloads").glob("[!.]*") if path.suffix != ".lock")


class Flaky:
    """A server with ranges, which breaks off after `at_most` bytes of each reply."""

    def __init__(self, body, at_most):
        self.body, self.at_most, self.starts = body, at_most, []

    def handler(server):
        class Handler(QuietHandler):
            def do_GET(self):
                etag, size = f'"{hashlib.sha256(server.body).hexdigest()}"', len(server.body)
                ranged = "Range" in self.headers and self.headers["If-Range"] == etag
                server.starts.append(start := int(self.headers["Range"][6:-1]) if ranged else 0)
                at_most = server.at_most.pop(0) if server.at_most else size
                self.send_response(404 if at_most is None else 206 if ranged else 200)
                self.send_header("ETag", etag)
                self.send_header("Content-Length", str(size - start))
                if ranged:
                    self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
                self.end_headers()
                self.wfile.write(server.body[start:][: at_most or 0])

        return Handler


CHUNK = 1 << 16
LARGE = random.Random(0).randbytes(8 * CHUNK)


def test_a_download_resumes_as_often_as_it_breaks_off():
    server = Flaky(LARGE, [CHUNK] * 6)
    with listening(server.handler()) as address:
        assert download(source(address, sha256=hashlib.sha256(LARGE).hexdigest())).read_bytes() == LARGE
    assert server.starts == [number * CHUNK for number in range(7)]


@pytest.mark.parametrize(("later", "start"), [(LARGE, 3 * CHUNK), (LARGE[::-1], 0)], ids=["same", "changed"])
def test_the_next_command_resumes_unless_the_file_has_changed(later, start):
    server = Flaky(LARGE, [3 * CHUNK, None])
    with listening(server.handler()) as address:
        with pytest.raises(MissingResource, match="resumes after the 196,608 bytes"):
            download(source(address, sha256=None))
        server.body = later
        assert download(source(address, sha256=None)).read_bytes() == later
    assert server.starts[-1] == start


@pytest.mark.parametrize("action", ["/download", "http://127.0.0.1:1/download"])
def test_google_drives_confirmation_is_followed_on_its_own_host(action):
    def reply(path, earlier):
        return 200, BODY if "uuid=a-b" in path else confirmation_page(action, "list.txt"), None

    with serving(reply) as (address, seen):
        if action.startswith("/"):
            assert download(source(address)).read_bytes() == BODY
            assert seen[1] == "/download?id=list.txt&confirm=t&uuid=a-b"
        else:
            with pytest.raises(MissingResource, match="web page"):
                download(source(address))


def test_an_archive_that_is_nested_without_end_is_refused(tmp_path):
    content = b"x"
    for _ in range(12):
        content = zipped({"a.zip": content})
    (tmp_path / "a.zip").write_bytes(content)
    with pytest.raises(InputError, match="nested too deeply"):
        archives.unpack_nested(tmp_path, "a.zip")


@pytest.mark.parametrize("name", ["../escaped.txt", "/../escaped.txt", "a/../../escaped.txt", "..\\escaped.txt"])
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


def test_muse_fetches_its_texts_on_first_use_and_its_images_on_need(mirror):
    with serving_upstream(mirror) as seen:
        cli("data", "export", "muse", "--out", "inputs.jsonl")
        assert len(seen) == 5
        assert all(path.endswith("_df.tsv") for path in seen)
        task = load_task("muse")
        assert not task.can_run()
        task.image_files.require(task.split("val").pictures())
        assert seen[5:] == ["images.zip"]
        assert task.can_run()
