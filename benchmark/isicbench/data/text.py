"""Turning the bytes of a text file into text, however it was saved."""

import codecs
import re
from pathlib import Path

from isicbench.errors import InputError

# UTF-32's marks come first, because one of them starts like UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}")


def decode(content: bytes, label: str) -> str:
    """The text, with `\\n` for every line ending. Without a mark it is UTF-8, or else Windows-1252."""
    encoding = _encoding(content)
    try:
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError as error:
            # Real UTF-8 with one bad byte would be garbled throughout if read as Windows-1252.
            if encoding != "utf-8" or _UTF8_SEQUENCE.search(content) or error.start >= len(content) - 1:
                raise
            encoding = "cp1252"
            text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        cause = "is cut off inside a character" if error.end >= len(content) else f"is not valid {encoding}"
        raise InputError(f"{label}:{line}: the text {cause}. Save the whole file again as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _encoding(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    zeros = "".join("x" if byte else "0" for byte in content[:4])
    return {"x0x0": "utf-16-le", "0x0x": "utf-16-be"}.get(zeros, "utf-8")


def read_text(path: Path, label: str | None = None) -> str:
    return decode(path.read_bytes(), label or str(path))
