"""The phrases by which a caption means the target's side, or the other one. They match lower-case text."""

import re
from collections.abc import Collection
from enum import Enum
from typing import NamedTuple


class Side(Enum):
    TARGET = "target"
    OTHERS = "others"


class Referent(NamedTuple):
    side: Side
    start: int
    end: int
    is_pronoun: bool = False  # "it" and "these" mean the target, unless their surroundings say otherwise


_SET = r"(?:groups?|rows?|sets?|cells?|clusters?|class|category|panel|bunch|lot|batch|lineup|line-up)"
_COUNT = r"(?:two|three|four|five|six|\d+)"
_MEMBERS = (
    r"(?:birds?|ones?|images?|pictures?|photos?|photographs?|examples?|species|items?|objects?|members?|individuals?"
    r"|shapes?|specimens?)"
)
_OWN_SET = (
    rf"(?:(?:group|set|row|class|category)[ -](?:a|1|one)(?![\w-])|(?:first|top|upper|same|positive)[ -]{_SET}|cell"
    rf"|(?:its|this|my|target(?: \w+)?'s|bird's|target)(?: own| whole| entire)? {_SET}|(?:row|group) above"
    rf"|(?:top|upper) (?:{_COUNT}(?: {_MEMBERS})?|{_MEMBERS}))"
)
_TARGET = [
    rf"(?:others?|rest|remaining)(?: {_COUNT})?(?: \w+)? (?:in|of|from|within) (?:the )?{_OWN_SET}",
    rf"(?:other (?:{_COUNT} )?)?{_OWN_SET}",
    rf"other {_COUNT}(?: {_MEMBERS})? (?:beside|with|next to) it",
    r"(?:group|row|cell)[ -]?mates?|(?:its|their)(?: \w+)? (?:companions|neighbou?rs|peers|mates)",
    rf"targets?(?: {_MEMBERS})?|(?:framed|highlighted|boxed|pictured) (?:bird|image|picture|photo)",
    rf"{_MEMBERS} (?:on top|up top|at the top|above)|up top|positives|the former|ours|our bird",
    r"this (?:bird|one|individual|male|female|specimen)|bird in (?:your|the|this) (?:photo|image|picture)",
]
_OTHERS = [
    r"(?:group|set|row|class|category)[ -](?:b|2|two)(?![\w-])|(?<=\bin )b(?![\w-])",
    r"(?:second|bottom|lower|other|opposing|opposite|compar\w+|contrast\w*|negative|remaining|alternative|b)"
    rf"[ -](?:{_SET}|(?:{_COUNT} )?{_MEMBERS}|{_COUNT})",
    rf"(?:{_SET}|\w*{_MEMBERS}|those) (?:shown )?(?:below|beneath|underneath|on the bottom)",
    r"\w+ (?:that |which )?(?:it|the target|this one) differs from|\w+ outside (?:it|(?:its|this|the) group)",
    r"(?<=\()differs|differing \w+s|its mate|not to be confused with",
    r"others|the other(?= *(?:[.,;:)|]|$)| (?:has|is|shows?|does)\b)|(?:any|every|no) other",
    r"the rest(?! of (?!the (?:birds|images|pictures|photos)|them)| is\b| being| \w+ *(?:[.,]|$))",
    r"distract[oe]rs?|negatives|counterparts|the latter|theirs|those|non[ -]?targets?",
    r"(?:the|a) (?:similar|(?:closely )?related)(?= [\w' -]{3,30} (?:has|have|is|shows)\b)",
    r"(?:similar|related|other|that) (?:\w+ )?(?:species|\w+birds)|(?:its|close) relatives?|look-?alikes?",
    r"(?:most|many|some|all) other \w+s|the (?:second|third|fourth|fifth|last)(?= (?:has|is|shows)\b)",
]
_PRONOUNS = r"it(?! ?'s\b| is\b| was\b)|its|these"
# A caption may go on to the other sex or age.
_FEMALES = (
    r"females|juveniles|immatures|(?:young|immature|non-?breeding) birds|(?:the|a) (?:female|juvenile)(?= (?:would|has|is|of)\b|,)"
)
_MALES = r"males|adults|(?:the|a|an) (?:adult )?(?:male|adult)(?= (?:would|has|is)\b|'s)"
_IS_FEMALE = re.compile(
    r"(?:\b(?:is|be|like|likely|probably|shows)|^\W*(?:an?|the|this))(?: an?)? (?:\w+ )?(?:female|juvenile|immature)\b"
)

_PATTERNS = [
    re.compile(
        rf"(?<![\w-])(?:(?P<target>{'|'.join(_TARGET)})|(?P<others>{'|'.join(_OTHERS)}|{forms})|(?P<pronoun>{_PRONOUNS}))\b"
    )
    for forms in (_FEMALES, _MALES)
]
_WORD = re.compile(r"[a-z]+")
_INTRODUCES = re.compile(r"(?:\btarget\b[^.;\n]{0,60}|\bthis\b[^.;\n]{0,40}|\ban? [\w* -]{0,40}|\A[^.;:\n]*)\Z")
_SINGLED_OUT = re.compile(
    r"\b(?:the|an?|two|three|both|many|most|some|other) (?:[\w'-]+ ){0,3}\Z|^[\W\d]*(?:[\w'-]+ ){0,3}\Z"
)
_IS_SUBJECT = re.compile(r"[*_]*(?:'| ?[:,(]| (?:and|has|have|is|are|shows?|also|all|lacks?|would)\b)")


class Referents:
    """Finds those of one caption."""

    def __init__(self, caption: str, kinds: Collection[str], vocabulary: Collection[str]) -> None:
        """`kinds` are nouns such as "crow": one that the caption never calls the target by means another image.

        A phrase with a word of the task's own `vocabulary`, as "females" or "group B" may be, is left to its reader.
        """
        self._pattern, self._vocabulary = _PATTERNS[bool(_IS_FEMALE.search(caption))], vocabulary
        named = [found for found in _WORD.finditer(caption) if found[0].removesuffix("s") in kinds or found[0] in kinds]
        # The first kind is the target's unless a side was named before it, or it only "would" look so.
        first = named[:1] if named and not self._names_a_side(caption[: named[0].start()]) else []
        own = {found[0].removesuffix("s") for found in first} | {found[0] for found in first}
        own |= {
            found[0]
            for place, found in enumerate(named)
            if found[0] in kinds
            and (introduced := _INTRODUCES.search(caption, max(0, found.start() - 200), found.start()))
            and not (place and (introduced.start() <= named[place - 1].start() or introduced[0].startswith("a")))
        }
        own -= {found[0] for found in named if caption.startswith(" would ", found.end())}
        self._other_kinds = {found[0] for found in named if own.isdisjoint([found[0], found[0].removesuffix("s")])}

    def _names_a_side(self, text: str) -> bool:
        return any(not found["pronoun"] for found in self._pattern.finditer(text))

    def all(self, text: str) -> list[Referent]:
        found = [
            Referent(Side.OTHERS if one["others"] else Side.TARGET, *one.span(), bool(one["pronoun"]))
            for one in self._pattern.finditer(text)
            if not any(word in self._vocabulary for word in (one[0], one[0].removesuffix("s"), *_content_words(one[0])))
        ]
        for word in _WORD.finditer(text) if self._other_kinds else ():
            before = text[max(0, word.start() - 80) : word.start()]
            is_about_it = _IS_SUBJECT.match(text, word.end()) or re.search(r"\bon the [\w -]*\Z", before)
            if word[0] in self._other_kinds and is_about_it and _SINGLED_OUT.search(before):
                found.append(Referent(Side.OTHERS, *word.span()))
        return sorted(found, key=lambda one: one.start)

    def side(self, label: str) -> Side | None:
        """Whom a heading or a table's cell names."""
        if letter := re.fullmatch(r"\W*(?:(a|top|this)|b|bottom|other|rest)\W*", label):
            return None if letter[0].strip() in self._vocabulary else Side.TARGET if letter[1] else Side.OTHERS
        if not (found := self.all(label)):
            return None
        first, before = found[0], label[: found[0].start]
        if re.search(r"\b(?:not|outside)(?: in)?(?: the)? $", before):
            return Side.OTHERS if first.side is Side.TARGET else Side.TARGET
        is_only_compared = first.side is Side.OTHERS and re.search(r"\b(?:apart|differ\w*|than|unlike)\b", before)
        return None if is_only_compared else first.side


def _content_words(phrase: str) -> list[str]:
    return [word for word in phrase.split() if word in ("cell", "female", "male", "juvenile", "adult", "target")]
