"""Splitting a caption into clauses, and finding what each negates, for the reader of any table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from isicbench.tasks.isic.readers.phrases import Token, singular

NEGATION = re.compile(
    r"no|not|non|never|neither|nor|without|lack(?:s|ing)?|cannot"
    r"|(?:is|are|was|were|does|do|did|has|have|had|ca|could)nt"
)
CONJUNCTION = re.compile(r"and|but|while|whereas|with|whose|on|in|against")
FUNCTION_WORD = re.compile(
    r"it|its|s?he|his|her|they|their|this|that|there|is|are|has|have|do|does|also|or|of|what|which|who|where|how|many"
    r"|kind|type|a|an|the"
)
_PREPOSITION = re.compile(
    r"at|as|by|for|from|to|like|than|under|over|near|beside|behind|below|above|beneath|because|so"
)
_SENTENCE_END = re.compile(r"[.;!?\n。]")
_COPULA = ("is", "are", "was", "were")
_ENDS_NEGATION = (*_COPULA, "that", "which", "who", "only", "just")
_NO_CLAIM = ("whether", "if", "instead", "rather", "unlike")  # for the rest of the clause
# What follows an attribute to deny it, as in "Hat: no" and "a hat is not visible".
_DENIAL = re.compile(
    r"(?:is |are |was |were |- )?(?:(?:no|none|false|0) \|"
    r"|(?:absent|missing|free|(?:cannot|cant) be seen|(?:not|\w+nt) (?:visible|present|worn|there|seen))\b)"
)

Claim = tuple[str, str]  # an issue and a value
Phrases = Mapping[int, tuple[int, list[Claim]]]  # by a phrase's first word: its end, and all that it may claim


@dataclass
class Mention:
    claims: list[Claim]
    negated: bool
    words: set[str]  # those that say what it is about
    nouns: set[str]  # those that it stands before, or else its clause's subject; with the words of its phrase


@dataclass
class _Clause:
    starts_sentence: bool
    mentions: list[Mention] = field(default_factory=list)
    words: set[str] = field(default_factory=set)  # beside values and function words
    phrase: set[str] = field(default_factory=set)  # its words since the last preposition
    subject: set[str] = field(default_factory=set)  # those before its copula
    has_subject: bool = False
    after_and: bool = False
    asserts: bool = True


def stem(word: str) -> str:
    return singular(word).replace("colour", "color")


def mentions(words: Sequence[Token], phrases: Phrases, topics: Mapping[str, object]) -> Iterator[Mention]:
    """`topics` has the words that issues are named by. A clause of values alone takes the words of its neighbour."""
    waiting: list[Mention] = []  # "red" in "red and white wings"
    subject: set[str] = set()  # "wings" in "the wings are red and white"
    joined: list[set[str]] = []  # "wings" in "the wings and the tail are red"
    for clause in [*_clauses(words, phrases, topics), _Clause(True)]:
        if clause.starts_sentence:
            yield from waiting
            waiting, subject, joined = [], set(), []
        is_bare_topic = not (waiting or clause.mentions or clause.has_subject) and clause.words & topics.keys()
        if is_bare_topic and (joined or clause.starts_sentence):
            joined.append(clause.words)
            continue
        waiting += clause.mentions
        if about := clause.words or subject:
            nouns = (waiting[-1].nouns if waiting else set()) or (set() if clause.words else subject)
            for each in [about, *(joined if clause.after_and and clause.has_subject else ())]:
                yield from (Mention(one.claims, one.negated, one.words or each, one.nouns or nouns) for one in waiting)
            waiting, subject = [], about if clause.has_subject or not clause.words else set()
        joined = []


def _clauses(words: Sequence[Token], phrases: Phrases, topics: Mapping[str, object]) -> list[_Clause]:
    clauses, position, negated, negated_until = [_Clause(True)], 0, False, 0
    while position < len(words):
        (word, gap), (end, claims) = words[position], phrases.get(position, (position + 1, []))
        is_conjunction = not claims and CONJUNCTION.fullmatch(word)
        if is_conjunction or "," in gap or _SENTENCE_END.search(gap):
            clauses.append(_Clause(bool(_SENTENCE_END.search(gap)), after_and=word == "and" and "," not in gap))
            before = words[position - 1].text if position and gap == " " else ""
            goes_on = negated and before.endswith("ed") and word in ("with", "in")  # "not covered with"
            negated = goes_on or (before, word) == ("anything", "but")
        clause = clauses[-1]
        if claims:
            if negated:
                is_lacked = words[position - 1].text.startswith("lack")
                negated_until = _end_of_alternatives(words, phrases, end, ("or", "and" if is_lacked else "nor"))
            following = {stem(one.text) for one in words[end : end + 2] if one.gap in (" ", "-")}
            modifies = end < len(words) and stem(words[end].text) in following & topics.keys()
            things = set(_nouns_after(words, phrases, end)) or clause.subject
            if clause.asserts:
                denied = negated or position < negated_until or _is_denied_after(words, end)
                clause.mentions.append(
                    Mention(
                        claims,
                        denied,
                        following if modifies else set(),
                        things | clause.phrase if things else things,
                    )
                )
            clause.has_subject |= bool(clause.words) and not modifies
        elif not (is_conjunction or FUNCTION_WORD.fullmatch(word)):
            clause.words.add(stem(word))
            clause.phrase = set() if _PREPOSITION.fullmatch(word) else clause.phrase | {stem(word)}
        if word in _COPULA:
            clause.subject = set(_nouns_before(words, position))
        clause.has_subject |= word in _COPULA and bool(clause.words)
        clause.asserts &= bool(claims) or not (word in _NO_CLAIM or (negated and word in ("think", "believe")))
        is_negation = end == position + 1 and NEGATION.fullmatch(word)
        negated = bool(is_negation) or (negated and not claims and word not in _ENDS_NEGATION)
        position = end
    return clauses


def _nouns_before(words: Sequence[Token], position: int) -> Iterator[str]:
    while position and words[position].gap == " " and not FUNCTION_WORD.fullmatch(words[position - 1].text):
        position -= 1
        yield stem(words[position].text)


def _nouns_after(words: Sequence[Token], phrases: Phrases, position: int) -> Iterator[str]:
    """The rest of a value's noun phrase, less other values."""
    while position < len(words) and words[position].gap in (" ", "-"):
        word = words[position].text
        if word.endswith("ly") or any(
            one.fullmatch(word) for one in (FUNCTION_WORD, CONJUNCTION, NEGATION, _PREPOSITION)
        ):
            return
        if position not in phrases:
            yield stem(word)
        position += 1


def _end_of_alternatives(words: Sequence[Token], phrases: Phrases, position: int, joiners: tuple[str, ...]) -> int:
    """One negation covers a list that ends in "or", as in "no hat, glasses or beard"."""
    end, has_or = position, False
    while position < len(words) and not _SENTENCE_END.search(words[position].gap):
        if words[position].text in joiners:
            position, has_or = position + 1, True
        elif position in phrases:
            position = phrases[position][0]
            end = position if has_or else end
        else:
            break
    return end


def _is_denied_after(words: Sequence[Token], position: int) -> bool:
    following = words[position : position + 4]
    if following and re.search(r"[.;!,\n]", following[0].gap):
        return False
    breaks = ["| " if place and re.search(r"[.;!?,|\n]", word.gap) else "" for place, word in enumerate(following)]
    text = "".join(f"{mark}{word.text} " for mark, word in zip(breaks, following, strict=True))
    return bool(_DENIAL.match(f"{text}|" if position + 4 >= len(words) else text))
