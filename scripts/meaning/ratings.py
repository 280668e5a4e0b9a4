"""The rated texts that the judge learns from."""

import gzip
import json
from pathlib import Path
from typing import NamedTuple

from isicbench import load_task
from isicbench.tasks.muse.split import Post
from meaning.quotations import filled

PATH = Path(__file__).with_name("ratings.jsonl.gz")


class RatedText(NamedTuple):
    text: str
    rating: int
    writer: str  # `model`, `model_no_image`, or the name of a system or a control
    prompt: str = ""
    flaw: str = ""  # of a twin, which was written to be wrong in the style of that prompt's answer


def rated_posts(*stages: int) -> dict[Post, list[RatedText]]:
    """Those that these stages of training bring in."""
    posts = load_task("muse").split("train").posts
    records = map(json.loads, gzip.decompress(PATH.read_bytes()).splitlines())
    return {
        posts[record["id"]]: [
            RatedText(**one | {"text": filled(one["text"], posts[record["id"]], posts)}) for one in record["texts"]
        ]
        for record in records
        if record.get("stage") in stages
    }
