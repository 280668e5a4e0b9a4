"""Downloading one source into the cache, with progress, retries, resuming and a checksum."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from isicbench.data import archives
from isicbench.data.catalogue import Source
from isicbench.errors import MissingResource
from isicbench.support import console, files, paths, retries

if TYPE_CHECKING:
    from requests import Response

RETRY_PAUSES = retries.backoff(2, first=2.0)
_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 16
_WEB_PAGE = "the server sent a web page in its place"


class _BadDownload(Exception):
    pass


def download(source: Source) -> Path:
    """The verified file. A cached download is verified again."""
    import requests

    path = paths.home() / "downloads" / source.file
    with files.locked(path):
        if path.exists() and _fault(source, path) is None:
            return path
        files.hide_from_git(path.parent)
        console.note(f"Downloading {source.file} from {source.url}")
        part, pauses = _Part(path), list(RETRY_PAUSES)
        furthest = part.size
        while True:
            retryable, asked = True, 0.0
            try:
                _fetch(source, path)
                return path
            except requests.HTTPError as error:
                assert error.response is not None
                status, asked = error.response.status_code, retries.retry_after(error.response.headers)
                cause = f"the server answered {status}"
                retryable = retries.retryable(status) or status == 416  # after a 416 the download starts afresh
            except requests.exceptions.ChunkedEncodingError:
                cause = "it was cut short"
            except requests.RequestException as error:
                cause = f"the server could not be reached ({type(error).__name__})"
            except _BadDownload as error:
                cause = str(error)
            if part.size > furthest:  # a large file on a poor connection may break off many times
                furthest, pauses = part.size, list(RETRY_PAUSES)
            if not (retryable and pauses) or asked > retries.LONGEST_RETRY_AFTER:
                break
            time.sleep(max(asked, pauses.pop(0)))
    resumes = f"The same command resumes after the {part.size:,} bytes that it has. Or get" if part.size else "Get"
    raise MissingResource(
        f"Could not download {source.file} from {source.url}: {cause}. {resumes} the file another way, "
        "and name its folder with `isicbench data prepare TASK --from DIR` or ISICBENCH_MIRROR."
    )


class _Part:
    """A partial download, with the ETag or date that resuming it needs."""

    def __init__(self, path: Path) -> None:
        self.path = path.with_name(f"{path.name}.part")
        self._validator = path.with_name(f"{path.name}.part.validator")

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    def range_headers(self) -> dict[str, str]:
        if not self.size:
            return {}
        validator = {"If-Range": self._validator.read_text("latin-1")} if self._validator.exists() else {}
        return {"Range": f"bytes={self.size}-", **validator}

    def restart(self, reply: "Response") -> None:
        self.remove()
        etag = reply.headers.get("ETag", "")
        if validator := etag if etag.startswith('"') else reply.headers.get("Last-Modified"):  # never a weak ETag
            files.write_bytes(self._validator, validator.encode("latin-1"))

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        self._validator.unlink(missing_ok=True)


def _fetch(source: Source, path: Path) -> None:
    part = _Part(path)
    with _request(source.url, part) as (reply, chunks):
        if reply.status_code != 206:
            part.restart(reply)
        elif not reply.headers.get("Content-Range", "").startswith(f"bytes {part.size}-"):
            part.remove()
            raise _BadDownload("the server sent another range than was asked for")
        elif part.size:
            console.note(f"Resuming after {part.size:,} bytes.")
        length = reply.headers.get("Content-Length", "")
        total = (part.size + int(length)) / 1e6 if length.isdigit() else None
        with console.progress(f"{source.file} (MB)", total, part.size / 1e6) as advance, part.path.open("ab") as file:
            for chunk in chunks:
                file.write(chunk)
                advance(len(chunk) / 1e6)
    if not (fault := _fault(source, part.path)):
        part.path.replace(path)
    part.remove()
    if fault:
        raise _BadDownload(fault)


@contextmanager
def _request(url: str, part: _Part) -> Iterator[tuple["Response", Iterator[bytes]]]:
    """The reply that holds the file, and its chunks. Google Drive may ask for a confirmation first."""
    import requests

    headers = {"Accept-Encoding": "identity", **part.range_headers()}  # a range counts the bytes as they are sent
    with requests.Session() as session:  # the confirmation may set a cookie
        for _ in range(2):
            with session.get(url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS) as reply:
                if reply.status_code == 416:  # the part is as long as the file, or longer
                    part.remove()
                reply.raise_for_status()
                chunks = reply.iter_content(_CHUNK_BYTES)
                first = next(chunks, b"")
                if not _is_web_page(first):
                    yield reply, chain([first], chunks)
                    return
                page = b"".join([first, *(next(chunks, b"") for _ in range(15))])
            if not (url := confirmed_address(page, reply.url)):
                break
    raise _BadDownload(_WEB_PAGE)


def confirmed_address(page: bytes, page_url: str) -> str:
    """Return where the download button on Google Drive's page leads, or "" if that is another host."""
    from bs4 import BeautifulSoup

    button = BeautifulSoup(page, "html.parser").select_one("form#download-form[action], a#uc-download-link[href]")
    if not button:
        return ""
    address = urlsplit(urljoin(page_url, str(button.get("action") or button["href"])))
    fields = {str(one["name"]): str(one["value"]) for one in button.select("input[type=hidden][name][value]")}
    query = urlencode({**dict(parse_qsl(address.query)), **fields})
    return address._replace(query=query).geturl() if address[:2] == urlsplit(page_url)[:2] else ""


def _is_web_page(start: bytes) -> bool:
    return start[:512].lstrip().lower().startswith((b"<!doctype html", b"<html"))


def _fault(source: Source, path: Path) -> str | None:
    if source.sha256:
        actual = files.file_digest(path)
        return None if actual == source.sha256 else f"its SHA-256 is {actual}, not {source.sha256}"
    if archives.is_archive(Path(source.file)) and not archives.opens(path):
        return "it is not a whole archive"
    return None
