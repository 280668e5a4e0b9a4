"""Cutting a sentence into pieces, and finding whom each is about and whether it is asserted.

A piece ends at a comma, a conjunction or a word of comparison. It is about the side that it names, or else about
that of the piece before. An aside ("unlike the others, which ...") lasts until the main clause goes on.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from isicbench.tasks.isic.attribution.referents import Referent, Side

_BOUNDARIES = {
    # What follows is not about the target.
    "contrast": r"unlike|as opposed to|as distinct from|as against|versus|vs\b\.?|instead of|rather than|in place of"
    r"|different from|replaced by|rul(?:es|ing) out",
    # So too, where it names the others or the same part again.
    "comparison": r"in (?:\w+ )?(?:contrast|comparison) (?:to|with)|compared? (?:to|with|against)|against|relative to"
    r"|contrast(?:s|ing|ed)?(?: \w+ly)? (?:to|with)",
    # So too, where it names the others.
    "preposition": r"than|from(?! (?:its |the )?(?:\w+ )?\w+ (?:down )?to (?!be\b))|next to|beside|among|(?<!-)like"
    r"|as in|as with|similar (?:in \w+ )?to",
    "clause": r"while|whilst|whereas|where|but|although|though|yet|however|since|because|so|if|unless|when|whether"
    r"|(?<=, )as(?= the\b)",
    "relative": r"(?:(?:all|none|both|each|most|some) of )?which|whose",
}
_BOUNDARY = re.compile(
    r"(?P<stop>[;:—]|\s[-–]+\s|--)|[,()]"
    rf"|\b(?:{'|'.join(f'(?P<{kind}>{words})' for kind, words in _BOUNDARIES.items())}|and)(?![\w-])"
)
_HAS_VERB = re.compile(
    r"\b(?:is|are|was|has|have|shows?|appears?|looks?|seems?|sports?|features?|displays?|stands?)\b|'s\b"
)
_AFTER_A_COMPARISON = re.compile(r"\b(?:is|are|by|in having|through|thanks to|due to|for|with (?=its|their|an?\b))\b")
_BY_WHAT = re.compile(r"\b(?:thanks to|due to|in having|by (?:its|having))\b")
_THEY = re.compile(r"\W*(?:while |whereas |but )?(?:they|their|\w+ of them)\b")
_THE_TARGET_ALONE = ("target", "target bird", "it", "its", "this bird", "this one")
_SEEN_ON = re.compile(r"\b(?:seen|found|present|typical) (?:on|in|of)\b")
ELLIPSIS = re.compile(r"(?<!\bthe )(?<!\bthis )(?<!only )\bones?\b(?! (?:of|that|with|in)\b)|(?<='s)(?= (?:is|are)\b)")

_FIRST_LOOK = re.compile(r"\b(?:at first|initially|at a (?:glance|distance)|from (?:a distance|afar))\b")
_MAY_SEEM = re.compile(r"\b(?:may|might|can|could) (?:\w+ )?(?:look|appear|seem|read)\b")
_SEEMS = re.compile(r"\b(?:look|appear|seem)(?:s|ed)?\b")
_CORRECTS = re.compile(r"\b(?:actually|really|in fact|in reality|closer|close up|up close|turns? out)\b")
_POSSIBILITY = re.compile(r"\b(?:could|might|may|possibl[ye]|can(?! (?:\w+ )?(?:see|tell|spot|make)))\b")
_UNKNOWN = re.compile(r"\b(?:(?:don't|do not) know|(?:can't|cannot) (?:tell|say)|impossible to)\b")
_ABSENT = re.compile(r"\b(?:is|are) (?:\w+ly )?(?:absent|missing|lacking|not present)\W*$")
_UNASSERTED = re.compile(  # from the piece that has one of these to the end of its clause
    r"\b(?:(?:might|would|may|'d) (?:\w+ )?(?:expect|think|assume)|tempt\w+ to|mistaken? (?:\w+ )?for|asked about"
    r"|would (?:\w+ )?(?:have|show)|(?<='s )would|would be (?:much|far|more)|if \w+ were|chance that"
    r"|would (?:typically|normally|usually)|(?:ranges?|var(?:y|ies)) from"
    r"|(?:don't|do not) (?:think|see|believe)|(?:can't|cannot|unable to) (?:confirm|see)|wouldn't (?:call|say)"
    r"|i (?:described|said|thought|took|mistook)|checked for|going to say|none of|neither of|absent (?:is|are)|ignore"
    r"|is (?:just|only|merely) (?:an? |the )?(?:shadow|light|leaf|reflect\w+|mud|trick))\b"
)
_NOT_PLAIN = re.compile(
    "|".join(
        [
            r"[^a-z ,.-]|\..|\b(?:ones?|it is|they are|answer)\b",
            _UNASSERTED.pattern,
            _ABSENT.pattern,
            _FIRST_LOOK.pattern,
        ]
    )
)


@dataclass
class Piece:
    text: str  # with the boundary that starts it
    opener: str  # that boundary
    kind: str  # the name of its group in _BOUNDARY, if it has one
    referents: list[Referent]
    side: Side = Side.TARGET
    is_asserted: bool = True

    @property
    def named(self) -> Side | None:
        return next((one.side for one in self.referents if not one.is_pronoun), None)

    @property
    def has_verb(self) -> bool:
        return bool(_HAS_VERB.search(self.text))


def is_plain(text: str) -> bool:
    """Whether it is one sentence of one clause, with no comparison and nothing that is left unasserted."""
    return not (
        _NOT_PLAIN.search(text) or any(found.lastgroup not in (None, "relative") for found in _BOUNDARY.finditer(text))
    )


def pieces_of(sentence: str, referents: Sequence[Referent]) -> list[Piece]:
    def piece(start: int, end: int, opener: str, kind: str) -> Piece:
        own = (one for one in referents if start <= one.start < end)
        return Piece(
            sentence[start:end],
            opener,
            kind,
            [one._replace(start=one.start - start, end=one.end - start) for one in own],
        )

    inside = {place for one in referents for place in range(one.start + 1, one.end)}
    boundaries = [found for found in _BOUNDARY.finditer(sentence) if found.start() not in inside]
    starts, pieces = [0, *(found.start() for found in boundaries), len(sentence)], []
    for found, start, end in zip([None, *boundaries], starts, starts[1:], strict=False):
        opener, kind = (found[0].strip(), found.lastgroup or "") if found else ("", "")
        whole = piece(start, end, opener, kind)
        name = next((one for one in whole.referents if one.side is Side.OTHERS), None)
        # In "what sets it apart from the others is its bill", the comparison ends with their name.
        ending = _AFTER_A_COMPARISON if kind in ("contrast", "comparison", "preposition") else _BY_WHAT
        if name and (rest := ending.search(sentence, start + name.end, end)):
            pieces += [piece(start, rest.start(), opener, kind), piece(rest.start(), end, "", "stop")]
        elif name and (owner := _possessive_after(name, whole)):  # "none of the others has the target's red crown"
            pieces += [piece(start, start + owner, opener, kind), piece(start + owner, end, "", "stop")]
        else:
            pieces.append(whole)
    return pieces


def _possessive_after(name: Referent, piece: Piece) -> int | None:
    later = (one for one in piece.referents if one.side is Side.TARGET and one.start > name.end)
    return next((one.start for one in later if re.match(r"'s \w", piece.text[one.end :])), None)


def assign_sides(pieces: Sequence[Piece], main: Side, section: Side, topics: re.Pattern[str]) -> Side:
    """Return the side of the last main clause. `main` is that of a sentence which names nobody."""
    aside: Side | None = None
    in_brackets, before = False, ""
    for place, piece in enumerate(pieces):
        named = piece.named
        is_of_one_other = main is Side.OTHERS and any(
            one.is_one_other for own in pieces[:place] for one in own.referents
        )
        if (
            not named
            and piece.kind in ("stop", "clause")
            and _THEY.match(piece.text)
            and they_are_others(pieces[: place + 1], topics)
        ):
            named = Side.OTHERS
        elif (
            section is Side.TARGET
            and not is_of_one_other
            and _has_target_pronoun(piece, before)
            and not (aside and piece.kind == "relative")
        ):
            named = Side.TARGET
        if piece.opener == ")":
            aside, in_brackets = None, False
        is_fronted = piece.kind == "clause" and not re.search(r"[a-z]", before)
        if not re.search(r"[a-z]", before) and _is_foil(pieces[place:], topics):
            aside = Side.OTHERS
        elif _compares(pieces[place:], before, topics):
            is_the_target = piece.named is Side.TARGET and piece.referents[0].start <= len(f"{piece.opener} the ")
            aside = (
                Side.TARGET
                if is_the_target or (piece.named is Side.TARGET and piece.kind != "contrast")
                else Side.OTHERS
            )
        elif piece.kind == "relative" and not named and _ends_with_the_others(pieces[:place]):
            aside = Side.OTHERS
        elif piece.opener == "(":
            aside, in_brackets = named or aside or main, True
        elif named and (in_brackets or is_fronted or piece.kind == "relative"):
            aside = named
        elif named and not (aside is named and not piece.has_verb):
            main, aside = named, None
        elif aside and not (named or in_brackets) and _resumes(piece, pieces[place - 1]):
            aside = None
        piece.side = aside or main
        if (
            piece.opener == "and"
            and piece.named is Side.OTHERS
            and _SEEN_ON.search(piece.text)
            and not pieces[place - 1].referents
        ):
            pieces[place - 1].side = Side.OTHERS  # "the blue wings and red breast seen on the others"
        before += piece.text
    return main


def they_are_others(pieces: Sequence[Piece], topics: re.Pattern[str]) -> bool:
    """Whether "they" can only mean the others after these, as after "It has a red tail, unlike the others"."""
    names = [(one.side, piece.text[one.start : one.end]) for piece in pieces for one in piece.referents]
    own, text = [name for side, name in names if side is Side.TARGET], "".join(piece.text for piece in pieces)
    if not all(name in _THE_TARGET_ALONE for name in own):
        return False
    if len(own) < len(names):
        return bool(own) and (not re.search(r"\bthey(?: are|'re)\b", text) or not _has_plural(text, topics))
    return (
        pieces[-1].opener in ("while", "whereas") and not _has_plural(text, topics) and bool(re.search(r"\bit\b", text))
    )


def _has_plural(text: str, topics: re.Pattern[str]) -> bool:
    return any(topic.endswith("s") for topic in topics.findall(text))


def _is_foil(pieces: Sequence[Piece], topics: re.Pattern[str]) -> bool:
    """Whether a sentence opens as "Whereas a crow has ..., the target ..." does."""
    first = pieces[0]
    if first.opener not in ("whereas", "while", "where", "next to", "beside") or first.referents:
        return False
    topic = topics.search(first.text)
    is_about_a_part = topic and re.fullmatch(r"\w+ the (?:\w+ )?", first.text[: topic.start()])
    return not is_about_a_part and any(one.named is Side.TARGET and one.has_verb for one in pieces[1:])


def _ends_with_the_others(pieces: Sequence[Piece]) -> bool:
    last = next((piece for piece in reversed(pieces) if re.search(r"\w", piece.text)), None)
    return bool(last and any(one.side is Side.OTHERS and one.end >= len(last.text.rstrip()) for one in last.referents))


def _has_target_pronoun(piece: Piece, before: str) -> bool:
    if not (piece.referents and (first := piece.referents[0]).is_pronoun):
        return False
    if piece.text[first.start :].startswith("it") and re.search(
        r"\b(?:other|second|bottom) (?:group|row) (?:is|has)\b", before
    ):
        return False
    is_subject = not re.search(r"[a-z]{4}", piece.text[len(piece.opener) : first.start])
    return is_subject or not (piece.named or piece.kind == "preposition")


def _compares(pieces: Sequence[Piece], before: str, topics: re.Pattern[str]) -> bool:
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


def _resumes(piece: Piece, previous: Piece) -> bool:
    """Whether the main clause goes on here, after an aside."""
    rest = piece.text.removeprefix(piece.opener)
    if piece.kind in ("stop", "clause"):
        return not re.match(r"\W*(?:they|their)\b", rest)
    if piece.kind == "relative":
        return previous.text.strip() == "and"
    if piece.opener == "and":
        return not previous.text.strip(", ") and (piece.has_verb or bool(re.match(r" (?:an?|the) ", rest)))
    return piece.opener == "," and (piece.has_verb or rest.startswith(" with a"))


def mark_unasserted(pieces: Sequence[Piece]) -> None:
    """Questions, first impressions that are then corrected, and mere possibilities beside a best guess."""
    clauses: list[list[Piece]] = []
    for piece in pieces:
        if piece.kind in ("clause", "stop") or not clauses:
            clauses.append([])
        clauses[-1].append(piece)
    texts = ["".join(piece.text for piece in clause) for clause in clauses]
    for place, (clause, text) in enumerate(zip(clauses, texts, strict=True)):
        opener, earlier, later = clause[0].opener, "".join(texts[:place]), "".join(texts[place + 1 :])
        is_corrected = _CORRECTS.search(later) and not _POSSIBILITY.search(later)
        is_void = (
            opener == "whether"
            or (_POSSIBILITY.search(text) and _UNKNOWN.search(later) and " or " in text)
            or (
                opener in ("although", "though")
                and _SEEMS.search(text)
                and re.search(r"\b(?:just|only|merely)\b", text)
            )
            or (later or text).rstrip('*" ').endswith("?")
            or (is_corrected and (_SEEMS.search(text) or _FIRST_LOOK.search(text)))
            or (re.search(r"\b(?:but|yet|however)\b", later) and (_MAY_SEEM.search(text) or _FIRST_LOOK.search(text)))
            or (opener in ("although", "though", "but") and earlier.strip() and _POSSIBILITY.search(text))
        )
        condition = [clause[0], *takewhile(lambda one: one.opener != ",", clause[1:])] if opener == "if" else []
        for at, piece in enumerate(clause):
            is_void = is_void or _UNASSERTED.search(piece.text)
            piece.is_asserted = not (
                is_void or _ABSENT.search(piece.text) or (at and _FIRST_LOOK.search(piece.text))
            ) and at >= len(condition)
