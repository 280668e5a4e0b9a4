"""This project's metric for VQA's issues: does a caption state the true answer, beyond guessing?"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from isicbench.metrics.base import Floats
from isicbench.metrics.isic.truth import ClaimTruth
from isicbench.tasks import Task
from isicbench.tasks.isic.language import Claims
from isicbench.tasks.isic.readers import phrases


class StatedAnswers(ClaimTruth):
    """A caption's claims are the question's answers that it holds. No word says yes or no, so those go unscored."""

    family = "answers"
    version = 3

    @classmethod
    def validation(cls, task: Task[Any], name: str) -> Path | None:
        return super().validation(task, name) and Path(__file__).with_name("answers.html")

    def depends_on(self) -> Sequence[str]:
        return [phrases.SIGNATURE]

    def covers(self, unit: str) -> bool:
        return any(map(self._scored, self.split.issues[unit]))

    def scores(self, item: str) -> bool:
        return self._scored(self.split.issue_of(item))

    def weights(self, item_rows: Floats) -> Floats:
        return item_rows[:, 3]

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        unscored = sum(not self.scores(item) for item in texts)
        return [f"{unscored:,} of {len(texts):,} items are yes/no questions, which get no score."] if unscored else []

    def _claims(self, issue: str, text: str) -> Claims:
        return {issue: self._phrases[issue].meanings(text)} if self._scored(issue) else {}

    def _item(self, image: str, issue: str, text: str) -> tuple[float, ...]:
        return super()._item(image, issue, text) if self._scored(issue) else (0,) * 6

    def _other_parts(self, issue: str, issues: Sequence[str]) -> int:
        return 0

    def _scored(self, question: str) -> bool:
        return question in self._phrases

    @cached_property
    def _phrases(self) -> dict[str, phrases.Phrases[str]]:
        """By question, for those that are scored."""
        scored = {question: own for question, own in self.split.task.values.items() if "yes" not in own}
        return {question: phrases.Phrases(zip(own, own, strict=True)) for question, own in scored.items()}
