"""What one table page shows: a task, a track and a subset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from isicbench.board.ranks import Ranking
from isicbench.board.state import Board, Entry
from isicbench.reports.rows import DIVERSITY, ISIC, LOWER_IS_BETTER, MUSE_ADDED, MUSE_PAPER, WORD_CLASSES, Row
from isicbench.scoring.results import WHOLE, Estimate, reported_rows

PAIRED_ENTRIES = 20
UNDECLARED = "undeclared"
_COLUMNS = ISIC | MUSE_ADDED | MUSE_PAPER | DIVERSITY
_FIRST_COLUMNS = ("meaning", "rewrite", "contradiction", "entailment", "copy_rate")  # before the paper's

Columns = Mapping[str, tuple[str, str]]  # score -> (group, heading)


@dataclass(frozen=True)
class Line:
    """A row of the page's tables."""

    row: Row
    scores: Mapping[str, Estimate | float]  # on the page's subset
    slug: str | None = None  # None for a reported row, which has no page
    uses: Sequence[str] = ()
    rank: int | None = None
    sealed: bool = False


class View:
    def __init__(self, board: Board, task: str, track: str, subset: str, digest: str = "") -> None:
        """`digest` is for a task without pins, whose entries are ranked only with those for the same files."""
        self.task, self.track, self.subset, self.digest = board.tasks[task], track, subset, digest
        self.score = self.task.spec.ranking[track]
        self._first_track = track == next(iter(self.task.spec.ranking))
        listed = [e for e in board.entries_of(task) if is_listed(e) and e.result.track == track]
        listed = [entry for entry in listed if digest in ("", _digest(entry))]
        self.ranking = Ranking([entry for entry in listed if entry.result.rankable], self.score, subset)
        self.entries = list(map(self._line, self.ranking.entries, self.ranking.ranks))
        self.without_rank = [entry for entry in listed if not entry.result.rankable]
        self.unranked = [self._line(entry, None) for entry in self.without_rank]
        self.slugs = {entry.stored.slug for entry in listed}
        controls = board.controls_of(task)
        measured = [Row.measured(control.result, "control") for control in controls]
        self.controls = [Line(row, row.scores[subset], row.system) for row in measured]
        # The papers' setting is the first track.
        self.papers = reported_rows(task, "test") if self._first_track else []
        reported = [Row.reported(paper) for paper in self.papers]
        self.reported = [Line(row, row.scores[subset]) for row in reported if subset in row.scores]
        result = controls[0].result if controls else listed[0].result
        self.items = result.items if subset == WHOLE else result.subsets[subset].items

    def _line(self, entry: Entry, rank: int | None) -> Line:
        row, declared = Row.measured(entry.result, "entry"), entry.filing.header.uses or [UNDECLARED]
        uses = list(dict.fromkeys(name if name in self.task.inputs else UNDECLARED for name in declared))
        return Line(row, row.scores[self.subset], entry.stored.slug, uses, rank, entry.result.sealed)

    @property
    def page(self) -> str:
        parts = [*([] if self._first_track else [self.track]), *([] if self.subset == WHOLE else [self.subset])]
        return f"{self.task.name}/{'-'.join([self.track, self.digest] if self.digest else parts) or 'index'}.html"

    @property
    def inputs(self) -> list[str]:
        return [name for name in (*self.task.inputs, UNDECLARED) if any(name in line.uses for line in self.entries)]

    def blocks(self, columns: Columns) -> list[tuple[str, list[Line]]]:
        """The entries, the controls and the reported rows that have a figure in these columns."""
        kinds = {"entry": self.entries, "unranked": self.unranked, "control": self.controls, "reported": self.reported}
        blocks = [(kind, [one for one in kinds[kind] if columns.keys() & one.scores.keys()]) for kind in kinds]
        return [(kind, lines) for kind, lines in blocks if lines]

    @cached_property
    def _names(self) -> list[str]:
        lines = *self.controls, *self.entries, *self.unranked
        return list(dict.fromkeys(name for line in lines for name in line.scores))

    @property
    def columns(self) -> Columns:
        """The ranking score first, then the others that rank this task, then the rest."""
        order = [self.score, *self.task.spec.ranking.values(), *_FIRST_COLUMNS, *MUSE_PAPER, *_COLUMNS]
        columns = _COLUMNS | {name: ("lower is better", name) for name in LOWER_IS_BETTER}
        return {name: columns[name] for name in order if name in self._names}

    @property
    def issue_columns(self) -> Columns:
        start = "coverage_f1_"
        issues = {name: name.removeprefix(start).removeprefix("has_") for name in self._names if name.startswith(start)}
        return {name: ("", issue.replace("_", " ")) for name, issue in issues.items()}

    @property
    def pos_columns(self) -> Columns:
        return {
            name: (f"{word}s", name.removeprefix(f"pos_{word}_").replace("_", " "))
            for word in WORD_CLASSES
            for name in self._names
            if name.startswith(f"pos_{word}_")
        }

    @cached_property
    def ticks(self) -> list[float]:
        """Round numbers that span zero and the entries' intervals. A control far above would squash those."""
        figures = [line.scores[self.score] for line in self.entries or self.controls or self.unranked]
        ends = [0, *(end for one in figures if isinstance(one, Estimate) for end in (one.low, one.high))]
        step = next(step for step in (1, 2, 5, 10, 20, 50) if max(ends) - min(ends) <= 6 * step)
        return [step * tick for tick in range(int(min(ends) // step), max(1, -int(-max(ends) // step)) + 1)]

    def position(self, value: float) -> float:
        """On the plot, in percent."""
        return min(100, max(0, round(100 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 2)))

    def pairs(self) -> list[tuple[Line, list[float]]]:
        """Each of the top entries, with its p-values against those above it."""
        top = self.entries[:PAIRED_ENTRIES]
        return [(line, [self.ranking.p(above, place) for above in range(place)]) for place, line in enumerate(top)]


def views_of(board: Board, task: str) -> Iterator[View]:
    spec = board.tasks[task].spec
    if not spec.pinned:
        places = {(_digest(entry), entry.result.track) for entry in board.entries_of(task) if is_listed(entry)}
        yield from (View(board, task, track, WHOLE, digest) for digest, track in sorted(places))
        return
    for track in spec.ranking:
        for subset in (WHOLE, *spec.subsets):
            yield View(board, task, track, subset)


def is_listed(entry: Entry) -> bool:
    """Whether it has a row in a table, with or without a rank."""
    return entry.result.rankable or bool(entry.result.unranked_because)


def _digest(entry: Entry) -> str:
    return entry.result.signatures["split"].rpartition(",")[2]
