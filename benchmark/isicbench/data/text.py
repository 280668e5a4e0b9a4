"""Decoding text files."""

import math
from pathlib import Path

from isicbench import console
from isicbench.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def decode(content: bytes, label: str) -> str:
    """The text, with `\\n` for every line ending."""
    from charset_normalizer import from_bytes

    # The library's own ranking reads about one UTF-8 file of tweets in 300 as Windows-1252, so it only breaks ties.
    match = max(
        from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False),
        key=lambda match: (match.bom, match.encoding == "utf_8" and b"\0" not in content),
        default=None,
    )
    if match is None:
        raise InputError(f"{label} is not text in UTF-8, UTF-16, UTF-32 or Windows-1252. Save it again as UTF-8.")
    if match.encoding != "utf_8":
        console.note(f"{label}: read as {match.encoding.replace('_', '-')}. If that is wrong, save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, label: str | None = None) -> str:
    return decode(path.read_bytes(), label or str(path))
