"""The puzzles' metric: does a caption state the answer, and little else?"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from isicbench.metrics.base import LOST_BECAUSE, Floats, Metric, items_of, ratio, sum_by_unit
from isicbench.metrics.columns import Score
from isicbench.metrics.isic.losses import lost_because
from isicbench.metrics.isic.truth import ClaimTruth
from isicbench.tasks import Task
from isicbench.tasks.isic.puzzles.birds import BirdPuzzles
from isicbench.tasks.isic.puzzles.split import PuzzleSplit


class Solved(Metric[PuzzleSplit]):
    family = "puzzles"
    kinds = ("isic",)
    figures_of = ClaimTruth.family
    of_several_texts = ("pairs_solved",)
    detail_fields = ("claims", LOST_BECAUSE)
    columns = (
        Score("solved", meaning="Whether a caption states the puzzle's answer, divided by its number of claims."),
        Score("pairs_solved", meaning="Whether both puzzles of a target are solved: the product of their credits."),
        Score("answer_stated", meaning="The share of captions that state the answer, whatever else they claim."),
        Score("claims_made", meaning="The mean number of claims in a caption. One is enough.", has_best=False),
    )

    @classmethod
    def validation(cls, task: Task, name: str) -> Path | None:
        account = "solved_on_birds.html" if isinstance(task, BirdPuzzles) else "solved.html"
        return Path(__file__).with_name(account) if name == "solved" else None

    def unavailable(self) -> str | None:
        return None if isinstance(self.split, PuzzleSplit) else f"{self.split.task.name} has no puzzles."

    def depends_on(self) -> Sequence[str]:
        return [self.split.task.language.claims_signature]

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        return self.rows_within(units, texts, texts)

    def rows_within(self, units: Sequence[str], part: Mapping[str, str], texts: Mapping[str, str]) -> Floats:
        items, rows = items_of(self.split, units, part), []
        for item in items:
            credit, partner = self._credit(item, part[item]), self.split.partner[item]
            of_pair = credit * self._credit(partner, texts[partner]) if partner in texts else 0
            rows.append((credit, of_pair, credit > 0, len(self._claims(part[item])), 1, partner in texts))
        return sum_by_unit(self.split, units, items, np.array(rows, dtype=float))

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        credit, of_pairs, stated, claims, items, paired = np.moveaxis(sums, -1, 0)
        shares = ratio(credit, items), ratio(of_pairs, paired), ratio(stated, items)
        return dict(zip(self.names, (*(100 * share for share in shares), ratio(claims, items)), strict=True))

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        task, found = self.split.task, []
        if (silent := sum(bool(text.strip()) and not self._claims(text) for text in texts.values())) > len(texts) / 5:
            example = task.describe({(issue := self.split.asked_issues[0]): task.values[issue][:1]})
            found.append(f"{silent:,} of {len(texts):,} texts claim no value. Ask for a sentence such as {example!r}.")
        if alone := sum(self.split.partner[item] not in texts for item in texts):
            found.append(f"pairs_solved leaves out {alone:,} of {len(texts):,} puzzles, whose pairs are not whole.")
        return found

    def details(self, item: str, text: str) -> dict[str, Any]:
        claims, puzzle = self.split.task.language.claims(text), self.split.puzzles[item]
        credit = self._credit(item, text)
        on_issue = credit > 0 or bool(claims.get(puzzle.issue))
        reason = lost_because(claims=any(claims.values()), on_issue=on_issue, right=credit > 0, too_many=credit < 1)
        return {"claims": {issue: sorted(values) for issue, values in claims.items()}, LOST_BECAUSE: reason}

    def reading(self, item: str, text: str) -> str:
        answer, title = self._key(*self.split.puzzles[item].answer), self.split.task.claim_title
        claims = ((issue, value) for issue, values in self.details(item, text)["claims"].items() for value in values)
        return "; ".join(title(*claim) + (" ✓" if self._key(*claim) == answer else "") for claim in claims) or "none"

    def _credit(self, item: str, text: str) -> float:
        claims = self._claims(text)
        return (self._key(*self.split.puzzles[item].answer) in claims) / max(1, len(claims))

    def _claims(self, text: str) -> set[tuple[str, str]]:
        claims = self.split.task.language.claims(text)
        return {self._key(issue, value) for issue, values in claims.items() for value in values}

    def _key(self, issue: str, value: str) -> tuple[str, str]:
        """Return a key for claims that count once, such as the two that "a black tail" makes."""
        issue, value = self.split.twins.get((issue, value), (issue, value))
        return self.split.task.language.part(issue), value
