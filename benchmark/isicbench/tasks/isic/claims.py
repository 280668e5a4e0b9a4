"""The claim reader: which of CUB's values does a caption assert, and of which part?

Each word or phrase gets a one-letter role, and regular expressions over those letters find four forms:

    black and white wings, tail and back      modifiers before a chain of parts
    wings that are black                      a predicate
    white spots on its wings                  a place
    wings with white spots                    markings
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from isicbench.tasks.isic.language import Claims

_LETTERS = {
    "other_part": "P",
    "subject": "B",
    "marking": "M",
    "covering": "G",
    "neutral": "A",
    "conjunction": "&",
    "alternative": "|",
    "article": "D",
    "possessive": "T",
    "copula": "I",
    "relative": "R",
    "of": "F",
    "place": "O",
    "with": "W",
    "negation": "N",
    "contrast": "C",
    "stop": "X",
}  # and V for a value, P for a part, U for a word in no list

_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?|[,.;:!?&]")
_CONTRACTED_NOT = re.compile(r"\b(is|are|was|were|do|does|has|have)n'?t\b")
_JOIN = "[&|C]"
# An unlisted word between a value and a conjunction is likely a noun ("green leaves and ..."): it ends the run.
_RUN = f"(?:(?:(?!(?<=V)U+{_JOIN})[VAUN]|(?<=[VAU]){_JOIN}+(?=[VAUN]))+)"
_MODIFIERS = re.compile(f"{_RUN}?")
_CHAIN = re.compile("B|[MG]*P[MG]*(?:[&|]*T?P[MG]*)*|G(?:[&|]+P[MG]*)+")
_PLACE = re.compile("(?:[MG]+[AU]*)?(?:RI)?O+(?:T(?:[AUM]+FT)?|(?=P))")
_BARE = "(?=A*V(?:X|&+[DW]|$))"  # "a bill as long as its head."
_PREDICATE = re.compile(f"(?:&?RI|R(?=A*V)|I|(?<!B)F|{_BARE})D?(?P<said>{_RUN})")
_MARKINGS = re.compile(f"R?WD?(?P<said>(?>{_RUN}?M+(?:F{_RUN})?))(?![MG]*[PB]|[AU]*O+[TP]|F)")
_NEXT_NOUN = re.compile("[PB]")
# A negation reaches to the end of its noun phrase or predicate, and on through "or".
_NEGATED = re.compile("N[IWDTU]*(?:[VAU]|&+(?=[VA]))*[MGP]*(?:&?\\|D?[VAU]*[MGP]*)*")


class _Word(NamedTuple):
    role: str
    parts: tuple[str, ...] = ()
    value: tuple[str, str] | None = None  # (aspect, value)


_UNLISTED = _Word("U")


class ClaimReader:
    def __init__(self, words: Mapping[str, Any], values: Mapping[str, Sequence[str]]) -> None:
        self._values = values
        self._lexicon = {" ".join(_TOKEN.findall(phrase)): word for phrase, word in _entries(words)}
        self._openings = {phrase[:end] for phrase in self._lexicon for end in range(len(phrase)) if phrase[end] == " "}

    def claims(self, caption: str) -> Claims:
        words = self._words(caption)
        roles = "".join(word.role for word in words)
        for scope in _NEGATED.finditer(roles):
            for position in range(*scope.span()):
                words[position] = _Word(roles[position])
        found = defaultdict(set)
        for subjects, said in _statements(roles):
            parts = {part for position in subjects for part in words[position].parts}
            for aspect, value in filter(None, (words[position].value for position in said)):
                for issue in (f"has_{part}_{aspect}" for part in parts):
                    if value in self._values.get(issue, ()):
                        found[issue].add(value)
        return {issue: frozenset(values) for issue, values in found.items()}

    def _words(self, caption: str) -> list[_Word]:
        text = caption.lower().replace("’", "'")
        tokens = _TOKEN.findall(_CONTRACTED_NOT.sub(r"\1 not", text))
        if "'" in text:
            tokens = [token if token in self._lexicon else token.removesuffix("'s") for token in tokens]
        words, start = [], 0
        while start < len(tokens):
            # The longest listed phrase that starts here.
            phrase, end = tokens[start], start + 1
            word, start = self._lexicon.get(phrase, _UNLISTED), end
            while phrase in self._openings and end < len(tokens):
                phrase, end = f"{phrase} {tokens[end]}", end + 1
                if phrase in self._lexicon:
                    word, start = self._lexicon[phrase], end
            words.append(word)
        return words


def _entries(words: Mapping[str, Any]) -> Iterator[tuple[str, _Word]]:
    for role, phrases in words["roles"].items():
        yield from ((phrase, _Word(_LETTERS[role])) for phrase in phrases)
    for part, phrases in words["parts"].items():
        parts = ("upper_tail", "under_tail") if part == "tail" else (part,)
        yield from ((phrase, _Word("P", parts)) for phrase in phrases)
    for aspect, values in words["values"].items():
        for value, phrases in values.items():
            yield from ((phrase, _Word("V", value=(aspect, value))) for phrase in phrases)
    for value, phrases in words["pattern_markings"].items():
        yield from ((phrase, _Word("M", value=("pattern", value))) for phrase in phrases)


def _statements(roles: str) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    """Pairs of positions: some nouns, and the words said of them."""
    position = 0
    placed: Sequence[int] = ()
    while position < len(roles):
        modifiers = range(position, _end(_MODIFIERS, roles, position))
        if place := _PLACE.match(roles, modifiers.stop):
            placed, position = range(position, place.end()), place.end()
            continue
        chain = _CHAIN.match(roles, modifiers.stop)
        if not chain:
            placed, position = (), max(modifiers.stop, position + 1)
            continue
        nouns = [index for index in range(*chain.span()) if roles[index] == "P"]
        before = [*placed, *modifiers]
        predicate = _predicate(roles, chain.end())
        if len(nouns) > 1 and before and any(roles[index] == "V" for index in predicate):
            # "a red crown and belly of white": the last noun has a description of its own.
            yield nouns[:-1], before
            yield nouns[-1:], predicate
        else:
            yield nouns, [*before, *predicate]
        placed, position = (), predicate.stop
        if markings := _MARKINGS.match(roles, position):
            yield nouns, range(*markings.span("said"))
            position = markings.end()


def _predicate(roles: str, start: int) -> range:
    """What is said of the nouns that end at `start`, less any words that belong to the next noun."""
    match = _PREDICATE.match(roles, start)
    if not match:
        return range(start, start)
    first, end = match.span("said")
    placed_elsewhere = _PLACE.match(roles, end)
    if _NEXT_NOUN.match(roles, end) or placed_elsewhere:
        last_join = max(roles.rfind(join, first, end) for join in "&|C")
        if roles[start - 1] == "B" and placed_elsewhere:
            return range(start, start)
        if last_join >= 0:
            return range(first, last_join)
        if not placed_elsewhere:
            return range(start, start)
    return range(first, end)


def _end(pattern: re.Pattern[str], roles: str, start: int) -> int:
    match = pattern.match(roles, start)
    return match.end() if match else start
