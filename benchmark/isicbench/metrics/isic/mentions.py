"""The ISIC paper's metrics: which issues do the captions address?"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from isicbench.metrics.base import Floats, Metric, precision_recall_f1
from isicbench.metrics.columns import Score, Section, prf_columns
from isicbench.tasks.isic.split import IsicSplit

_BY_ISSUE = "coverage_f1_"
_ISSUES = Section("Coverage F1 by issue", breakdown=True, heat_map=True)


class Alignment(Metric[IsicSplit]):
    """Does a caption address its item's issue, and no other?"""

    family = "alignment"
    kinds = ("isic",)
    columns = prf_columns(
        "alignment",
        "alignment",
        "Of the issues that the captions address, the share that were asked for.",
        "The share of captions that address their item's issue, truly or not.",
    )

    def depends_on(self) -> Sequence[str]:
        return [self.split.task.language.mentions_signature]

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        addressed = self.split.task.language.addressed
        rows = []
        for image in units:
            found = [(issue, addressed(text)) for issue, text in self.split.answers(image, texts)]
            hits = sum(issue in issues for issue, issues in found)
            rows.append((hits, sum(len(issues) for _, issues in found), len(found)))
        return np.array(rows, dtype=float)

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        return dict(zip(self.names, precision_recall_f1(*np.moveaxis(sums, -1, 0)), strict=True))

    def weights(self, item_rows: Floats) -> Floats:
        return item_rows[:, 1] + item_rows[:, 2]  # F1's denominator


class Coverage(Metric[IsicSplit]):
    """Do an image's captions, taken together, address the issues for which it has a value?"""

    family = "coverage"
    kinds = ("isic",)
    by_item = False
    columns = prf_columns(
        "coverage",
        "coverage",
        "Of the issues that an image's captions address, the share for which it has a value.",
        "Of the issues for which an image has a value, the share that its captions address.",
    )

    @property
    def names(self) -> Sequence[str]:
        return [*super().names, *(f"{_BY_ISSUE}{issue}" for issue in self.split.task.values)]

    @classmethod
    def column(cls, task: Any, name: str) -> Score | None:
        if not name.startswith(_BY_ISSUE):
            return super().column(task, name)
        title = task.issue_title(name.removeprefix(_BY_ISSUE))
        return Score(name, title, f"Coverage F1 on the issue {title} alone.", section=_ISSUES)

    def depends_on(self) -> Sequence[str]:
        return [self.split.task.language.mentions_signature]

    def covers(self, unit: str) -> bool:
        return unit in self.split.labels

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        task = self.split.task
        rows = np.zeros((len(units), 3, len(task.values)))
        for row, image in zip(rows, units, strict=True):
            if self.covers(image):
                addressed = {
                    issue for _, text in self.split.answers(image, texts) for issue in task.language.addressed(text)
                }
                row[1] = [issue in addressed for issue in task.values]
                row[2] = [issue in self.split.labels[image] for issue in task.values]
        rows[:, 0] = rows[:, 1] * rows[:, 2]
        return rows.reshape(len(units), -1)

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        counts = np.moveaxis(sums.reshape(*sums.shape[:-1], 3, -1), -2, 0)  # hits, predicted, true
        per_issue = np.moveaxis(precision_recall_f1(*counts)[2], -1, 0)
        return dict(zip(self.names, [*precision_recall_f1(*counts.sum(-1)), *per_issue], strict=True))
