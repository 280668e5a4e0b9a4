"""Yes/no issues, such as `has_wings` or "Is it striped?". A caption answers one by naming or denying its attribute."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from isicbench.tasks.isic.readers.phrases import spelling

YES_AND_NO = (("yes", "no"), ("true", "false"), ("y", "n"), ("1", "0"), ("1", "-1"), ("1.0", "0.0"))
_COUNTING = re.compile(r"(?<![a-z])(?:many|number|num|count)(?![a-z])")
_ATTRIBUTE = re.compile(
    r"(?:(?P<verb>is|are|does|do|can) (?:it |s?he |they |(?:the|this) (?P<subject>\S+) (?=\S))?)?"
    r"(?:(?P<having>there|has|have|wear(?:s|ing)?|contains?|shows?) )?(?P<without>no )?(?P<name>.+)"
)


@dataclass(frozen=True)
class Attribute:
    yes: str  # the two values, as the table spells them
    no: str
    name: str
    subject: str | None
    is_had: bool  # a thing that is had, and not a quality
    is_inverted: bool  # as `no_beard`, where naming the thing says no

    @classmethod
    def of(cls, issue: str, values: Sequence[str]) -> "Attribute | None":
        """None for an issue that is not answered by yes or no."""
        spelt, asked = {spelling(value): value for value in values}, spelling(issue.replace("_", " ")).strip("? ")
        for yes, no in YES_AND_NO:
            is_count = yes[0] == "1" and (len(spelt) < 2 or _COUNTING.search(asked))
            if spelt.keys() <= {yes, no} and not is_count and (parts := _ATTRIBUTE.fullmatch(asked)):
                name, yes, no = parts["name"], spelt.get(yes, yes), spelt.get(no, no)
                is_thing = not parts["verb"] and (" " in name or name.endswith("s") or parts["without"])
                return cls(yes, no, name, parts["subject"], bool(parts["having"] or is_thing), bool(parts["without"]))
        return None

    def wordings(self, *, with_subject: bool) -> Iterator[tuple[str, str]]:
        """Phrases, each with the value that it claims."""
        present = self.no if self.is_inverted else self.yes
        if with_subject and self.subject:
            yield f"{self.name} {self.subject}", present
            yield from ((self.sentence(value), value) for value in (self.yes, self.no))
            return
        yield self.name, present
        if (stem := re.sub(r"(?<=\w{3})(?:ed|ing|es)$", "", self.name)) != self.name:  # "smiling" is also "smile"
            yield from ((stem + ending, present) for ending in ("", "e", "ed", "ing"))
        if len(words := self.name.split()) == 2:  # "big nose" is also "nose is big"
            for verb in ("is", "are"):
                yield f"{words[1]} {verb} {words[0]}", present
                yield f"{words[1]} {verb} not {words[0]}", self.opposite(present)

    def sentence(self, value: str) -> str:
        is_present = (value == self.yes) != self.is_inverted
        verb = (("is not", "is"), ("has no", "has"))[self.is_had][is_present]
        name = self.name if is_present or not self.is_had else re.sub(r"^(?:an?|any) ", "", self.name)
        return f"{f'the {self.subject}' if self.subject else 'it'} {verb} {name}"

    def opposite(self, value: str) -> str:
        return self.no if value == self.yes else self.yes
