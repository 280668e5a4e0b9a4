"""Normalising answers and values, and finding them in a caption."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import regex

SIGNATURE = "answers-2"

T = TypeVar("T")

_WORD = regex.compile(
    r"""(?:(?<![\w)])[-+])? \d+ (?:[.:/]\d+)* [\p{L}\p{M}\p{N}]*   # -5, 3.5, 2nd
      | [\p{L}\p{N}] [\p{L}\p{M}\p{N}]* (?:(?:[+#]+|-)(?![\w-]))?  # red, B+, C#
      | [\p{So}\p{Sc}<>=≤≥+%]+ | (?<!\S)-(?![^\s.,])               # ★★, <, a lone dash""",
    regex.VERBOSE,
)
# Possessives, other apostrophes, separators of thousands, and articles. The "A" of "group A" is no article.
_IGNORED = regex.compile(
    r"(?<=\w)['’](?:s\b|(?=\w))|(?<=\d),(?=\d{3}\b)|(?<![\w'’])(?:a|an|the) +(?!and\b|or\b)(?=[^\s.,;])"
)
# These scripts put no spaces between words, so they are matched letter by letter.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}"
_PIECE = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[^{_UNSPACED}]+")
# They mean something else than their singular.
_OWN_MEANING = (
    "glasses shorts pants arms goods greens woods news blinds trunks shades boxers braces tights overalls customs "
    "slacks flats spectacles specs"
)
_NOT_PLURALS = frozenset(_OWN_MEANING.split())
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
    (re.compile(ending), stem)
    for ending, stem in ((r"(?<=..)ies$", "y"), (r"(ss|x|ch|sh)es$", r"\1"), (r"(?<=..[^sui])s$", ""))
]


@lru_cache(1 << 16)
def singular(word: str) -> str:
    if word in _SAME:
        return _SAME[word]
    return next((ending.sub(stem, word) for ending, stem in _PLURALS if ending.search(word)), word)


def spelling(text: str) -> str:
    """What all spellings of one text share. They differ in case, spacing or Unicode's composition only."""
    return " ".join(unicodedata.normalize("NFC", text).lower().replace("−", "-").split())


@lru_cache(1 << 16)
def normalise(text: str) -> str:
    """Lower case, singular, with digits for number words, and without articles or punctuation."""
    return " ".join(_usual_form(word) for word in _WORD.findall(_IGNORED.sub("", spelling(text))))


class Token(NamedTuple):
    text: str
    gap: str  # the spaces and punctuation before it


def words_of(caption: str) -> list[Token]:
    text, words, end = _IGNORED.sub("", "\n".join(map(spelling, caption.splitlines()))), [], 0
    for match in _WORD.finditer(text):
        first, *rest = _PIECE.findall(match[0])
        words += [Token(first, text[end : match.start()]), *(Token(piece, "") for piece in rest)]
        end = match.end()
    return words


class Phrases(Generic[T]):
    """Finds phrases by whole words, the longest first, in a time that does not grow with their number."""

    def __init__(self, meanings: Iterable[tuple[str, T]]) -> None:
        self._exact: dict[tuple[str, ...], list[T]] = defaultdict(list)
        self._loose: dict[tuple[str, ...], list[T]] = defaultdict(list)
        lengths = defaultdict(set)
        for phrase, meaning in meanings:
            if words := tuple(word.text for word in words_of(phrase)):
                self._exact[words].append(meaning)
                self._loose[tuple(map(_usual_form, words))].append(meaning)
                lengths[_loosest_form(words[0])].add(len(words))
        self._lengths = {first: sorted(own, reverse=True) for first, own in lengths.items()}

    def find(self, words: Sequence[Token]) -> Iterator[tuple[int, int, list[T]]]:
        """Each phrase's start, end and meanings."""
        start = 0
        while start < len(words):
            step = 1
            for length in self._lengths.get(_loosest_form(words[start].text), ()):
                part = tuple(word.text for word in words[start : start + length])
                loose = (self._loose.get(tuple(map(form, part))) for form in (_usual_form, _loosest_form))
                if meanings := self._exact.get(part) or next(filter(None, loose), None):
                    yield start, start + len(part), meanings
                    step = len(part)
                    break
            start += step

    def meanings(self, caption: str) -> frozenset[T]:
        return frozenset(meaning for _, _, meanings in self.find(words_of(caption)) for meaning in meanings)


def _usual_form(word: str) -> str:
    return word if word in _NOT_PLURALS else singular(word)


def _loosest_form(word: str) -> str:
    """A caption's "glasses" may be two of "glass", and its dash may be punctuation."""
    return singular(word.removesuffix("-"))
