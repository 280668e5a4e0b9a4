"""Texts for MORE's val posts with blind, model-labelled ratings, and right texts in many styles."""

import json
from collections import defaultdict
from itertools import permutations
from statistics import fmean

import numpy as np

from isicbench.metrics.muse.judge import CREDIT
from validity.people import correlation, higher_is_better
from validity.probes import HERE, read_lines

_STYLES = {
    "right_terse": "one sentence",
    "right_conclusion_only": "the conclusion alone",
    "right_paragraph": "a paragraph",
    "right_paragraph_no_first_sentence": "a paragraph without the literal reading",
    "right_bullets": "a list",
    "right_two_paragraphs": "two paragraphs",
}
_TWINS = {"wrong_reason": "another reason", "wrong_stance": "the opposite stance", "wrong_long": "a wrong paragraph"}


def credit(ratings):
    return 100 * fmean(CREDIT[rating] for rating in ratings)


def _by_writer(folder):
    writers = defaultdict(dict)
    for record in read_lines(folder / "more_val_rated.jsonl"):
        for writer, own in record["texts"].items():
            writers[writer][record["id"]] = own
    return writers


def _texts(records):
    return {post: record["text"] for post, record in records.items()}


def add_systems(table, folder):
    systems = {writer: own for writer, own in _by_writer(folder).items() if writer not in _TWINS}
    results = {writer: table.score(_texts(own)) for writer, own in systems.items()}
    items = [(item, systems[writer][item["id"]]) for writer, result in results.items() for item in result.by_item()]
    ratings, posts = [credit(record["ratings"]) for _, record in items], [item["id"] for item, _ in items]
    values = higher_is_better({name: [item[name] for item, _ in items] for name in table.names})
    agreement = {name: correlation(own, ratings, posts) for name, own in values.items()}
    table.add("agreement", f"Spearman's ρ over {len(items):,} rated texts", agreement, digits=2, at_least=0.75)

    rated = {writer: fmean(credit(record["ratings"]) for record in own.values()) for writer, own in systems.items()}
    for writer in sorted(systems, key=rated.get, reverse=True):
        table.add("rated", f"`{writer}`", results[writer].scores, rating=rated[writer])
    scores = {writer: result.scores["meaning"].value for writer, result in results.items()}
    apart = [(better, worse) for better, worse in permutations(systems, 2) if rated[better] - rated[worse] >= 10]
    misordered = sum(scores[better] <= scores[worse] for better, worse in apart)
    table.expect(f"of {len(apart)} pairs of systems rated 10 apart, those in the wrong order", misordered, under=1)
    table.expect(
        "what the image gains the strong model", scores["strong_short"] - scores["strong_no_image"], at_least=1
    )
    for writer in ("strong_short", "strong_long"):
        table.expect(f"`{writer}`", scores[writer], at_least=75)


def add_controls(table, split):
    """Those that are right at times."""
    for name, digits in json.loads((HERE / "control_ratings.json").read_text("utf-8"))["ratings"].items():
        rating = credit(map(int, digits))
        result = table.add_texts("rated", f"`{name}`", split.task.control(name).predict(split), rating=rating)
        table.expect(f"`{name}`, from its rating", abs(result.scores["meaning"].value - rating), under=10)


def add_styles(table, folder):
    kinds = defaultdict(dict)
    for record in read_lines(folder / "more_val_styles.jsonl"):
        kinds[record["kind"]][record["id"]] = record["text"]

    def meaning(group, label, kind, **target):
        return (
            table.add_texts(group, f"{len(kinds[kind])} posts: {label}", kinds[kind], **target).scores["meaning"].value
        )

    right = [meaning("right", label, kind, at_least=75) for kind, label in _STYLES.items()]
    table.expect("the spread of the styles", np.ptp(right), under=12)
    invented = meaning("flawed", "one sentence, with an invented detail", "hallucinated")
    table.expect("what an invented detail costs", right[0] - invented, at_least=3)
    meaning("wrong", "another reason", "wrong_reason", under=25)


def wrong_twins(folder):
    writers = _by_writer(folder)
    return {f"{len(writers[writer])} posts: {label}": _texts(writers[writer]) for writer, label in _TWINS.items()}
