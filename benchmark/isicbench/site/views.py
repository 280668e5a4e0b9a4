"""What one table page shows: a task, a track and a subset."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from isicbench.board.ranks import Ranking
from isicbench.board.state import Board, Entry
from isicbench.metrics.columns import Score, Section
from isicbench.metrics.registry import describe
from isicbench.reports.rows import Row
from isicbench.scoring.results import WHOLE, Estimate, reported_rows

PAIRED_ENTRIES = 20
UNDECLARED = "undeclared"
_MOST_TICKS = 6

Line = Row  # its released name


class View:
    def __init__(self, board: Board, task: str, track: str, subset: str, digest: str = "") -> None:
        """`digest` is the task's edition, if it has several."""
        self.task, self.track, self.subset, self.digest = board.tasks[task], track, subset, digest
        name = self.task.spec.ranking[track]
        self.score = describe(self.task, [name])[name]
        self._first_track = track == next(iter(self.task.spec.ranking))
        listed = [e for e in board.systems_of(task) if is_listed(e) and e.result.track == track]
        listed = [entry for entry in listed if board.edition(entry.result) == digest]
        ranked = [entry for entry in listed if entry.result.rankable]
        self.ranking = Ranking(
            ranked, name, subset, lower_is_better=self.score.lower_is_better, unit_of=self.task.unit_of
        )
        self.entries = list(map(self._row, self.ranking.entries, self.ranking.ranks))
        self.without_rank = [entry for entry in listed if not entry.result.rankable]
        self.unranked = [self._row(entry, None) for entry in self.without_rank]
        self.slugs = {run.stored.slug for entry in listed for run in entry.runs}
        controls = [control.result for control in board.controls_of(task)]
        self.controls = [replace(Row.measured(result, "control"), slug=result.system) for result in controls]
        # The papers' setting is the first track.
        self.papers = reported_rows(task, "test") if self._first_track else []
        self.reported = [row for row in map(Row.reported, self.papers) if subset in row.scores]
        self.results = [*controls, *(entry.result for entry in listed)]

    def _row(self, entry: Entry, rank: int | None) -> Row:
        declared = entry.source.header.uses or [UNDECLARED]
        uses = list(dict.fromkeys(name if name in self.task.inputs else UNDECLARED for name in declared))
        row = Row.measured(entry.result, "entry")
        return replace(
            row, slug=entry.stored.slug, uses=uses, rank=rank, sealed=entry.result.sealed, runs=len(entry.runs)
        )

    @property
    def items(self) -> int:
        return (self.results[0] if self.subset == WHOLE else self.results[0].subsets[self.subset]).items

    @property
    def page(self) -> str:
        parts = [*([] if self._first_track else [self.track]), *([] if self.subset == WHOLE else [self.subset])]
        return f"{self.task.name}/{'-'.join([self.track, self.digest] if self.digest else parts) or 'index'}.html"

    @property
    def inputs(self) -> list[str]:
        return [name for name in (*self.task.inputs, UNDECLARED) if any(name in row.uses for row in self.entries)]

    def figure(self, row: Row, score: Score | None = None) -> Estimate | float | None:
        """By default, that of the score that ranks."""
        return row.scores[self.subset].get((score or self.score).name)

    def blocks(self, columns: Sequence[Score]) -> list[tuple[str, list[Row]]]:
        """The entries, the controls and the reported rows that have a figure in these columns."""
        kinds = {"entry": self.entries, "unranked": self.unranked, "control": self.controls, "reported": self.reported}
        blocks = [
            (kind, [row for row in rows if any(score.name in row.scores[self.subset] for score in columns)])
            for kind, rows in kinds.items()
        ]
        return [(kind, rows) for kind, rows in blocks if rows]

    @cached_property
    def _scores(self) -> list[Score]:
        fullest_first = sorted(self.results, key=lambda result: -len(result.scores))
        return list(describe(self.task, {name: None for result in fullest_first for name in result.scores}).values())

    @property
    def columns(self) -> list[Score]:
        """The main table's: the score that ranks, and then the others in the task's order."""
        return [self.score, *(one for one in self._scores if one != self.score and not one.section.breakdown)]

    @property
    def breakdowns(self) -> dict[Section, list[Score]]:
        by_section = defaultdict(list)
        for score in (score for score in self._scores if score.section.breakdown):
            by_section[score.section].append(score)
        return by_section

    @cached_property
    def ticks(self) -> list[float]:
        """Round numbers that span zero and the entries' intervals. A control far above would squash those."""
        figures = map(self.figure, self.entries or self.controls or self.unranked)
        ends = [0, *(end for one in figures if isinstance(one, Estimate) for end in (one.low, one.high))]
        least = (max(ends) - min(ends)) / _MOST_TICKS or 1
        decade = 10.0 ** math.floor(math.log10(least))
        step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least)
        first, last = math.floor(min(ends) / step), math.ceil(max(ends) / step)
        return [step * tick for tick in range(first, max(first + 1, last) + 1)]

    def position(self, value: float) -> float:
        """On the plot, in percent."""
        return min(100, max(0, round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)))

    def pairs(self) -> list[tuple[Row, list[float]]]:
        """Each of the top entries, with its p-values against those above it."""
        top = self.entries[:PAIRED_ENTRIES]
        return [(row, [self.ranking.p(above, place) for above in range(place)]) for place, row in enumerate(top)]


def views_of(board: Board, task: str) -> Iterator[View]:
    """Those that have an entry or a control."""
    spec = board.tasks[task].spec
    results = [*(one.result for one in board.controls_of(task)), *(one.result for one in board.entries_of(task))]
    for edition in sorted(set(map(board.edition, results))):
        views = (View(board, task, track, one, edition) for track in spec.ranking for one in (WHOLE, *spec.subsets))
        yield from (view for view in views if view.results)


def is_listed(entry: Entry) -> bool:
    """Whether it has a row in a table, with or without a rank."""
    return entry.result.rankable or bool(entry.result.unranked_because)
