"""The text in an image, read by RapidOCR and cached by the image's content."""

import importlib.util
from collections.abc import Iterator, Sequence
from importlib.metadata import version

import numpy as np

from isicbench import MissingResource, console
from isicbench.cache import Array, ArrayCache
from isicbench.data.pictures import Picture

_LONGEST_SIDE = 448


def ocr_signature() -> str:
    if not all(map(importlib.util.find_spec, ("rapidocr", "onnxruntime"))):
        raise MissingResource('This system reads the text in images. In a clone, run `pip install ".[ocr]"`.')
    return f"rapidocr-{version('rapidocr')},{_LONGEST_SIDE}"


def read_texts(pictures: Sequence[Picture]) -> list[str]:
    """Each image's lines of text, joined by spaces; empty where it has none."""
    by_digest = {picture.digest: picture for picture in pictures}

    def compute(digests: list[str]) -> Iterator[dict[str, Array]]:
        from rapidocr import RapidOCR

        console.note(f"Reading the text in {len(digests):,} images, once; it is cached.")
        # By default the engine enlarges every image to 736 pixels, and tries each line upside down too.
        options = {"Det.limit_side_len": 32, "Global.use_cls": False, "Global.log_level": "error"}
        engine = RapidOCR(params=options)
        with console.progress("Reading text", len(digests)) as advance:
            for digest in digests:
                image = by_digest[digest].open()
                image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
                lines = getattr(engine(image), "txts", None) or ()
                yield {digest: np.array(" ".join(lines))}
                advance(1)

    texts = ArrayCache("ocr", ocr_signature()).get_or_compute([picture.digest for picture in pictures], compute)
    return [str(text) for text in texts]
