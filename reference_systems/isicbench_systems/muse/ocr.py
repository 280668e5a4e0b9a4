"""The text in an image, read by RapidOCR and cached by the image's content."""

import os
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import numpy as np

from isicbench.data.pictures import Picture
from isicbench.support import console
from isicbench.support.cache import Array, ArrayCache

_LONGEST_SIDE = 448
_MOST_ENGINES = 8
_OPTIONS = {
    "Global.log_level": "error",
    "Global.use_cls": False,  # or each line is tried upside down too
    "Det.limit_side_len": 32,  # or every image is enlarged to 736 pixels
    "Rec.rec_batch_num": 1,  # these two keep a short line from being padded
    "Rec.rec_img_shape": [3, 48, 48],
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,  # the models are small, so an engine per core is faster
}


def ocr_signature() -> str:
    return f"rapidocr-{version('rapidocr')},{_LONGEST_SIDE}"


def read_texts(pictures: Sequence[Picture]) -> list[str]:
    """Each image's lines of text, joined by spaces; empty where it has none."""
    by_digest = {picture.digest: picture for picture in pictures}

    def compute(digests: list[str]) -> Iterator[dict[str, Array]]:
        from rapidocr import RapidOCR

        console.note(f"Reading the text in {console.counted(len(digests), 'image')}, once; it is cached.")
        own = threading.local()

        def read(digest: str) -> dict[str, Array]:
            if not hasattr(own, "engine"):
                own.engine = RapidOCR(params=dict(_OPTIONS))
            image = by_digest[digest].open()
            image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            return {digest: np.array(" ".join(getattr(own.engine(image), "txts", None) or ()))}

        threads = ThreadPoolExecutor(min(_MOST_ENGINES, os.cpu_count() or 1))
        try:
            with console.progress("Reading text", len(digests)) as advance:
                for text in threads.map(read, digests):
                    yield text
                    advance(1)
        finally:
            threads.shutdown(cancel_futures=True)

    texts = ArrayCache("ocr", ocr_signature()).get_or_compute([picture.digest for picture in pictures], compute)
    return [str(text) for text in texts]
