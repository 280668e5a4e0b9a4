"""Building pairs of puzzles: one target under two issues, each with a partition that only its answer explains.

A property's separation is its mean belief over the cell minus that over the distractors. A puzzle's lead is its
answer's separation minus that of the best rival, which is any other property.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from isicbench.tasks.isic.puzzles.evidence import Evidence, Mask, Property
from isicbench.tasks.sampling import pick, shuffled

VERSION = 1
LEAST_LEAD = 30  # percentage points
EASY_LEAD = 50
_CANDIDATES = 60  # for each side of one puzzle
_PASSES = 3
_OF_A_SPECIES = 2, 1  # the most in a cell, and among the distractors
_TRIES = 40  # targets that may fail in a row before an answer is given up

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Puzzle:
    issue: str
    value: str
    lead: int
    cell: tuple[str, ...]  # the target first
    distractors: tuple[str, ...]

    @property
    def target(self) -> str:
        return self.cell[0]

    @property
    def answer(self) -> Property:
        return self.issue, self.value


def build_puzzles(evidence: Evidence, answers: Collection[Property], count: int, side: int, key: str) -> list[Puzzle]:
    """Up to `count` puzzles with `side` images a side, drawn by `key`. Neighbours are a pair."""
    builder, puzzles = _Builder(evidence, set(answers), count, side, key), list[Puzzle]()
    while len(puzzles) + 2 <= count and (pair := builder.next_pair()):
        puzzles += pair
    return puzzles


class _Builder:
    """An image is a row of the evidence, and an answer a column."""

    def __init__(self, evidence: Evidence, answers: Collection[Property], count: int, side: int, key: str) -> None:
        self.evidence, self.side, self.key, images = evidence, side, key, max(1, len(evidence.images))
        is_possible = (evidence.has.sum(0) >= side) & (evidence.lacks.sum(0) >= side)
        self.answers = [at for at, one in enumerate(evidence.properties) if is_possible[at] and one in answers]
        # Rare answers run out, so a common one may make up for them, within limits.
        even_share = count / max(1, len(self.answers))
        self.asked = Counter[int]()
        self.most_asked = math.ceil(min(3 * even_share, max(1.5 * even_share, count / 13)))
        self.shown = np.zeros(images, int)
        self.most_shown = max(2, math.ceil(4 * count * side / images))  # twice the mean
        self.pairs_of, self.most_pairs = np.zeros(images, int), math.ceil(count / images)
        self.failed = set[tuple[int, int]]()  # a target and an answer
        self.given_up = set[int]()
        self.built = set[frozenset[int]]()
        rows = {image: row for row, image in enumerate(evidence.images)}
        self.order = np.array([rows[image] for image in shuffled(rows, key)], dtype=np.intp)

    def next_pair(self) -> list[Puzzle] | None:
        """A pair for the answer that has been asked least, so that the answers stay balanced."""
        for answer in self._least_asked():
            if answer not in self.given_up and (pair := self._pair_for(answer)):
                return pair
            self.given_up.add(answer)
        return None

    def _least_asked(self) -> list[int]:
        return sorted((one for one in self.answers if self.asked[one] < self.most_asked), key=self.asked.__getitem__)

    def _pair_for(self, answer: int) -> list[Puzzle] | None:
        askable, properties = self.evidence.askable, self.evidence.properties
        seconds = [one for one in self._least_asked() if properties[one][0] != properties[answer][0]]
        eligible = askable[:, answer] & askable[:, seconds].any(1) & (self.pairs_of < self.most_pairs)
        untried = [
            target
            for target in self._least_first(eligible, self.pairs_of).tolist()
            if (target, answer) not in self.failed
            and any(askable[target, one] and (target, one) not in self.failed for one in seconds)
        ]
        for target in untried[:_TRIES]:
            if first := self._sides(target, answer):
                for other in (one for one in seconds if askable[target, one]):
                    if second := self._sides(target, other):
                        self.pairs_of[target] += 1
                        return [self._accept(answer, first), self._accept(other, second)]
        return None

    def _sides(self, target: int, answer: int) -> list[int] | None:
        """The rows of the cell, the target first, and of the distractors. None if no rival can be left behind."""
        if (target, answer) not in self.failed:
            goal = pick((LEAST_LEAD, 100), f"{self.key}/{target}/{answer}/{self.pairs_of[target]}")
            rows = self._search(target, answer, goal)
            if rows and self._lead(rows, answer) >= LEAST_LEAD and frozenset(rows) not in self.built:
                return rows
        self.failed.add((target, answer))
        return None

    def _search(self, target: int, answer: int, goal: int) -> list[int] | None:
        """Fill both sides, and then swap one image at a time for the one that weakens the rivals most."""
        candidates = [self._candidates(sure[:, answer]) for sure in (self.evidence.has, self.evidence.lacks)]
        rows = [target]
        for place in range(1, 2 * self.side):
            if not len(allowed := self._allowed(candidates, rows, place)):
                return None
            rows.append(int(allowed[0]))
        for place in [*range(1, 2 * self.side)] * _PASSES:
            if self._lead(rows, answer) >= goal:
                break
            allowed, sign = self._allowed(candidates, rows, place), 1 if place < self.side else -1
            belief = self.evidence.belief
            sums = self._sums(rows) + sign * (belief[allowed].astype(int) - belief[rows[place]])
            # A high power attends to the strongest rival without ignoring the next.
            closeness = np.maximum(0, 100 * self.side + np.delete(sums, answer, 1) - sums[:, [answer]]) // self.side
            rows[place] = int(allowed[(closeness**6).sum(1).argmin()])
        return rows

    def _candidates(self, sure: Mask) -> Rows:
        """Images of as many species as may be.

        A rare answer's images must recur across puzzles. So that this does not tell the answer, half of all draws
        prefer images that have been shown most, and half those shown least.
        """
        sign = pick((1, -1), f"{len(self.built)}/{sure.sum()}")
        rows = self._least_first(sure & (self.shown < self.most_shown), sign * self.shown)[: 10 * _CANDIDATES]
        seen = Counter[int]()

        def turns() -> Iterator[int]:
            for species in self.evidence.species[rows].tolist():
                seen[species] += 1
                yield seen[species]

        return rows[np.argsort(list(turns()), kind="stable")[:_CANDIDATES]]

    def _least_first(self, among: Mask, counts: NDArray[np.int64]) -> Rows:
        rows = self.order[among[self.order]]
        return rows[np.argsort(counts[rows], kind="stable")]

    def _allowed(self, candidates: list[Rows], rows: list[int], place: int) -> Rows:
        """The candidates that may stand at a place, beside the other images of its side."""
        which, species = place // self.side, self.evidence.species
        others = [row for at, row in enumerate(rows) if at != place and at // self.side == which]
        own = candidates[which]
        alike = (species[own][:, None] == species[others]).sum(1)
        return np.compress((alike < _OF_A_SPECIES[which]) & (own[:, None] != others).all(1), own)

    def _sums(self, rows: list[int]) -> NDArray[np.int64]:
        belief = self.evidence.belief[rows].astype(int)
        return np.asarray(belief[: self.side].sum(0) - belief[self.side :].sum(0))

    def _lead(self, rows: list[int], answer: int) -> int:
        sums = self._sums(rows)
        return int(sums[answer] - np.delete(sums, answer).max(initial=0)) // self.side

    def _accept(self, answer: int, rows: list[int]) -> Puzzle:
        self.asked[answer] += 1
        self.built.add(frozenset(rows))
        self.shown[rows[1:]] += 1
        target, *others = (self.evidence.images[row] for row in rows)
        key = f"{self.key}/{target}/{answer}"  # the search's order would tell which images it changed
        cell, distractors = shuffled(others[: self.side - 1], key), shuffled(others[self.side - 1 :], key)
        return Puzzle(*self.evidence.properties[answer], self._lead(rows, answer), (target, *cell), tuple(distractors))
