"""From a path to rows: size limits, compression, encodings, and telling the formats apart."""

import gzip
import io
import re
import zlib
from itertools import islice
from pathlib import Path

from isicbench.submissions.csv_formats import read_table
from isicbench.submissions.json_formats import read_json
from isicbench.submissions.records import ParsedFile, named_ids
from isicbench.support.formats import decode

MAX_BYTES = 256 << 20
_TOO_LARGE = f"over {MAX_BYTES >> 20} MB, which no task's predictions need. Is it the right file?"
_JSON_START = re.compile(r"\s*(\{|\[\s*([\[{\]\"]|\Z))|[^\n]*\n\{\"")
_CODE_FENCE = re.compile(r"(\s*)```\w*")
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook. Unpack it, or save it as CSV.",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save it as CSV.",
    b"PAR1": "a Parquet file. Save it as JSON Lines or CSV.",
    b"\x80": "a pickle, which is never opened. Save it as JSON Lines or CSV.",
}


def read_file(path: Path) -> ParsedFile:
    parsed = ParsedFile(str(path))
    content = _content(path, parsed)
    for signature, cause in _NOT_TEXT.items():
        if content.startswith(signature):
            raise parsed.refusal(None, f"this is {cause}")
    text = decode(content, parsed.label)
    del content
    if (fence := _CODE_FENCE.match(text)) and text.rstrip().endswith("\n```"):  # pasted from a chat or a README
        text = fence[1] + text[fence.end() :].rstrip().removesuffix("```")
    if not text or text.isspace():
        raise parsed.refusal(None, "the file is empty.")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise parsed.refusal(line, "a NUL byte, so the file is damaged, or is UTF-16 without a BOM. Write it as UTF-8.")
    (read_json if _JSON_START.match(text) else read_table)(text, parsed)
    # A header may leave out the key `isicbench`, but other tools put `task` into every record.
    bare = [row for row in parsed.rows if "task" in row.fields and not named_ids(row.fields)]
    for row in bare[:2] if len(bare) < max(2, len(parsed.rows)) else ():
        parsed.rows.remove(row)
        parsed.add_header(*row)
    return parsed


def name_of(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _content(path: Path, parsed: ParsedFile) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise parsed.refusal(None, _TOO_LARGE)
        with path.open("rb") as file:
            chunks = islice(iter(lambda: file.read(1 << 20), b""), (MAX_BYTES >> 20) + 1)  # a pipe has no size
            content = b"".join(chunks)
    except FileNotFoundError as error:
        raise parsed.refusal(None, "no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise parsed.refusal(None, "this is a folder. Name the predictions file in it.") from error
    except OSError as error:
        raise parsed.refusal(None, f"cannot be read: {error.strerror}.") from error
    if len(content) > MAX_BYTES:
        raise parsed.refusal(None, _TOO_LARGE)
    return _decompress(content, parsed) if content.startswith(b"\x1f\x8b") else content


def _decompress(content: bytes, parsed: ParsedFile) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:
            # Measure first, so that a small file that unpacks to a huge one costs no memory.
            while file.read(1 << 20):
                if file.tell() > MAX_BYTES:
                    raise parsed.refusal(None, f"unpacked, it is {_TOO_LARGE}")
            file.seek(0)
            return file.read()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise parsed.refusal(None, "the gzip data is cut off or damaged. Write or copy it again.") from error
