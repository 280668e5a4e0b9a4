"""The pieces that assert nothing: questions, conditions, corrected impressions, and possibilities beside a guess."""

import re
from collections.abc import Sequence
from itertools import takewhile

from isicbench.tasks.isic.readers.attribution.pieces import Piece
from isicbench.tasks.isic.readers.attribution.referents import Side

_FIRST_LOOK = re.compile(r"\b(?:at first|initially|at a (?:glance|distance)|from (?:a distance|afar))\b")
_MAY_SEEM = re.compile(r"\b(?:may|might|can|could) (?:\w+ )?(?:look|appear|seem|read)\b")
_SEEMS = re.compile(r"\b(?:look|appear|seem)(?:s|ed)?\b")
_CORRECTS = re.compile(r"\b(?:actually|really|in fact|in reality|closer|close up|up close|turns? out)\b")
_POSSIBLE = re.compile(r"\b(?:could|might|may|possibl[ye]|can(?! (?:\w+ )?(?:see|tell|spot|make)))\b")
_UNKNOWN = re.compile(r"\b(?:(?:don't|do not) know|(?:can't|cannot) (?:tell|say)|impossible to|too \w+ to)\b")
_ABSENT = re.compile(r"\b(?:is|are) (?:\w+ly )?(?:absent|missing|lacking|not present)\W*$")
_NONE_OF = re.compile(r"\b(?:none|neither) of\b")
_VOIDS_THE_REST = re.compile(  # of its clause
    r"\b(?:(?:might|would|may|'d) (?:\w+ )?(?:expect|think|assume)|tempt\w+ to|mistaken? (?:\w+ )?for|asked about"
    r"|would (?:\w+ )?(?:have|show)|(?<='s )would|would be (?:much|far|more)|would (?:typically|normally|usually)"
    r"|(?:ranges?|var(?:y|ies)) (?:from|within|across)|chance that|or possibly|absent (?:is|are)|ignore"
    r"|(?:don't|do not) (?:think|see|believe)|(?:can't|cannot|unable to) confirm|wouldn't (?:call|say|describe)"
    r"|i (?:described|said|thought|took|mistook)|wrong to (?:say|call)|checked for|going to say"
    r"|(?:is|may) (?:\w+ly )?(?:just|only|merely) (?:be )?(?:an? |the )?(?:shadow|light|leaf|reflect\w+|mud|trick))\b"
)


def is_all_asserted(clause: str) -> bool:
    return not any(pattern.search(clause) for pattern in (_VOIDS_THE_REST, _NONE_OF, _ABSENT, _FIRST_LOOK))


def mark_unasserted(pieces: Sequence[Piece]) -> None:
    clauses: list[list[Piece]] = []
    for piece in pieces:
        if piece.kind in ("clause", "stop") or not clauses:
            clauses.append([])
        clauses[-1].append(piece)
    texts = ["".join(piece.text for piece in clause) for clause in clauses]
    for place, clause in enumerate(clauses):
        opener = clause[0].opener
        is_void = _is_void(opener, "".join(texts[:place]), texts[place], "".join(texts[place + 1 :]))
        condition = 1 + len([*takewhile(lambda one: one.opener != ",", clause[1:])]) if opener == "if" else 0
        for at, piece in enumerate(clause):
            denies = piece.side is Side.TARGET and _NONE_OF.search(piece.text)
            is_void = is_void or bool(denies or _VOIDS_THE_REST.search(piece.text))
            is_afterthought = at and _FIRST_LOOK.search(piece.text)  # "dark brown, appearing black from a distance"
            piece.is_asserted = not (is_void or at < condition or is_afterthought or _ABSENT.search(piece.text))


def _is_void(opener: str, earlier: str, clause: str, later: str) -> bool:
    if (
        opener.startswith(("whether", "even"))
        or (later or clause).rstrip('*" ').endswith("?")
        or (opener == "if" and " would " in clause)
    ):
        return True
    concedes = opener in ("although", "though", "but")
    if _POSSIBLE.search(clause) and ((concedes and earlier.strip()) or _UNKNOWN.search(later)):
        return True
    if concedes and _SEEMS.search(clause) and re.search(r"\b(?:just|only|merely)\b", clause):
        return True
    is_impression = _MAY_SEEM.search(clause) or _FIRST_LOOK.search(clause)
    if is_impression and re.search(r"\b(?:but|yet|however)\b", later):
        return True
    return bool((is_impression or _SEEMS.search(clause)) and _CORRECTS.search(later) and not _POSSIBLE.search(later))
