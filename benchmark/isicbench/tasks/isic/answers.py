"""Normalising VQA's answers, and finding them in a caption."""

import re
from collections.abc import Iterable
from functools import lru_cache

SIGNATURE = "answers-1"

_WORD = re.compile(r"\d+(?:[.:]\d+)*[^\W_]*|[^\W_]+")
_ARTICLES = ("a", "an", "the")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_TEENS = "thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty"
_SAME = {word: str(number) for number, word in enumerate(f"{_NUMBERS} {_TEENS}".split())} | {
    "none": "0",
    "grey": "gray",
    "men": "man",
    "women": "woman",
    "children": "child",
    "people": "person",
    "feet": "foot",
    "teeth": "tooth",
    "mice": "mouse",
    "geese": "goose",
    "knives": "knife",
    "leaves": "leaf",
    "shelves": "shelf",
    "buses": "bus",
    "skis": "ski",
    "taxis": "taxi",
    "tomatoes": "tomato",
    "potatoes": "potato",
    **{f"{word}s": word for word in ("cookie", "movie", "brownie", "smoothie", "selfie", "hoodie", "veggie")},
}
_PLURALS = [
    (re.compile(ending), singular)
    for ending, singular in ((r"(?<=..)ies$", "y"), (r"(ss|x|ch|sh)es$", r"\1"), (r"(?<=..[^sui])s$", ""))
]


@lru_cache(1 << 16)
def _singular(word: str) -> str:
    if word in _SAME:
        return _SAME[word]
    return next((ending.sub(singular, word) for ending, singular in _PLURALS if ending.search(word)), word)


@lru_cache(1 << 16)
def normalise(text: str) -> str:
    """Lower case, singular, with digits for number words, and without articles or punctuation."""
    words = _WORD.findall(re.sub(r"['’]s\b", "", text.lower()))
    return " ".join(_singular(word) for word in [word for word in words if word not in _ARTICLES] or words)


def stated(caption: str, answers: Iterable[str]) -> frozenset[str]:
    """The normalised `answers` that a caption holds. "Hot dog" does not also state "dog"."""
    rest, found = f" {normalise(caption)} ", set()
    for answer in sorted(answers, key=lambda answer: (-len(answer), answer)):
        if f" {answer} " in rest:
            found.add(answer)
            rest = rest.replace(f" {answer} ", " | ")
    return frozenset(found)
