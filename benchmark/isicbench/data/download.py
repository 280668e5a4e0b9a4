"""Downloading one source into the cache, with progress, retries and a checksum."""

import time
from collections.abc import Callable
from pathlib import Path

from isicbench import console, files, paths
from isicbench.data import archives
from isicbench.data.catalogue import Source
from isicbench.errors import MissingResource

RETRY_PAUSES = (1.0, 4.0)
_TIMEOUT_SECONDS = 30


class _BadDownload(Exception):
    pass


def download(source: Source) -> Path:
    """The verified file. An earlier download is verified again, never trusted for being there."""
    import requests

    path = paths.home() / "downloads" / source.file
    with files.locked(path):
        if path.exists() and _fault(source, path) is None:
            return path
        console.note(f"Downloading {source.file} from {source.url}")
        for pause in (*RETRY_PAUSES, None):
            try:
                _fetch(source, path)
                return path
            except requests.HTTPError as error:
                status = error.response.status_code if error.response is not None else 500
                cause, may_pass = f"the server answered {status}", status >= 500 or status in (408, 429)
            except requests.exceptions.ChunkedEncodingError:
                cause, may_pass = "it was cut short", True
            except requests.RequestException as error:
                cause, may_pass = f"the server could not be reached ({type(error).__name__})", True
            except _BadDownload as error:
                cause, may_pass = str(error), True
            if pause is None or not may_pass:
                break
            time.sleep(pause)
    raise MissingResource(
        f"Could not download {source.file} from {source.url}: {cause}. Get the file another way, "
        "and name its folder with `isicbench data prepare TASK --from DIR` or ISICBENCH_MIRROR."
    )


def _fetch(source: Source, path: Path) -> None:
    import pooch

    with files.atomic(path) as scratch, console.progress(f"{source.file} (%)", 100) as advance:
        fetch = pooch.HTTPDownloader(progressbar=_Bar(advance), chunk_size=1 << 18, timeout=_TIMEOUT_SECONDS)
        fetch(source.url, str(scratch), None)
        if fault := _fault(source, scratch):
            raise _BadDownload(fault)


def _fault(source: Source, path: Path) -> str | None:
    with path.open("rb") as file:
        if file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            return "the server sent a web page in its place"
    if source.sha256:
        actual = files.file_digest(path)
        return None if actual == source.sha256 else f"its SHA-256 is {actual}, not {source.sha256}"
    if archives.is_archive(Path(source.file)) and not archives.opens(path):
        return "it is not a whole archive"
    return None


class _Bar:
    """The interface that pooch expects of a progress bar."""

    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance = advance
        self.total = 0

    def update(self, size: int) -> None:
        if self.total:
            self._advance(100 * size / self.total)

    def reset(self) -> None:
        self.total = 0  # pooch resets, then replays the whole size

    def close(self) -> None:
        pass
