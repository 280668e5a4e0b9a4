"""Unpacking zip and tar archives: regular files only, and only inside the target folder."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from isicbench import console
from isicbench.errors import InputError

_SUFFIXES = (".zip", ".whl", ".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def opens(path: Path) -> bool:
    return zipfile.is_zipfile(path) or tarfile.is_tarfile(path)


def unpack(archive: Path, folder: Path) -> None:
    try:
        with console.progress(f"Unpacking {archive.name}", None) as advance:
            for name, content in _members(archive):
                member = PurePosixPath(name.replace("\\", "/"))
                if member.is_absolute() or ".." in member.parts or PureWindowsPath(name).drive:
                    raise InputError(f"{archive} holds {name!r}, which points outside its folder. Get a clean copy.")
                target = folder / member
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                advance(1)
    except _DAMAGE as error:
        cause = str(error).partition(":\n")[0]
        raise InputError(f"{archive} is cut short or is no archive ({cause}). Get a fresh copy.") from error


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    with archive.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    with zipped.open(info) as content:
                        yield info.filename, content
        return
    with tarfile.open(archive) as tarred:
        for member in tarred:
            if member.isfile() and (stream := tarred.extractfile(member)):
                yield member.name, stream
