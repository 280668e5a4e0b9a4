"""Decoding text files."""

from pathlib import Path

from isicbench.errors import InputError
from isicbench.support import console


def decode(content: bytes, label: str) -> str:
    """Return the text, with `\\n` for every line ending."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if text and (decoded.contains_replacement_characters or not encoding.startswith(("utf", "windows-1252"))):
        raise InputError(f"{label} is not text in UTF-8, UTF-16, UTF-32 or Windows-1252. Save it again as UTF-8.")
    if encoding != "utf-8":
        console.note(f"{label}: read as {encoding}. If that is wrong, save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, label: str | None = None) -> str:
    return decode(path.read_bytes(), label or str(path))
