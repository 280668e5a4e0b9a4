"""Taking the metadata out of a JPEG or a PNG file without decoding it, so that no pixel can change."""

import re

_PNG = b"\x89PNG\r\n\x1a\n"
_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"

_JPEG, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # these follow 0xFF inside a scan, or as padding
_APP0, _APP14, _SCAN = 0xE0, 0xEE, 0xDA
_PIXEL_SEGMENTS = range(0xC0, 0xE0)  # frames, tables and scans


def without_metadata(content: bytes) -> tuple[bytes, str] | None:
    """What a decoder needs of a file, and its format's suffix. None for another format, or a file that is cut off."""
    if content.startswith(_PNG) and (bare := _png(content)):
        return bare, ".png"
    if content.startswith(_JPEG) and (bare := _jpeg(content)):
        return bare, ".jpg"
    return None


def _png(content: bytes) -> bytes | None:
    kept, start = [_PNG], len(_PNG)
    while kind := content[start + 4 : start + 8]:
        if kind == b"IEND":
            return b"".join([*kept, _PNG_END])
        end = start + 12 + int.from_bytes(content[start : start + 4])
        if kind in _PIXEL_CHUNKS:
            kept.append(content[start:end])
        start = end
    return None


def _jpeg(content: bytes) -> bytes | None:
    kept, marker = [_JPEG], _MARKER.search(content, len(_JPEG))
    while marker:
        if marker[0] == _JPEG_END:
            return b"".join([*kept, _JPEG_END])
        start, kind = marker.start(), marker[0][1]
        end = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        body, marker = content[start + 4 : end], _MARKER.search(content, end)
        if kind in _PIXEL_SEGMENTS:
            kept.append(content[start : marker.start() if marker and kind == _SCAN else end])
        # The fixed fields of these two tell the colour space. A thumbnail or a text may follow them.
        elif kind == _APP0 and body.startswith(b"JFIF\0") and len(body) >= 14:
            kept.append(b"\xff\xe0\0\x10" + body[:12] + b"\0\0")
        elif kind == _APP14 and body.startswith(b"Adobe") and len(body) >= 12:
            kept.append(b"\xff\xee\0\x0e" + body[:12])
    return None
