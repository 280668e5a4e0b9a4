"""How a metric describes its scores to the reports and the site."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from isicbench.errors import InputError


@dataclass(frozen=True)
class Section:
    """A table of scores."""

    title: str
    note: str = ""
    breakdown: bool = False  # many small scores: a row each in a terminal, and a table of their own on the site
    heat_map: bool = False  # for a breakdown on 0–100


MAIN = Section("Scores")


@dataclass(frozen=True)
class Score:
    name: str
    heading: str = ""  # by default, the name
    meaning: str = ""  # one sentence
    digits: int = 2  # results keep six at most
    lower_is_better: bool = False
    group: str = ""  # a heading that spans neighbouring columns
    section: Section = MAIN
    has_best: bool = True  # False for a plain count, where neither more nor less is better
    title: str = ""  # where it stands without its group; by default, the group and the heading

    def __post_init__(self) -> None:
        object.__setattr__(self, "heading", self.heading or self.name)
        object.__setattr__(self, "title", self.title or f"{self.group} {self.heading}".strip())
        if not 0 <= self.digits <= 6:
            raise InputError(f"Results keep 0 to 6 digits, and {self.name} asks for {self.digits}. Scale its values.")

    def format(self, value: float) -> str:
        return f"{round(value, self.digits) + 0.0:.{self.digits}f}"

    def interval(self, low: float, high: float) -> str:
        return f"{self.format(low)} to {self.format(high)}"

    def with_interval(self, value: float, low: float, high: float) -> str:
        return f"{self.format(value)} ({self.interval(low, high)})"


class Columns(dict[str, Score]):
    """By name. A score that no metric describes, such as one in an old result, gets a plain column."""

    main: Sequence[str] = ()  # the task's main scores, with the one that ranks first

    def __missing__(self, name: str) -> Score:
        return Score(name)

    def leading(self, most: int = 6, among: Collection[str] | None = None) -> list[str]:
        """Return the scores for a narrow table: all of them if they fit, and else the task's main ones."""
        offered = [name for name in self if among is None or name in among]
        main = [name for name in self.main if name in offered]
        names = [name for name in offered if not self[name].section.breakdown] or offered
        return [*dict.fromkeys([*main, *(names if len(names) <= most or not main else ())])][:most]


def prf_columns(prefix: str, group: str, precision: str, recall: str, section: Section = MAIN) -> tuple[Score, ...]:
    """Precision, recall and F1, from the meanings of the first two."""
    meanings = {"P": precision, "R": recall, "F1": f"The harmonic mean of two scores. P: {precision} R: {recall}"}
    return tuple(
        Score(f"{prefix}_{heading.lower()}", heading, meaning, group=group, section=section)
        for heading, meaning in meanings.items()
    )


def order_columns(prefix: str, group: str, meanings: Mapping[Any, str], section: Section) -> tuple[Score, ...]:
    """Return a score for each n-gram order, such as bleu4, with the heading B4 and the title BLEU-4."""
    letter = group.split()[-1][0]
    return tuple(
        Score(f"{prefix}{order}", f"{letter}{order}", meaning, group=group, section=section, title=f"{group}-{order}")
        for order, meaning in meanings.items()
    )
