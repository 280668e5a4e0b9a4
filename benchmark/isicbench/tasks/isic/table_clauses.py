"""Splitting a caption into clauses, and finding what each negates, for the reader of any table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from isicbench.tasks.isic.answers import Word, singular

NEGATION = re.compile(r"no|not|non|never|neither|nor|without|lack(?:s|ing)?|(?:is|are|does|do|has|have)nt")
CONJUNCTION = re.compile(r"and|but|while|whereas|with|whose|on|in|against")
FUNCTION_WORD = re.compile(
    r"it|its|s?he|his|her|they|their|this|that|there|is|are|has|have|do|does|also|or|of|what|which|who|where|how|many"
    r"|kind|type|a|an|the"
)
_SENTENCE_END = re.compile(r"[.;!?\n。]")
_COPULA = ("is", "are", "was", "were")
_ENDS_NEGATION = (*_COPULA, "that", "which", "who", "only", "just")
_NO_CLAIM = ("whether", "if", "instead", "rather", "unlike")  # for the rest of the clause
# What follows an attribute to deny it, as in "Hat: no" and "a hat is not visible".
_DENIAL = re.compile(
    r"(?:is |are )?(?:(?:no|none|false) \||(?:absent|missing|(?:not|isnt|arent) (?:visible|present|worn))\b)"
)

Claim = tuple[str, str]  # an issue and a value
Phrases = Mapping[int, tuple[int, list[Claim]]]  # by a phrase's first word: its end, and all that it may claim


@dataclass
class Mention:
    claims: list[Claim]
    negated: bool
    words: set[str]  # those that say what it is about


@dataclass
class _Clause:
    starts_sentence: bool
    mentions: list[Mention] = field(default_factory=list)
    words: set[str] = field(default_factory=set)  # beside values and function words
    has_subject: bool = False
    asserts: bool = True


def stem(word: str) -> str:
    return singular(word).replace("colour", "color")


def mentions(words: Sequence[Word], phrases: Phrases, topics: Mapping[str, object]) -> Iterator[Mention]:
    """`topics` has the words that issues are named by. A clause of values alone takes the words of its neighbour."""
    waiting: list[Mention] = []  # "red" in "red and white wings"
    subject: set[str] = set()  # "wings" in "the wings are red and white"
    for clause in [*_clauses(words, phrases, topics), _Clause(True)]:
        if clause.starts_sentence:
            yield from waiting
            waiting, subject = [], set()
        waiting += clause.mentions
        if about := clause.words or subject:
            yield from (Mention(one.claims, one.negated, one.words or about) for one in waiting)
            waiting, subject = [], about if clause.has_subject or not clause.words else set()


def _clauses(words: Sequence[Word], phrases: Phrases, topics: Mapping[str, object]) -> list[_Clause]:
    clauses, position, negated, negated_until = [_Clause(True)], 0, False, 0
    while position < len(words):
        (word, gap), (end, claims) = words[position], phrases.get(position, (position + 1, []))
        is_conjunction = not claims and CONJUNCTION.fullmatch(word)
        if is_conjunction or "," in gap or _SENTENCE_END.search(gap):
            clauses.append(_Clause(bool(_SENTENCE_END.search(gap))))
            negated = False
        clause = clauses[-1]
        if claims:
            if negated:
                negated_until = _end_of_alternatives(words, phrases, end)
            following = {stem(one.text) for one in words[end : end + 2] if one.gap in (" ", "-")}
            modifies = end < len(words) and stem(words[end].text) in following & topics.keys()
            if clause.asserts:
                denied = negated or position < negated_until or _is_denied_after(words, end)
                clause.mentions.append(Mention(claims, denied, following if modifies else set()))
            clause.has_subject |= bool(clause.words) and not modifies
        elif not (is_conjunction or FUNCTION_WORD.fullmatch(word)):
            clause.words.add(stem(word))
        clause.has_subject |= word in _COPULA and bool(clause.words)
        clause.asserts &= bool(claims) or word not in _NO_CLAIM
        is_negation = end == position + 1 and NEGATION.fullmatch(word)
        negated = bool(is_negation) or (negated and not claims and word not in _ENDS_NEGATION)
        position = end
    return clauses


def _end_of_alternatives(words: Sequence[Word], phrases: Phrases, position: int) -> int:
    """One negation covers a list that ends in "or", as in "no hat, glasses or beard"."""
    end, has_or = position, False
    while position < len(words) and not _SENTENCE_END.search(words[position].gap):
        if words[position].text in ("or", "nor"):
            position, has_or = position + 1, True
        elif position in phrases:
            position = phrases[position][0]
            end = position if has_or else end
        else:
            break
    return end


def _is_denied_after(words: Sequence[Word], position: int) -> bool:
    following = words[position : position + 4]
    if following and re.search(r"[.;!,\n]", following[0].gap):
        return False
    breaks = ["| " if place and re.search(r"[.;!?,|\n]", word.gap) else "" for place, word in enumerate(following)]
    text = "".join(f"{mark}{word.text} " for mark, word in zip(breaks, following, strict=True))
    return bool(_DENIAL.match(f"{text}|" if position + 4 >= len(words) else text))
