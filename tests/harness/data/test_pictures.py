"""Images with metadata, with more than 8 bits, or with too many pixels."""

import io
import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from helpers import ROOT, cli
from isicbench import InputError, load_task
from isicbench.data.pictures import Picture
from isicbench.tasks.sealing import seal_items

CASES = ROOT / "tests" / "cases"
SECRET = b"SECRETLABEL"
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8))


def saved(image, kind, **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", len(body) + 2) + body


def exif(orientation):
    tags = Image.Exif()
    tags.update({0x0112: orientation, 0x010E: SECRET.decode()})
    return tags.tobytes()


def png_text():
    (info := PngImagePlugin.PngInfo()).add_itxt("gamma_label", SECRET.decode())
    return info


JPEG, PROGRESSIVE, PNG = saved(NOISE, "JPEG"), saved(NOISE, "JPEG", progressive=True), saved(NOISE, "PNG")
LAST_SCAN = PROGRESSIVE.rindex(b"\xff\xda")
WITH_METADATA = {
    "comment": saved(NOISE, "JPEG", comment=SECRET, restart_marker_blocks=1),
    "colour profile": saved(NOISE, "JPEG", icc_profile=SECRET),
    "unknown segment": JPEG[:20] + segment(0xE9, SECRET + b"\xff\xd9") + JPEG[20:],
    "thumbnail": JPEG[:2] + segment(0xE0, JPEG[6:18] + b"\2\2" + SECRET + b"!") + JPEG[20:],
    "between segments": JPEG[:20] + SECRET + JPEG[20:],
    "between scans": PROGRESSIVE[:LAST_SCAN] + segment(0xFE, SECRET) + PROGRESSIVE[LAST_SCAN:],
    "second picture": saved(NOISE, "MPO", save_all=True, append_images=[NOISE]) + SECRET,
    "cmyk": saved(NOISE.convert("CMYK"), "JPEG", comment=SECRET),
    "rgb": saved(NOISE, "JPEG", keep_rgb=True, comment=SECRET),
    "upright": saved(NOISE, "JPEG", exif=exif(1)),
    "turned": saved(NOISE, "JPEG", exif=exif(6), icc_profile=SECRET),
    "png text": saved(NOISE.convert("P"), "PNG", pnginfo=png_text(), transparency=0),
    "png private chunk": PNG[:33] + chunk(b"prVt", SECRET) + PNG[33:],
    "png trailer": PNG + SECRET,
    "png turned after the pixels": PNG[:-12] + chunk(b"eXIf", exif(6)[6:]) + PNG[-12:],
    "webp": saved(NOISE, "WEBP", xmp=SECRET),
    "tiff": saved(NOISE, "TIFF", description=SECRET.decode()),
}


@pytest.mark.parametrize("name", WITH_METADATA)
def test_a_bare_picture_has_the_pixels_alone(name):
    Path("image").write_bytes(WITH_METADATA[name])
    original = Picture(Path("image"))
    assert SECRET in original.path.read_bytes()
    for bare in (original.bare_copy(Path("copy")), original.bare_link(Path("link")), original.bare_link(Path("link"))):
        assert SECRET not in bare.path.read_bytes()
        assert np.array_equal(bare.open(), original.open())
    assert original.path.read_bytes() == WITH_METADATA[name]


@pytest.mark.parametrize(("clean", "suffix"), [(JPEG, ".jpg"), (PROGRESSIVE, ".jpg"), (PNG, ".png")], ids=range(3))
def test_sealing_encodes_no_upright_jpeg_or_png_again(clean, suffix):
    Path("clean").write_bytes(clean)
    Path("trailed").write_bytes(clean + SECRET)
    assert Picture(Path("clean")).bare_link(Path("a")).path.samefile("clean")
    bare = Picture(Path("trailed")).bare_link(Path("b")).path
    assert (bare.read_bytes(), bare.suffix) == (clean, suffix)


def test_neither_an_export_nor_a_system_gets_an_own_tasks_metadata():
    split = load_task(CASES / "tasks/metadata").split()
    cli("data", "export", CASES / "tasks/metadata", "--sealed", "--uses", "image", "--out", "in.jsonl")
    exported = [Picture(Path(json.loads(line)["image"])) for line in Path("in.jsonl").read_text().splitlines()]
    handed = [item.image for item in seal_items(split, split.items(["image"])).values()]
    for pictures in (exported, handed):
        assert not [one for one in pictures if SECRET in one.path.read_bytes()]
        assert {one.open().tobytes() for one in pictures} == {one.open().tobytes() for one in split.pictures()}


def test_a_cut_picture_is_refused_under_its_own_name():
    Path("cut.jpg").write_bytes(JPEG[:-200])
    with pytest.raises(InputError, match=r"cut\.jpg is corrupt"):
        Picture(Path("cut.jpg")).bare_link(Path("link"))


def png_of(width, height, depth, colour, rows=b""):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0))
    return PNG[:8] + header + chunk(b"IDAT", zlib.compress(rows)) + PNG[-12:]


def grey(levels, dtype):
    return saved(Image.fromarray(np.array([levels], dtype)), "TIFF")


def tiff_of_12_bits():
    tags = {256: 2, 257: 1, 258: 12, 259: 1, 262: 1, 273: 8, 278: 1, 279: 3}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0\x0c\0\0\0" + b"\x00\x0f\xff\0" + struct.pack("<H", len(tags)) + entries + bytes(4)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (grey([0, 0.2, 1], np.float32), [0, 51, 255]),
        (grey([0, 51, 255], np.float32), [0, 51, 255]),
        (grey([0, 51 * 257, 65535], np.uint16), [0, 51, 255]),
        (grey([0, 0], np.uint16), [0, 0]),
        (tiff_of_12_bits(), [0, 255]),
        (png_of(1, 1, 16, 2, b"\0" + b"\x80\0" * 3), [128]),
    ],
    ids=range(6),
)
def test_levels_with_one_reading_are_scaled(content, expected):
    Path("image").write_bytes(content)
    assert np.asarray(Picture(Path("image")).open())[0, :, 0].tolist() == expected


def test_a_tiff_of_floats_is_not_black():
    path = CASES / "outputs/float.tif"
    with Image.open(path) as stored:
        assert np.array_equal(np.asarray(Picture(path).open())[..., 0], (np.asarray(stored) * 255).round())


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((CASES / "outputs/12bit.png").read_bytes(), "uses only 6.0% of its range"),
        (png_of(1, 1, 16, 2, b"\0" + b"\x0f\xff" * 3), "uses only 5.9% of its range"),
        (grey([0, 255], np.int32), "uses only 0.4% of its range"),
        (grey([0, 3.5], np.float32), "uses only 1.4% of its range"),
        (grey([-1, 1], np.float32), "has levels from -1 to 1"),
        (grey([0, 4000], np.float32), "has levels from 0 to 4000"),
        (grey([0, np.nan], np.float32), "has levels from nan"),
        (grey([-1000, 30000], np.int32), "has levels from -1000"),
        (png_of(20_000, 10_000, 8, 0), "is too large to open: it has over 179 megapixels"),
    ],
    ids=range(9),
)
def test_another_image_is_refused_by_its_cause(content, cause):
    Path("mine").write_bytes(content)
    for use in (Picture.open, lambda picture: picture.bare_link(Path("link"))):
        with pytest.raises(InputError, match=f"mine {cause}"):
            use(Picture(Path("mine")))
