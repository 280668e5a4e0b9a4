"""The interface between a task's labels and the sentences about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

Claims = Mapping[str, frozenset[str]]  # issue -> the values that a caption asserts


class Language(Protocol):
    @property
    def mentions_signature(self) -> str:
        """Changes whenever `addressed` could give another answer."""

    @property
    def claims_signature(self) -> str:
        """Changes whenever `claims` could give another answer."""

    def addressed(self, caption: str) -> frozenset[str]:
        """The issues that a caption speaks to, truly or not."""

    def claims(self, caption: str) -> Claims:
        """The values that a caption asserts."""

    def part(self, issue: str) -> str:
        """The body part that an issue is about; `resolution` divides by the number of parts described."""

    def describe(self, values: Mapping[str, Sequence[str]]) -> str:
        """A sentence from which `claims` reads exactly these values."""


def join_words(words: Sequence[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


@dataclass(frozen=True)
class Question:
    text: str
    template: str = "{question} Answer with one short sentence that describes the image."
    part: str | None = None
    aspect: str | None = None


def as_question(issue: str) -> str:
    """`wing_color` is asked as "What is the object's wing color?"."""
    return issue if " " in issue or issue.endswith("?") else f"What is the object's {issue.replace('_', ' ')}?"
