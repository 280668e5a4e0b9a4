"""Taking out of a caption the capitals and the punctuation that would tell a person's from a speaker's."""

from collections import Counter
from collections.abc import Callable, Sequence

import regex

_MEANINGFUL = r"""
    (?<=\w) [-'/@] (?=\w)             # red-brown, km/h
  | (?<=\d) [^\w\s] (?=\d)            # 2.5, 1/2, 5–10
  | (?<![\w)-]) [-–] (?=[.\p{Sc}]?\d) # -5
  | (?<![\w.]) \. (?=\d)              # .5
  | (?<=\w) (?:[-–](?![-–])|\#+)(?!\w) # A-, C#
  | \# (?=\w)                         # the number in #1
  | [%‰&§′″] | !(?==)
"""
_MARK = r"[\p{P}`]"


def blinded(text: str, choices: Sequence[str], reading: Callable[[str], object]) -> str:
    """Return the barest form of a caption that keeps the `choices` whole, and in which `reading` finds the same."""
    text = text.replace("’", "'")
    # "Hat? No. Beard? Yes." says something else without its marks.
    punctuated = _reduced(text, choices, r"(?<=\w)[.!](?=\s*$)")
    forms, claims = (_reduced(text, choices, _MARK), punctuated), reading(text)
    return next((form for form in forms if reading(form) == claims), text)


def _reduced(text: str, choices: Sequence[str], unwanted: str) -> str:
    """In lower case and without the marks that are `unwanted`, but for what tells two choices apart."""
    lowered = Counter(choice.lower() for choice in choices)
    cased = {choice for choice in choices if lowered[choice.lower()] > 1}  # mW and MW
    whole = [choice.replace("’", "'") for choice in choices if choice in cased or regex.search(_MARK, choice)]
    pattern = rf"(?<!\w)\L<whole>(?!\w) | {_MEANINGFUL} | (?P<mark>{unwanted}) | [^\W_]+"

    def reduced(match: regex.Match[str]) -> str:
        return " " if match["mark"] else match[0] if match[0] in cased else match[0].lower()

    # A named list that is empty would match everywhere.
    found = regex.compile(pattern, regex.VERBOSE | regex.IGNORECASE, whole=whole or ["\0"]).sub(reduced, text)
    lines = (" ".join(line.split()) for line in found.splitlines())
    return (" " if unwanted == _MARK else "\n").join(filter(None, lines))
