"""How a question's choices are shown, and which of them an answer means. No two ever become one."""

import re
from collections import Counter
from collections.abc import Sequence

WORD_JOINER = "\u2060"  # invisible, unlike the usual apostrophe, and no spreadsheet trims it
_BROKEN_BAR = "¦"
_AS_TYPED = str.maketrans({WORD_JOINER: None, _BROKEN_BAR: "|", "−": "-"})


def labels(choices: Sequence[str]) -> list[str]:
    """The choices with spaces for their underscores, unless that hides one or makes it look like another."""
    spaced = [" ".join(choice.replace("_", " ").split()) for choice in choices]
    counts = Counter(spaced)
    return [label if label and counts[label] == 1 else choice for choice, label in zip(choices, spaced, strict=True)]


def in_one_cell(choices: Sequence[str]) -> str:
    return "|".join(choice.replace("|", _BROKEN_BAR) for choice in choices)


def meant(answer: str, choices: Sequence[str]) -> list[str]:
    """The choices that an answer may stand for, under the strictest comparison that finds any."""
    for form in (str, _as_typed, _loosely):
        if found := [one for one, label in zip(choices, labels(choices), strict=True) if form(answer) == form(label)]:
            return found
    return []


def _as_typed(text: str) -> str:
    return text.translate(_AS_TYPED).strip()


def _loosely(text: str) -> str:
    """A spreadsheet may keep the apostrophe that guards -5, and pandas writes 5.0 for 5."""
    words = " ".join(_as_typed(text).replace("_", " ").lower().split())
    return re.sub(r"^'(?=[-+=@])|(?<=\d)\.0$", "", words)
