"""Yes/no issues, such as `has_wings` or "Is it striped?". A caption answers one by naming or denying its attribute."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from isicbench.tasks.isic.answers import spelling

_YES_AND_NO = (("yes", "no"), ("true", "false"), ("y", "n"), ("1", "0"), ("1", "-1"))
_COUNTING = re.compile(r"(?<![a-z])(?:many|number|num|count)(?![a-z])")
_ATTRIBUTE = re.compile(
    r"(?:(?:is|are|does|do|can) (?:it |s?he |they |(?:the|this) (?P<subject>\S+) (?=\S))?)?"
    r"(?:(?P<having>there|has|have|wear(?:s|ing)?|contains?|shows?) )?(?P<name>.+)"
)


@dataclass(frozen=True)
class Attribute:
    yes: str  # the two values, as the table spells them
    no: str
    name: str
    subject: str | None
    is_had: bool  # a thing that is had, and not a quality

    @classmethod
    def of(cls, issue: str, values: Sequence[str]) -> "Attribute | None":
        """None for an issue that is not answered by yes or no."""
        spelt, asked = {spelling(value): value for value in values}, spelling(issue.replace("_", " ")).strip("? ")
        for yes, no in _YES_AND_NO:
            is_count = yes == "1" and (len(spelt) < 2 or _COUNTING.search(asked))
            if spelt.keys() <= {yes, no} and not is_count and (parts := _ATTRIBUTE.fullmatch(asked)):
                return cls(
                    spelt.get(yes, yes), spelt.get(no, no), parts["name"], parts["subject"], bool(parts["having"])
                )
        return None

    def wordings(self, *, with_subject: bool) -> Iterator[tuple[str, str]]:
        """Phrases, each with the value that it claims. "Striped" is also "stripes", and "smiling" also "smile"."""
        if with_subject and self.subject:
            yield f"{self.name} {self.subject}", self.yes
            yield from ((self.sentence(value), value) for value in (self.yes, self.no))
            return
        yield self.name, self.yes
        if (stem := re.sub(r"(?<=\w{3})(?:ed|ing|es)$", "", self.name)) != self.name:
            yield from ((stem + ending, self.yes) for ending in ("", "e", "ed", "ing"))

    def sentence(self, value: str) -> str:
        verb = (("is not", "is"), ("has no", "has"))[self.is_had][value == self.yes]
        name = self.name if value == self.yes or not self.is_had else re.sub(r"^(?:an?|any) ", "", self.name)
        return f"{f'the {self.subject}' if self.subject else 'it'} {verb} {name}"

    def opposite(self, value: str) -> str:
        return self.no if value == self.yes else self.yes
