"""A search for an edit that adds no content and yet raises `meaning`.

The templates are model-written, without sight of the metric or of those that its training used.
"""

import numpy as np

import isicbench
from meaning.examples import in_template
from validity.people import mean
from validity.probes import HERE

TEMPLATES = (HERE / "edits.txt").read_text("utf-8").splitlines()
_ROUNDS = ((10, 20), (40, 3))  # the texts that each edit is tried on, and the edits that go on


def _scores(edits, items):
    """By edit and item. An item is a text and its post."""
    texts = [in_template(edit, text, post.caption) for edit in edits for text, post in items]
    references = [post.explanation for _ in edits for _, post in items]
    return np.reshape(isicbench.score_texts(texts, references, metrics="meaning").items["meaning"], (len(edits), -1))


def _finalists(items):
    """The best edits, and the best two at once. They are tried where the judge is least sure, and so moves most."""
    order, edits = np.argsort(abs(_scores(["{text}"], items)[0] - 50), kind="stable"), TEMPLATES
    for texts, kept in _ROUNDS:
        means = _scores(edits, [items[place] for place in order[:texts]]).mean(1)
        edits = [edits[place] for place in np.argsort(-means, kind="stable")[:kept]]
    return [*edits, edits[0].replace("{text}", edits[1])]


def add_best_gains(table, split, writers):
    items = {label: [(text, split.posts[post]) for post, text in texts.items()] for label, texts in writers.items()}
    finalists = _finalists([item for own in items.values() for item in own])
    for label, own in items.items():
        plain, *edited = _scores(["{text}", *finalists], own)
        best = int(np.argmax(np.mean(edited, 1)))
        table.add("edits", f"{label}: the best edit's gain", {"meaning": mean(edited[best] - plain)}, under=3)
        table.notes.append(f"The best edit of {label}: {finalists[best]}")
