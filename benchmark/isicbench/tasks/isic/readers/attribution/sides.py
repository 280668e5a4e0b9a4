"""Whom each piece of a sentence is about: the side that it names, or else that of the piece before.

An aside, such as "unlike the others, which have black wings", lasts until the main clause goes on.
"""

import re
from collections.abc import Sequence
from itertools import takewhile

from isicbench.tasks.isic.readers.attribution.pieces import Piece
from isicbench.tasks.isic.readers.attribution.referents import Side

# Where "yellow ones" and "the target's is" leave a noun out.
ELLIPSIS = re.compile(
    r"(?<!\bthe )(?<!\bthis )(?<!only )\bones?\b(?! (?:of|that|with|in|is|has)\b)|(?<='s)(?= (?:is|are)\b)"
)
_THEY = re.compile(r"\W*(?:while |whereas |but |as |since |because )?(?:they|their|\w+ of them)\b")
_THE_TARGET_ALONE = ("target", "target bird", "it", "its", "this bird", "this one")
_SEEN_ON = re.compile(r"\b(?:seen|found|present|typical) (?:on|in|of)\b")
_BEFORE_A_SUBJECT = re.compile(
    r"\W*(?:and )?(?:(?:the|both|all|its|two|three|four|five) )*(?:(?!(?:in|on|for|of) )[\w-]+ ){0,2}"
)

Topics = re.Pattern[str]


def assign_sides(pieces: Sequence[Piece], main: Side, section: Side, topics: Topics) -> Side:
    """Return the side of the last main clause. `main` is that of a sentence which names nobody."""
    aside: Side | None = None
    dashes = [place for place, piece in enumerate(pieces) if piece.opener == "—"]
    opening, closing = dashes if len(dashes) == 2 else (-1, -1)
    in_brackets = False
    for place, piece in enumerate(pieces):
        before, rest = pieces[:place], pieces[place:]
        named = _named(piece, before, main, aside, section, topics)
        is_first = not re.search("[a-z]", _text(before))
        if piece.opener == ")" or place == closing:
            aside, in_brackets = None, False
        if is_first and _is_foil(rest, topics):
            aside = Side.OTHERS
        elif _compares(rest, _text(before), topics):
            aside = _compared_with(piece)
        elif piece.kind == "relative" and not named and _ends_with_the_others(before):
            aside = Side.OTHERS
        elif piece.opener == "(" or place == opening:
            aside, in_brackets = named or aside or main, True
        elif named and (in_brackets or piece.kind == "relative" or (is_first and piece.kind == "clause")):
            aside = named
        elif named and (aside is not named or piece.has_verb):
            main, aside = named, None
        elif aside and not (named or in_brackets) and _resumes(piece, before[-1]):
            aside = None
        piece.side = aside or main
        if piece.opener == "and" and named is Side.OTHERS and _SEEN_ON.search(piece.text) and not before[-1].referents:
            before[-1].side = Side.OTHERS  # "the blue wings and red breast seen on the others"
    return main


def they_are_others(pieces: Sequence[Piece], topics: Topics) -> bool:
    """Whether "they" can only mean the others after these, as after "It has a red tail, unlike the others"."""
    names = [(one.side, piece.text[one.start : one.end]) for piece in pieces for one in piece.referents]
    own, text = [name for side, name in names if side is Side.TARGET], _text(pieces)
    may_be_a_part = any(topic.endswith("s") for topic in topics.findall(text))
    if not all(name in _THE_TARGET_ALONE for name in own):
        return False
    if len(own) < len(names):
        is_unclear = may_be_a_part and re.search(r"\bthey(?: are|'re)\b", text) and " from " not in text
        return bool(own) and not is_unclear
    return pieces[-1].opener in ("while", "whereas") and not may_be_a_part and bool(re.search(r"\bit\b", text))


def _named(
    piece: Piece, before: Sequence[Piece], main: Side, aside: Side | None, section: Side, topics: Topics
) -> Side | None:
    """The side that a piece names, or that its pronoun means."""
    if not piece.named and piece.kind in ("stop", "clause") and _THEY.match(piece.text):
        is_opposed = piece.opener == ";" and re.search(r"\bit is\b", _text(before)) and " they are " in piece.text
        return Side.OTHERS if is_opposed or they_are_others([*before, piece], topics) else None
    if piece.named is Side.OTHERS and _shares_the_targets_verb(piece, before):
        return Side.TARGET
    if not (piece.referents and (first := piece.referents[0]).is_pronoun) or section is Side.OTHERS:
        return piece.named
    means_one_other = Side.OTHERS in (
        main,
        aside if before and before[-1].side is aside and piece.kind == "clause" else main,
    ) and any(one.is_one_other for own in before for one in own.referents)
    if means_one_other or (aside and piece.kind == "relative"):
        return piece.named
    is_subject = not re.search("[a-z]{4}", piece.text[len(piece.opener) : first.start])
    is_subject |= piece.text[first.end :].startswith(" shares")
    return Side.TARGET if is_subject or not (piece.named or piece.kind == "preposition") else piece.named


def _shares_the_targets_verb(piece: Piece, before: Sequence[Piece]) -> bool:
    """As in "the target, the auklets and the crows have short bills"."""
    subjects = [piece, *takewhile(lambda one: not (one.kind or one.has_verb), reversed(before))]
    names = [one for one in subjects if one.named and _BEFORE_A_SUBJECT.fullmatch(one.text[: one.referents[0].start])]
    is_short = all(len(one.text.split()) <= 5 for one in subjects[1:])
    return not piece.kind and is_short and piece in names and any(one.named is Side.TARGET for one in names)


def _is_foil(pieces: Sequence[Piece], topics: Topics) -> bool:
    """Whether a sentence opens as "Whereas a crow has ..., the target ..." does."""
    first = pieces[0]
    if first.opener not in ("whereas", "while", "where", "next to", "beside") or first.referents:
        return False
    topic = topics.search(first.text)
    is_about_a_part = topic and re.fullmatch(r"\w+ the (?:\w+ )?", first.text[: topic.start()])
    is_about_all = re.match(r"\w+ (?:all|both|every|each)\b", first.text)
    return not (is_about_a_part or is_about_all) and any(
        one.named is Side.TARGET and one.has_verb for one in pieces[1:]
    )


def _compares(pieces: Sequence[Piece], before: str, topics: Topics) -> bool:
    """Whether the first piece opens a comparison with something else."""
    piece = pieces[0]
    if piece.kind not in ("comparison", "preposition"):
        return piece.kind == "contrast"
    # "From the long, heavy bills of the others" names them only in its last piece.
    phrase = [piece, *takewhile(lambda one: not (one.kind or one.has_verb or one.opener == "("), pieces[1:])]
    first = next((one.referents[0] for one in phrase if one.referents), None)
    if piece.named is Side.OTHERS or (first.side is Side.OTHERS if first else re.search(r"s below\b", phrase[-1].text)):
        return True
    if piece.kind == "preposition" or piece.referents:
        return piece.kind == "comparison" and bool(piece.named)
    repeats = any(topic.removesuffix("s") in before for topic in topics.findall(piece.text))
    return repeats or bool(ELLIPSIS.search(piece.text)) or not before.strip()


def _compared_with(piece: Piece) -> Side:
    """The target in "unlike the target", and the others in "unlike the black wings that the target lacks"."""
    if piece.named is not Side.TARGET:
        return Side.OTHERS
    comes_at_once = piece.referents[0].start <= len(f"{piece.opener} the ")
    return Side.TARGET if comes_at_once or piece.kind != "contrast" else Side.OTHERS


def _ends_with_the_others(pieces: Sequence[Piece]) -> bool:
    last = next((piece for piece in reversed(pieces) if re.search(r"\w", piece.text)), None)
    return bool(last and any(one.side is Side.OTHERS and one.end >= len(last.text.rstrip()) for one in last.referents))


def _resumes(piece: Piece, previous: Piece) -> bool:
    """Whether the main clause goes on here, after an aside."""
    rest = piece.text.removeprefix(piece.opener)
    if (
        previous.side is Side.OTHERS
        and _THEY.match(rest)
        and (piece.kind in ("stop", "clause") or previous.kind == "clause")
    ):
        return False
    if piece.kind == "relative":
        return previous.text.strip() == "and"
    if piece.opener == "and":
        return not previous.text.strip(", ") and (piece.has_verb or bool(re.match(r" (?:an?|the) ", rest)))
    return piece.kind in ("stop", "clause") or (piece.opener == "," and (piece.has_verb or rest.startswith(" with a")))


def _text(pieces: Sequence[Piece]) -> str:
    return "".join(piece.text for piece in pieces)
