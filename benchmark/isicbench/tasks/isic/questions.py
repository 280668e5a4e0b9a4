"""An issue in words, for prompted models and raters."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    text: str
    template: str = "{question} Answer with one short sentence that describes the image."
    part: str | None = None
    aspect: str | None = None


def as_question(issue: str) -> str:
    """`wing_color` is asked as "What is the object's wing color?"."""
    return issue if " " in issue or issue.endswith("?") else f"What is the object's {issue.replace('_', ' ')}?"
