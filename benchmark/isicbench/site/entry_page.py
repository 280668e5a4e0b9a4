"""What an entry's page says of it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from isicbench.board.state import Entry
from isicbench.board.submitted import REFERENCE
from isicbench.scoring.results import WHOLE
from isicbench.scoring.rows import Row
from isicbench.site.views import View

_ITEMS = 3


@dataclass(frozen=True)
class Standing:
    row: Row
    beats: list[Row]
    beaten_by: list[Row]
    level_with: list[Row]


class ScoredItem(NamedTuple):
    id: str
    text: str
    value: float


def standing(view: View, slug: str) -> Standing | None:
    place = next((place for place, row in enumerate(view.entries) if row.slug == slug), None)
    if place is None:
        return None
    winners, found = view.ranking.beaten_by, Standing(view.entries[place], [], [], [])
    for other, row in enumerate(view.entries):
        if other in winners[place]:
            found.beaten_by.append(row)
        elif other != place:
            (found.beats if place in winners[other] else found.level_with).append(row)
    return found


def subset_ranks(views: Sequence[View], slug: str) -> list[tuple[View, Row]]:
    """Its row on each subset's board that ranks it."""
    return [(view, row) for view in views if view.subset != WHOLE for row in view.entries if row.slug == slug]


def best_and_worst(view: View, entry: Entry) -> tuple[list[ScoredItem], list[ScoredItem]]:
    """Return an entry's best and worst items by the ranking score, without repeating a text."""
    values, texts = entry.stored.items.values[view.score.name], list(entry.texts.items())
    weights = entry.stored.items.weights[view.score.name]
    best_first = np.argsort(np.multiply(values, 1 if view.score.lower_is_better else -1), kind="stable").tolist()

    def first_few(order: Sequence[int]) -> list[ScoredItem]:
        by_text: dict[str, ScoredItem] = {}
        for place in order:
            if weights[place] and len(by_text) < _ITEMS:
                by_text.setdefault(texts[place][1], ScoredItem(*texts[place], values[place]))
        return list(by_text.values())

    half = (len(best_first) + 1) // 2
    return first_few(best_first[:half]), first_few(best_first[: half - 1 : -1])


def commands(entry: Entry, task: str) -> list[str]:
    """How to reproduce an entry. Only the reference systems are at hand to run."""
    result, record = entry.result, entry.source.header.run
    lines = [["isicbench", "score", entry.source.file, "--task", task]]
    if record and entry.source.file.startswith(REFERENCE):
        chosen = {"split": result.split, "profile": record.get("profile", "cpu"), "seed": record.get("seed", 0)}
        defaults = {"split": "test", "profile": "cpu", "seed": 0}
        options = [word for key, value in chosen.items() if value != defaults[key] for word in (f"--{key}", str(value))]
        options += ["--ablate", ",".join(result.ablations)] if result.ablations else []
        lines.insert(0, ["isicbench", "run", "--system", result.system, "--task", task, *options])
    return [shlex.join(line) for line in lines]
