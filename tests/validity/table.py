"""The table that `make validity` prints row by row, and the targets that `meaning` must meet."""

import isicbench
from validity import figures


class Table:
    def __init__(self, names, judge):
        self.names, self.judge = [*names, *(["judge"] if judge else [])], judge
        self.rows, self.targets, self.notes = [], [], []
        print(figures.heading(self.names))

    def score(self, texts):
        return isicbench.score(texts, "muse", "val", metrics=self.names, partial=True, judge=self.judge)

    def add(self, group, label, estimates, digits=1, rating=None, **target):
        own = {
            name: [round(one.value, digits) + 0.0, round((one.high - one.low) / 2, digits)]
            for name in self.names
            if (one := estimates.get(name))
        }
        rated = None if rating is None else round(rating, digits)
        self.rows.append({"label": label, "group": group, "digits": digits, "rating": rated, "scores": own})
        print(figures.line(self.rows[-1], self.names), flush=True)
        self.expect(label, estimates["meaning"].value, **target)

    def add_texts(self, group, label, texts, **details):
        self.add(group, label, (result := self.score(texts)).scores, **details)
        return result

    def expect(self, label, value, **target):
        if target:
            self.targets.append((label, value, target))
