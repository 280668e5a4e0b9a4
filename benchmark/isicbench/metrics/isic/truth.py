"""This project's ISIC metrics: is what a caption says about the issue true, beyond guessing?"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from isicbench.metrics.base import LOST_BECAUSE, Floats, Metric, ratio
from isicbench.metrics.columns import Score
from isicbench.metrics.isic.losses import lost_because
from isicbench.tasks import Task
from isicbench.tasks.isic.cub import CubTask
from isicbench.tasks.isic.language import Claims
from isicbench.tasks.isic.readers import phrases
from isicbench.tasks.isic.readers.bird_language import BirdLanguage
from isicbench.tasks.isic.split import IsicSplit

_FALSE_CLAIM = 0.01  # the least that one costs, where there is no gain to thin out
_MANY = 0.2  # a share of the texts


class ClaimTruth(Metric[IsicSplit]):
    family = "claims"
    version = 3
    kinds = ("isic",)
    detail_fields = ("claims", LOST_BECAUSE)
    columns = (
        Score(
            "resolution", meaning="Whether what a caption says about the issue is true, beyond guessing: 0 is chance."
        ),
        Score("accuracy", meaning="The share of the values claimed for the issue that are true, and 0 for no claim."),
        Score("answered", meaning="The share of captions that claim a value for their issue."),
        Score("false_claims", meaning="The share of claims, on any issue, that are false.", lower_is_better=True),
    )

    @classmethod
    def validation(cls, task: Task, name: str) -> Path | None:
        account = "truth_of_birds.html" if isinstance(task, CubTask) else "truth.html"
        return Path(__file__).with_name(account) if name == "resolution" else None

    def depends_on(self) -> Sequence[str]:
        return [self.split.task.language.claims_signature]

    def covers(self, unit: str) -> bool:
        return unit in self.split.labels

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        rows = np.zeros((len(units), 6))
        for row, image in zip(rows, units, strict=True):
            if self.covers(image):
                items = [self._item(image, *answer) for answer in self.split.answers(image, texts)]
                row[:] = [sum(column) for column in zip(*items, strict=True)]
        return rows

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        resolution, accuracy, answered, items, false, claims = np.moveaxis(sums, -1, 0)
        shares = ratio(resolution, items), ratio(accuracy, items), ratio(answered, items), ratio(false, claims)
        return {name: 100 * share for name, share in zip(self.names, shares, strict=True)}

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        if not isinstance(language := self.split.task.language, BirdLanguage):
            return []
        counts = Counter(text for text in texts.values() if text.strip())
        partless = sum(count for text, count in counts.items() if not language.names_part(text))
        if partless <= _MANY * len(texts):
            return []
        return [
            f"{partless:,} of {len(texts):,} texts name no body part that an issue is about, so they "
            'claim nothing. Ask for a sentence that names it, such as "This bird has black wings."'
        ]

    def details(self, item: str, text: str) -> dict[str, Any]:
        image, asked = self.split.unit_of(item), self.split.issue_of(item)
        claims = {issue: values for issue, values in self._claims(asked, text).items() if values}
        has_false = any(values - self._true(image, issue) for issue, values in claims.items())
        reason = lost_because(
            claims=bool(claims),
            on_issue=asked in claims,
            right=not self._true(image, asked).isdisjoint(claims.get(asked, ())),
            too_many=has_false or self._other_parts(asked, list(claims)) > 0,
        )
        is_scored = self.covers(image) and self.scores(item)
        listed = {issue: sorted(values) for issue, values in claims.items()}
        return {"claims": listed, LOST_BECAUSE: reason if is_scored else None}

    def reading(self, item: str, text: str) -> str:
        task, image = self.split.task, self.split.unit_of(item)
        claims = [
            task.claim_title(issue, value)
            + ((" ✓" if value in self._true(image, issue) else " ✗") if self.covers(image) else "")
            for issue, values in self.details(item, text)["claims"].items()
            for value in values
        ]
        return "; ".join(claims) or "none"

    def _claims(self, issue: str, text: str) -> Claims:
        return self.split.task.language.claims(text)

    def _item(self, image: str, issue: str, text: str) -> tuple[float, ...]:
        claims = self._claims(issue, text)
        true = {on: values.intersection(self._true(image, on)) for on, values in claims.items()}
        false = {on: len(values) - len(true[on]) for on, values in claims.items()}
        false_elsewhere, resolution, accuracy = sum(false.values()) - false.get(issue, 0), 0.0, 0.0
        if answer := claims.get(issue):
            accuracy = len(true[issue]) / len(answer)
            # False claims thin out a gain, but not the loss of a wrong answer.
            is_wrong = bool(self._true(image, issue)) and not true[issue]
            chances = (
                max(self._base_rates.get((issue, value), 0), is_wrong * _FALSE_CLAIM) for value in sorted(answer)
            )
            surplus = len(true[issue]) - sum(chances)
            said = (1 if is_wrong else len(answer)) + self._other_parts(issue, [on for on in true if true[on]])
            resolution = surplus / (said + (false_elsewhere if surplus > 0 else 0))
        resolution -= _FALSE_CLAIM * false_elsewhere
        return resolution, accuracy, bool(answer), 1, sum(false.values()), sum(map(len, claims.values()))

    def _other_parts(self, issue: str, issues: Sequence[str]) -> int:
        return len({self.split.task.language.part(on) for on in (issue, *issues)}) - 1

    def _true(self, image: str, issue: str) -> set[str]:
        labelled = self.split.true_values(image, issue)
        return {*labelled, *(self.split.task.implied.get(value, value) for value in labelled)}

    @cached_property
    def _base_rates(self) -> dict[tuple[str, str], float]:
        """How often each value is true, over the images of all the split's items with its issue."""
        pairs = [(image, issue) for _, image, issue in self.split.pairs() if self.covers(image)]
        items = Counter(issue for _, issue in pairs)
        true = Counter((issue, value) for image, issue in pairs for value in self._true(image, issue))
        return {(issue, value): count / items[issue] for (issue, value), count in true.items()}


class StatedAnswers(ClaimTruth):
    """A caption's claims are the question's answers that it holds. No word says yes or no, so those go unscored."""

    family = "answers"
    version = 3

    @classmethod
    def validation(cls, task: Task, name: str) -> Path | None:
        return super().validation(task, name) and Path(__file__).with_name("answers.html")

    def depends_on(self) -> Sequence[str]:
        return [phrases.SIGNATURE]

    def covers(self, unit: str) -> bool:
        return any(issue in self._phrases for issue in self.split.issues[unit])

    def scores(self, item: str) -> bool:
        return self.split.issue_of(item) in self._phrases

    def weights(self, item_rows: Floats) -> Floats:
        return item_rows[:, 3]

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        unscored = sum(not self.scores(item) for item in texts)
        return [f"{unscored:,} of {len(texts):,} items are yes/no questions, which get no score."] if unscored else []

    def _claims(self, issue: str, text: str) -> Claims:
        return {issue: self._phrases[issue].meanings(text)} if issue in self._phrases else {}

    def _item(self, image: str, issue: str, text: str) -> tuple[float, ...]:
        return super()._item(image, issue, text) if issue in self._phrases else (0,) * 6

    def _other_parts(self, issue: str, issues: Sequence[str]) -> int:
        return 0

    @cached_property
    def _phrases(self) -> dict[str, phrases.Phrases[str]]:
        """The possible answers of each question that is scored."""
        scored = {question: own for question, own in self.split.task.values.items() if "yes" not in own}
        return {question: phrases.Phrases(zip(own, own, strict=True)) for question, own in scored.items()}
