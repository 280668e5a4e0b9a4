"""The ISIC paper's window classifier: which issues does a caption address?"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

_WINDOW = 3
_TOKEN = re.compile(r"\w+(?:-\w+)*|'s\b|[^\w\s]")


def part_and_aspect(issue: str) -> tuple[str, str]:
    """`has_upper_tail_color` is about (`upper_tail`, `color`)."""
    part, _, aspect = issue.removeprefix("has_").rpartition("_")
    return part, aspect


class WindowClassifier:
    """An issue is addressed where one of its aspect words is among the three tokens before a part word."""

    def __init__(self, words: Mapping[str, Any], issues: Iterable[str]) -> None:
        self._issues_of_word: dict[str, list[tuple[str, frozenset[str]]]] = defaultdict(list)
        for issue in issues:
            part, aspect = part_and_aspect(issue)
            for word in words["parts"][part]:
                for form in (word, words["irregular_plurals"].get(word) or _plural(word)):
                    self._issues_of_word[form].append((issue, frozenset(words["aspects"][aspect])))

    def addressed(self, caption: str) -> frozenset[str]:
        tokens = _TOKEN.findall(caption.lower())
        return frozenset(
            issue
            for position, token in enumerate(tokens)
            for issue, aspect_words in self._issues_of_word.get(token, ())
            if not aspect_words.isdisjoint(tokens[max(0, position - _WINDOW) : position])
        )


def _plural(word: str) -> str:
    return f"{word[:-1]}ies" if word.endswith("y") else f"{word}s"
