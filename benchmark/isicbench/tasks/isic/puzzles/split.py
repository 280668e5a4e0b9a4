"""A split of puzzles. Its unit is a target, and its items come in pairs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

from isicbench.support import files
from isicbench.tasks.isic.issues import IssueTask
from isicbench.tasks.isic.puzzles.builder import EASY_LEAD, Puzzle
from isicbench.tasks.isic.puzzles.evidence import Property
from isicbench.tasks.isic.split import IsicItem, IsicSplit, Labels, Pool
from isicbench.tasks.item import Setting

_RULE = "Exactly one property is true of every image in Group A and of none in Group B. It is one of these: {issues}. "
_ASK = "In one short sentence, name that property and say what it is for {}. Say nothing else."


@dataclass(frozen=True)
class PuzzleItem(IsicItem):
    issues: str = field(default="", repr=False, compare=False)  # all that the task's puzzles may be about, in words
    prompt: str = field(default="", repr=False, compare=False)  # the task's own way to pose a puzzle

    def comparison_prompt(self) -> str:
        if self.issue:
            return super().comparison_prompt()
        return self.prompt or _RULE + _ASK.format("the target" if self.image else "Group A")

    def prompt_fields(self) -> dict[str, str | None]:
        return super().prompt_fields() | {"issues": self.issues}


class PuzzleSplit(IsicSplit):
    seals_each_item = True

    def __init__(
        self,
        task: IssueTask[IsicSplit],
        name: str,
        puzzles: Sequence[Puzzle],
        labels: Labels,
        asked: Mapping[str, str],
        twins: Mapping[Property, Property],
    ) -> None:
        """Neighbours in `puzzles` are a pair. `asked` has each issue that a puzzle may be about, with its subset."""
        self.asked_issues, self.twins = list(asked), twins
        ids = [f"{one.target}#puzzle-{files.digest([one.cell, one.distractors])[:8]}" for one in puzzles]
        self.puzzles = dict(sorted(zip(ids, puzzles, strict=True), key=lambda pair: pair[0]))
        self.partner = {item: ids[place ^ 1] for place, item in enumerate(ids)}
        units, subsets = defaultdict(list), defaultdict(set)
        for item, puzzle in self.puzzles.items():
            units[puzzle.target].append(item)
            for subset in filter(None, (asked[puzzle.issue], "easy" if puzzle.lead >= EASY_LEAD else "hard")):
                subsets[subset].add(item)
        shown = {image for puzzle in puzzles for image in (*puzzle.cell, *puzzle.distractors)}
        issues = {image: [self.puzzles[item].issue for item in units.get(image, ())] for image in shown}
        super().__init__(task, name, issues, labels, ids=units)
        self.subsets = {subset: subsets[subset] for subset in task.spec.about_subsets if subset in subsets}

    def issue_of(self, item: str) -> str:
        return self.puzzles[item].issue

    def model_answer(self, item: str) -> str:
        puzzle = self.puzzles[item]
        return self.task.describe({puzzle.issue: [puzzle.value]})

    def answer_key(self, item: str) -> dict[str, Any]:
        puzzle = self.puzzles[item]
        return {**super().answer_key(item), "issue": puzzle.issue, "values": [puzzle.value]}

    def gold(self, item: str) -> dict[str, str]:
        puzzle = self.puzzles[item]
        return {"answer": self.task.claim_title(puzzle.issue, puzzle.value)}

    def setting(self, item: str, track: str) -> Setting:
        puzzle = self.puzzles[item]
        grouping = f"One property sets the cell apart. It is the {self.task.claim_title(puzzle.issue, puzzle.value)}."
        sides = (list(map(self._picture, side)) for side in (puzzle.cell, puzzle.distractors))
        return Setting(self.task.question(puzzle.issue).text, grouping, *sides)

    def item_record(self, item: str, text: str) -> dict[str, Any]:
        return {
            **super().item_record(item, text),
            "true_values": [self.puzzles[item].value],
            "pair": self.partner[item],
        }

    def frozen_content(self) -> Any:
        return {item: [*astuple(puzzle), self.partner[item]] for item, puzzle in self.puzzles.items()}

    def items(self, uses: Collection[str]) -> list[IsicItem]:
        is_named, issues = "issue-name" in uses, ", ".join(map(self.task.issue_title, self.asked_issues))
        return [
            PuzzleItem(
                item,
                self._picture(puzzle.target) if "image" in uses else None,
                puzzle.issue if is_named else None,
                value=self._pool(item) if "value-partition" in uses else None,
                question=self.task.question(puzzle.issue) if is_named else None,
                issues=issues,
                prompt=self.task.spec.prompt,
            )
            for item in self.ids
            for puzzle in [self.puzzles[item]]
        ]

    def export(self) -> Iterable[dict[str, Any]]:
        for item in self.ids:
            puzzle = self.puzzles[item]
            sides = {"cell": list(puzzle.cell), "distractors": list(puzzle.distractors)}
            yield {"id": item, "image": puzzle.target, "value": sides}

    def _pool(self, item: str) -> Pool:
        puzzle = self.puzzles[item]
        sides = (tuple(map(self._picture, side)) for side in (puzzle.cell[1:], puzzle.distractors))
        return Pool(files.digest(item)[:16], *sides)
