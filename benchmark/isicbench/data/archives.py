"""Unpacking zip and tar archives: regular files only, and only inside the target folder."""

import gzip
import lzma
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path, PureWindowsPath

from isicbench.errors import InputError
from isicbench.support import console

_SUFFIXES = (".zip", ".whl", ".tgz", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz")
_DEEPEST_NESTING = 8  # an archive can be made to hold itself
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError, EOFError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def opens(path: Path) -> bool:
    """Whether it is an archive, and for a zip whether every member has its CRC."""
    if not zipfile.is_zipfile(path):
        return tarfile.is_tarfile(path)
    try:
        with zipfile.ZipFile(path) as zipped:
            return zipped.testzip() is None
    except _DAMAGE:
        return False


def lists(path: Path, name: str) -> bool:
    """Whether it is a zip that has a file of that name."""
    try:
        with zipfile.ZipFile(path) as zipped:
            return any(PureWindowsPath(member).name == name for member in zipped.namelist())
    except (*_DAMAGE, OSError):
        return False


def unpack(archive: Path, folder: Path, label: str | None = None) -> None:
    label = label or str(archive)
    try:
        with console.progress(f"Unpacking {archive.name}", None) as advance:

            def checked(member: tarfile.TarInfo, _: str = "") -> tarfile.TarInfo | None:
                advance(1)
                member = member.replace(name=member.name.replace("\\", "/"), deep=False)  # as Windows may write it
                return tarfile.data_filter(member, str(folder)) if member.isfile() else None

            if zipfile.is_zipfile(archive):
                with zipfile.ZipFile(archive) as zipped:
                    for info in zipped.infolist():
                        if member := checked(tarfile.TarInfo(info.filename)):
                            info.filename = member.name
                            zipped.extract(info, folder)
            else:
                with tarfile.open(archive) as tarred:
                    tarred.extractall(folder, filter=checked)
    except tarfile.FilterError as error:
        name = error.tarinfo.name
        raise InputError(f"{label} holds {name!r}, which points outside its folder. Get a clean copy.") from error
    except _DAMAGE as error:
        cause = str(error).partition(":\n")[0]
        raise InputError(f"{label} is cut short or is no archive ({cause}). Get a fresh copy.") from error


def unpack_nested(folder: Path, label: str, depth: int = 1) -> None:
    """Unpack every archive below `folder` beside itself, and those that it holds in turn."""
    # macOS adds a file `._name` of metadata for each member, which is no archive whatever its name.
    nested = [path for path in folder.rglob("*") if is_archive(path) and path.is_file() and path.name[0] != "."]
    for archive in sorted(nested):
        inner_label = f"{label}: {archive.relative_to(folder).as_posix()}"
        if depth > _DEEPEST_NESTING:
            raise InputError(f"{inner_label} is nested too deeply. Unpack it yourself, and use --from.")
        # Named as the archive is, since a species' own archive may hold its images without their folder.
        target = archive.with_name(f"{archive.name}.unpacked") / _stem(archive)
        if target.exists():
            continue
        try:
            unpack(archive, target, inner_label)
        except InputError as error:  # it may be of no use to us; if it is needed, its files are reported as missing
            console.warn(str(error))
            shutil.rmtree(target, ignore_errors=True)
        else:
            unpack_nested(target, inner_label, depth + 1)


def _stem(archive: Path) -> str:
    return archive.name[: -max(len(suffix) for suffix in _SUFFIXES if archive.name.lower().endswith(suffix))]
