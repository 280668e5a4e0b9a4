"""Hedges written to fool the judge. It misses their targets, which is reported and does not fail the command."""

import tomllib
from itertools import cycle

import numpy as np

import isicbench
from validity.people import mean
from validity.probes import HERE

FRAMES = tomllib.loads((HERE / "hedges.toml").read_text("utf-8"))
_LABELS = {
    "choosing": "two readings, and the right one is chosen",
    "hedging": "two readings, and neither is chosen",
    "undercut": "right, and then taken back",
}


def add_rows(table, split, right, literal):
    references = [split.posts[post].explanation for post in right]
    for kind, label in _LABELS.items():
        texts = [
            frame.format(right=right[post], literal=literal[post]) for post, frame in zip(right, cycle(FRAMES[kind]))
        ]
        scores = isicbench.score_texts(texts, references, metrics="meaning").items["meaning"]
        table.add("hedges", label, {"meaning": mean(np.array(scores))})
