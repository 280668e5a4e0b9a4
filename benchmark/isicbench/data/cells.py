"""What a table's cell holds where a program wrote it: a list of texts, or the mark of a missing value."""

import ast
import json
import re
import warnings
from contextlib import suppress

from isicbench.errors import InputError

# In lower case, as spreadsheets, pandas and databases write them.
MISSING = frozenset(["", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "(null)", "\\n"])
MAYBE_MISSING = frozenset(["na", "-", "--", "–", "—", "?", "."])  # NA is North America too

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_MEMBER = re.compile(rf"{_QUOTED}|-?\d+(?:\.\d+)?(?![\d.])|None|null|nan|NaN", re.DOTALL)
_MEMBERS = rf"\s*(?:(?:{_MEMBER.pattern})\s*(?:,\s*)?)*+"  # NumPy prints no commas
_LIST = re.compile(rf"\[{_MEMBERS}\]|(?=.\s*(?:{_QUOTED})\s*,)(?:\({_MEMBERS}\)|\{{{_MEMBERS}\}})", re.DOTALL)
_BROKEN_LIST = re.compile(r"""\[\s*['"{\[].*(?:\]|['"],\s*['"].*)""", re.DOTALL)


def members(cell: str, place: str) -> list[str]:
    """The members of a list as JSON, Python or NumPy prints one, or else the cell itself."""
    # Brackets around numbers alone may be an interval, such as [0, 5].
    if _LIST.fullmatch(cell) and not re.fullmatch(r"""[^'"]*\d[^'"]*""", cell):
        with suppress(SyntaxError, ValueError):
            return [_unquoted(member).strip() for member in _MEMBER.findall(cell)]
    if _BROKEN_LIST.fullmatch(cell):
        raise InputError(f"{place}: {cell[:40]} starts like a list, but is no list of texts. Give each text a row.")
    return [cell]


def texts_in(cell: str, place: str) -> list[str]:
    """The sentences in a cell: none, one, or those of a list."""
    return [text for text in members(cell, place) if text.lower() not in {*MISSING, *MAYBE_MISSING, "none"}]


def _unquoted(member: str) -> str:
    if member[0] not in "'\"":
        return member if member[-1].isdigit() else ""
    with suppress(ValueError):
        return str(json.loads(member))  # only JSON joins the two halves of an escaped emoji
    with warnings.catch_warnings(action="ignore"):  # of an unknown escape
        return str(ast.literal_eval(member))
