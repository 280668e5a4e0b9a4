"""The phrases by which a caption means the target's side, or the other one."""

import re
from collections.abc import Callable, Collection, Iterator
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
    is_one_other: bool = False  # a single other image, which a later "it" may mean


_SET = r"(?:groups?|rows?|sets?|cells?|clusters?|class|category|panel|bunch|lot|batch|lineup|line-up)"
_COUNT = r"(?:two|three|four|five|six|\d+)"
_MEMBERS = (
    r"(?:birds?|ones?|images?|pictures?|photos?|photographs?|examples?|species|items?|objects?|members?|individuals?"
    r"|shapes?|specimens?)"
)
_OWN_SET = (
    rf"(?:(?:groups?|set|row|class|category)[ -](?:a|1|one)(?![\w-])|(?:first|top|upper|same|positive)[ -]{_SET}|cell"
    rf"|(?:its|this|my|target(?: \w+)?'s|bird's|target)(?: own| whole| entire)? {_SET}|(?:row|group) above"
    rf"|(?:top|upper) (?:{_COUNT}(?: {_MEMBERS})?|{_MEMBERS}))"
)
_TARGET = [
    # The rest of its group.
    rf"(?:the )?(?:others?|rest|remaining)(?: {_COUNT})?(?: \w+)? (?:in|of|from|within) (?:the )?{_OWN_SET}",
    rf"(?:other (?:{_COUNT} )?)?{_OWN_SET}",
    rf"other {_COUNT}(?: {_MEMBERS})? (?:beside|with|next to) it",
    r"(?:group|row|cell)[ -]?mates?|(?:its|their)(?: [\w-]+)? (?:companions|neighbou?rs|peers|mates)",
    rf"{_MEMBERS} (?:on top|up top|at the top|above)|up top|positives|the former",
    # The target itself.
    rf"targets?(?: {_MEMBERS})?|(?:framed|highlighted|boxed|pictured) (?:bird|image|picture|photo)",
    r"this (?:bird|one|individual|male|female|specimen)|bird in (?:your|the|this) (?:photo|image|picture)",
    r"ours|our bird|^here(?!'s| is\b| are\b|:)",
]
_OTHERS = [
    # The other group.
    r"(?:groups?|set|row|class|category)[ -](?:b|2|two)(?![\w-])|(?<=\bin )b(?![\w-])",
    r"(?!lower one\b)(?:second|bottom|lower|other|opposing|opposite|compar\w+|contrast\w*|negative|remaining|b)"
    rf"[ -](?:{_SET}|(?:{_COUNT} )?{_MEMBERS}|{_COUNT})",
    rf"(?:{_SET}|\w*{_MEMBERS}|those) (?:shown )?(?:below|beneath|underneath|on the bottom)",
    r"\w+s below(?= (?:are|have|show|all|lack)\b)|(?:every|all)(?: \w+){1,3} (?:except|but) (?:for )?the target",
    r"\w+ (?:that |which )?(?:it|the target|this one) differs from|\w+ outside (?:it|(?:its|this|the) group)",
    r"(?<=from the )(?:[\w-]+,? ){1,2}birds(?! (?:in|of|above)\b)|(?<=\()differs|differing \w+s",
    r"others|the other(?= *(?:[.,;:)|]|$)| (?:has|is|shows?|does)\b)|(?:any|every|no) other",
    r"(?:(?:the|most|many|some|all) |(?<![\w ]))other "
    r"(?!feathers|parts|features|markings|traits|colou?rs|areas|is\b|has\b)\w+s",
    r"the rest(?= *(?:[.,;:)|]|$)| (?:have|are|show|do|don't|lack|differ|all|by|of them)\b)",
    r"the rest of the (?!feathers|wings|parts|legs|\w+parts|coverts|primaries|secondaries)\w+s",
    r"distract[oe]rs?|negatives|counterparts|the latter|theirs|those|non[ -]?(?:targets?|group|members)",
    # Single images.
    r"(?:(?:birds|images|photos) \d|(?:bird|image|photo|picture) #?[2-9])(?!\d| ?\((?:the )?target)",
    r"(?:left|right|middle|neighbou?ring|nearby|second|third|fourth|fifth|last) bird|other \w+ bird|"
    r"the other(?='s)|another(?= has\b)|"
    r"one(?= has .{1,60}another\b)|unrelated \w+s|"
    r"bird (?:on the (?:left|right)|[b-f]\b(?! ?\((?:the )?target))|its mate",
    r"(?:bird|image|photo|picture) #?1(?= (?:has|is)\b.{1,120}\bthe target\b)",
    r"the first(?= has\b.{1,80}\bthe second\b)|the (?:second|third|fourth|fifth|last)(?= (?:has|is|shows)\b)",
    rf"(?:most|many|some|several|two|three)(?: of the)? (?:{_MEMBERS}|of them)(?= (?:shown |here )?(?:have|are)\b)",
    # Other species.
    r"(?:the|a) (?:similar|(?:closely )?related)(?= [\w' -]{3,30} (?:has|have|is|shows)\b)",
    r"(?:similar|related|other|that) (?:\w+ )?(?:species|\w*birds)|(?:its|close) relatives?|look-?alikes?",
    r"not to be confused with",
]
_PRONOUNS = r"it(?! ?'s\b| is\b| was\b)|its|these"
# A caption may go on to the other sex or age.
_FEMALES = (
    r"females|juveniles|immatures|(?:young|immature|non-?breeding) birds"
    r"|(?:the|a) (?:female|juvenile)(?= (?:would|has|is|of|\w+ing)\b|,)"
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
_ONE_OTHER = re.compile(
    r"\b(?:bird|image|photo|picture|mate|female|juvenile)\b|^(?:other|second|bottom) (?:group|row)$"
)
# What is said of the target's neighbours alone is not said of the target.
_MATES = re.compile("neighbo|companions|mates")
_BEFORE_MATES_ALONE = re.compile(r"(?:^\W*|\b(?:to|than|from|unlike|where(?:as)?|while) )\Z")
_HEADING_OF_OTHERS = re.compile(
    r"\W*(?:step \d\W+|what to )?(?:absent|missing|lacks|not (?:present|seen|in)|ruled?[ -]out|eliminated?|rejected)\b"
    r"|[\W\d]*(?:(?:the )?rest of (?:the|its) group|group ?(?:members|mates))\W*$|\W*why not\b|.*\bfor comparison\b"
)
_WORD = re.compile(r"[a-z]+")
_PLURAL = re.compile(r"(?:(?<=ch)e|(?<=s[hs])e)?s$")
# These are matched against the text before the noun of a kind, such as "crow".
_CALLED = re.compile(r"(?:\btarget\b[^.;\n]{0,60}|\bthis\b[^.;\n]{0,40}|\b(?:is|'s|like|be) an? [\w*' -]{0,40})\Z")
_COMPARED_WITH = re.compile(
    r"\b(?:from|than|unlike|(?:contrast|compared|confuse \w+) (?:to|with)|whereas|where|while|on the) "
    r"(?:(?!(?:is|has|are|this|target)\b)[\w',-]+ ){0,4}(?:\w+-)?\Z"
)
_NAME = r"(?:[\w'-]+ ){0,3}(?:\w+-)?\Z"
_OPENS_THE_SENTENCE = re.compile(rf"^\W*(?:even )?the {_NAME}")
_SINGLED_OUT = re.compile(rf"(?:\b(?:the|an?|two|three|both|many|most|some|other) |^[\W\d]*){_NAME}")
# And this against the text after it.
_VERB = r"(?:has|have|is|are|shows?|stands?|also|all|lacks?|would)\b"
_IS_SUBJECT = re.compile(
    rf"[*_]*(?:'| ?:|(?: ?[,(]| and)[^;]{{0,120}}? (?!all\b){_VERB}"
    rf"| (?:below |next to it |beside it |in \w+ \d,? )?{_VERB})"
)

Search = Callable[[str], object]


class Referents:
    """Finds the referents in one caption."""

    def __init__(self, caption: str, kinds: Collection[str], vocabulary: Collection[str]) -> None:
        """A phrase in the task's own `vocabulary`, as "females" or "group b" may be, is left to its reader."""
        self._pattern, self._vocabulary = _PATTERNS[bool(_IS_FEMALE.search(caption))], vocabulary

        def names_target(text: str) -> bool:
            return ". here " in text or any(one["target"] for one in self._pattern.finditer(text))

        def names_a_side(text: str) -> bool:
            return any(one[0] not in ("it", "its") for one in self._pattern.finditer(text))

        self._other_kinds = _kinds_of_others(caption, kinds, names_target, names_a_side)

    def all(self, sentence: str) -> list[Referent]:
        found = []
        for one in self._pattern.finditer(sentence):
            if not self._is_vocabulary(one[0]):
                is_other = one["others"] or (
                    _MATES.search(one[0]) and _BEFORE_MATES_ALONE.search(sentence[: one.start()])
                )
                side, is_one = Side.OTHERS if is_other else Side.TARGET, one["others"] and _ONE_OTHER.search(one[0])
                found.append(Referent(side, *one.span(), bool(one["pronoun"]), bool(is_one)))
        for word in _mentions_of(self._other_kinds, sentence):
            found.append(Referent(Side.OTHERS, *word.span(), is_one_other=not word[0].endswith("s")))
        return sorted(found, key=lambda one: one.start)

    def _is_vocabulary(self, phrase: str) -> bool:
        nouns = re.findall(r"\b(?:cell|female|male|juvenile|adult|target)", phrase)
        return any(one in self._vocabulary for one in (phrase, phrase.removesuffix("s"), *nouns))

    def side(self, label: str) -> Side | None:
        """Whom a heading or a table's cell names."""
        if letter := re.fullmatch(r"\W*(?:(a|top|this)|b|bottom|other|rest)\W*", label):
            return None if letter[0].strip() in self._vocabulary else Side.TARGET if letter[1] else Side.OTHERS
        if _HEADING_OF_OTHERS.match(label):
            return Side.OTHERS
        if not (found := self.all(label)):
            return None
        first, before = found[0], label[: found[0].start]
        if re.search(r"\b(?:not|outside)(?: in)?(?: the)? $", before):
            return Side.OTHERS if first.side is Side.TARGET else Side.TARGET
        is_only_compared = first.side is Side.OTHERS and re.search(r"\b(?:apart|differ\w*|than|unlike)\b", before)
        return None if is_only_compared else first.side


def _kinds_of_others(caption: str, kinds: Collection[str], names_target: Search, names_a_side: Search) -> set[str]:
    """Return the nouns, such as "crow", by which a caption means other images. A noun's first mention decides."""
    is_own, last_end = dict[str, bool](), 0
    for found in _WORD.finditer(caption):
        word = found[0]
        if (kind := word if word in kinds else _PLURAL.sub("", word) if word[-1] == "s" else "") not in kinds:
            continue
        before, after = caption[max(last_end, found.start() - 200) : found.start()], caption[found.end() :][:9]
        is_called = (kind == found[0] and _CALLED.search(before)) or before in (" or ", " or a ", " ", "-")
        opens = not (
            is_own or names_a_side(before) or (after.startswith((" has ", " have ")) and names_target(caption))
        )
        is_compared = _COMPARED_WITH.search(before) or after.startswith(" would ")
        is_own.setdefault(kind, bool(is_called or opens) and not is_compared)
        last_end = found.end()
    return {form for kind, own in is_own.items() if not own for form in (kind, f"{kind}s", f"{kind}es")}


def _mentions_of(kinds: Collection[str], sentence: str) -> Iterator[re.Match[str]]:
    """Yield those of the nouns that the sentence says something about, or compares with."""
    for word in _WORD.finditer(sentence) if kinds else ():
        if word[0] in kinds:
            before = sentence[max(0, word.start() - 80) : word.start()]
            is_subject = _SINGLED_OUT.search(before) and _IS_SUBJECT.match(sentence, word.end())
            if is_subject or _OPENS_THE_SENTENCE.search(before) or _COMPARED_WITH.search(before):
                yield word
