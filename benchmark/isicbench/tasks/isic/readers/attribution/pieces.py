"""Cutting a sentence into pieces, each of which is about one side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from isicbench.tasks.isic.readers.attribution.referents import Referent, Side

_WORDS = {
    # What follows is not about the target.
    "contrast": r"unlike|as opposed to|as distinct from|as against|versus|vs\b\.?|instead of|rather than|in place of"
    r"|different from|replaced by|rul(?:es?|ing) out",
    # So too, where it names the others or the same part again.
    "comparison": r"in (?:\w+ )?(?:contrast|comparison) (?:to|with)|compared? (?:to|with|against)|against|relative to"
    r"|contrast(?:s|ing|ed)?(?: \w+ly)? (?:to|with)",
    # So too, where it names the others. "From bill to tail" compares nothing.
    "preposition": r"than|from(?! (?:its |the )?(?:\w+ )?\w+ (?:down )?to (?!be\b))|next to|beside|among|(?<!-)like"
    r"|as in|as with|similar (?:in \w+ )?to",
    "clause": r"while|whilst|whereas|where|but|although|though|yet|however|since|because|so|if|unless|when|whether"
    r"|(?<=, )as(?= the(?:y|ir)?\b)|even (?:when|where|if)",
    "relative": r"(?:(?:all|none|both|each|most|some) of )?which|whose",
}
_BOUNDARY = re.compile(
    r"(?P<stop>[;:—]|\s[-–]+\s|--)|[,()]"
    rf"|\b(?:{'|'.join(f'(?P<{kind}>{words})' for kind, words in _WORDS.items())}|and)(?![\w-])"
)
_VERB = re.compile(
    r"\b(?:is|are|was|has|have|shows?|appears?|looks?|seems?|sports?|features?|displays?|stands?)\b|'s\b"
)

# Where a piece returns to the target after the others' name.
_AFTER_A_COMPARISON = re.compile(r"\b(?:is|are|by|in having|through|thanks to|due to|for|with (?=its|their|an?\b))\b")
_AFTER_A_NAME = re.compile(r"\b(?:thanks to|due to|in having|by (?:its|having)|target(?='s (?!species)\w))\b")
# "None of the others has a red crown" says that the target has one.
_ONLY_THE_TARGET = re.compile(r"\W*(?:none|not one) of (?:the )?[\w ]{1,30}? (?:has|have) (?=an? )")


@dataclass
class Piece:
    text: str  # with the boundary that starts it
    opener: str  # that boundary
    kind: str  # "stop", a key of _WORDS, or empty for a comma, a bracket or "and"
    referents: list[Referent]
    side: Side = Side.TARGET
    is_asserted: bool = True

    @property
    def named(self) -> Side | None:
        return next((one.side for one in self.referents if not one.is_pronoun), None)

    @property
    def has_verb(self) -> bool:
        return bool(_VERB.search(self.text))


def is_one_clause(text: str) -> bool:
    return all(found.lastgroup in (None, "relative") for found in _BOUNDARY.finditer(text))


def pieces_of(sentence: str, referents: Sequence[Referent]) -> list[Piece]:
    def piece(start: int, end: int, opener: str, kind: str) -> Piece:
        own = [
            one._replace(start=one.start - start, end=one.end - start) for one in referents if start <= one.start < end
        ]
        return Piece(sentence[start:end], opener, kind, own)

    inside = {place for one in referents for place in range(one.start + 1, one.end)}
    boundaries = [found for found in _BOUNDARY.finditer(sentence) if found.start() not in inside]
    starts, pieces = [0, *(found.start() for found in boundaries), len(sentence)], []
    for found, start, end in zip([None, *boundaries], starts, starts[1:], strict=False):
        opener, kind = (found[0].strip(), found.lastgroup or "") if found else ("", "")
        whole = piece(start, end, opener, kind)
        name = next((one for one in whole.referents if one.side is Side.OTHERS), None)
        ending = _AFTER_A_COMPARISON if kind in ("contrast", "comparison", "preposition") else _AFTER_A_NAME
        if name and (rest := ending.search(sentence, start + name.end, end)):
            pieces += [piece(start, rest.start(), opener, kind), piece(rest.start(), end, "", "stop")]
        elif name and not start and (denial := _ONLY_THE_TARGET.match(sentence, 0, end)):
            implied = Piece(sentence[denial.end() : end], "", "relative", [Referent(Side.TARGET, 0, 0)])
            pieces += [piece(0, denial.end(), "", ""), implied]
        else:
            pieces.append(whole)
    return pieces
