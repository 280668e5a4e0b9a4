"""The ISIC paper's metrics: which issues do the captions address?"""

from collections.abc import Mapping, Sequence

import numpy as np

from isicbench.metrics.base import Floats, Metric, precision_recall_f1
from isicbench.tasks.isic.split import IsicSplit


class Alignment(Metric[IsicSplit]):
    """Does a caption address its item's issue, and no other?"""

    family = "alignment"
    version = 1
    names = ("alignment_p", "alignment_r", "alignment_f1")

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
    version = 1

    @property
    def names(self) -> Sequence[str]:
        per_issue = [f"coverage_f1_{issue}" for issue in self.split.task.values]
        return ["coverage_p", "coverage_r", "coverage_f1", *per_issue]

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
