"""This project's metric for VQA's issues: does a caption state the true answer, beyond guessing?"""

from collections.abc import Mapping, Sequence

from isicbench.metrics.base import Floats
from isicbench.metrics.isic.truth import ClaimTruth
from isicbench.tasks.isic import answers


class StatedAnswers(ClaimTruth):
    """A caption's claims are the question's answers that it holds. No word says yes or no, so those go unscored."""

    family = "answers"
    version = 1

    def depends_on(self) -> Sequence[str]:
        return [answers.SIGNATURE]

    def covers(self, unit: str) -> bool:
        return any(map(self._scored, self.split.issues[unit]))

    def scores(self, item: str) -> bool:
        return self._scored(item.rpartition("#")[2])

    def weights(self, item_rows: Floats) -> Floats:
        return item_rows[:, 3]

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        unscored = sum(not self.scores(item) for item in texts)
        return [f"{unscored:,} of {len(texts):,} items are yes/no questions, which get no score."] if unscored else []

    def _item(self, image: str, issue: str, text: str) -> tuple[float, ...]:
        if not self._scored(issue):
            return (0,) * 6
        found = answers.stated(text, self.split.task.values[issue])
        return self._row(image, issue, {issue: found}, parts=1)

    def _scored(self, question: str) -> bool:
        return "yes" not in self.split.task.values[question]
