"""What one table page shows: a task, a track and a subset."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from isicbench.board.names import appearances
from isicbench.board.ranks import Ranking
from isicbench.board.state import Board, Entry
from isicbench.metrics.columns import Score, Section
from isicbench.metrics.registry import describe
from isicbench.reports.papers import reported_rows
from isicbench.scoring.results import WHOLE, Difference, Estimate, Result
from isicbench.scoring.rows import Row
from isicbench.submissions.submission import Header

PAIRED_ENTRIES = 20
UNDECLARED = "undeclared"
_MOST_TICKS = 6
_DEFAULT_COLUMNS = 5  # for a task that names none
_PLACEHOLDERS = ("Say here what the system is.", "What it is.")  # of `new-system`, and of the front page's script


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
        alike = _look_alike(listed, self.task.spec.controls)
        self._look_alike = {run.stored.slug for entry in listed if entry.stored.slug in alike for run in entry.runs}
        self.ranking = Ranking(ranked, self.score, subset, self.task.unit_of)
        self.entries = list(map(self.row, self.ranking.entries, self.ranking.ranks))
        self.without_rank = [entry for entry in listed if not entry.result.rankable]
        self.without_rank.sort(key=lambda entry: self.value(self.row(entry)), reverse=not self.score.lower_is_better)
        unranked = list(map(self.row, self.without_rank))
        self.unranked = [row for row in unranked if row.kind == "entry"]
        self.points = [row for row in unranked if row.kind == "point"]
        self.slugs = {run.stored.slug for entry in listed for run in entry.runs}
        controls = [control.result for control in board.controls_of(task)]
        self.controls = [self.control_row(result) for result in controls]
        # The papers' setting is the first track.
        self.papers = reported_rows(task, "test") if self._first_track else []
        self.reported = [row for row in self.papers if subset in row.scores]
        self.results = [*controls, *(entry.result for entry in listed)]

    def row(self, entry: Entry, rank: int | None = None) -> Row:
        header, result = shown_header(entry), entry.result
        if entry.stored.slug in self._look_alike:
            header = replace(header, title=f"{header.title or ''} ({result.system})")
        uses = list(dict.fromkeys(name if name in self.task.inputs else UNDECLARED for name in header.uses or [""]))
        runs, kind = [run.stored.result for run in entry.runs], "point" if header.is_reference_point else "entry"
        return Row.of(runs, kind, slug=entry.stored.slug, header=header, uses=uses, rank=rank)

    def control_row(self, result: Result) -> Row:
        known = self.task.control(result.system)
        header = Header(uses=list(known.uses), description=known.description)
        return Row.of([result], "control", slug=result.system, header=header)

    @property
    def browsable(self) -> Sequence[Entry]:
        """The entries whose examples the site shows, best first."""
        if reason := self.task.policy.unranked_tracks.get(self.track):
            return [entry for entry in self.without_rank if entry.result.unranked_because == reason]
        return self.ranking.entries

    @property
    def has_tracks(self) -> bool:
        return len(self.task.spec.ranking) > 1

    @property
    def title(self) -> str:
        track = [f"the {self.track} track"] if self.has_tracks else []
        return ", ".join([self.task.spec.title, *track, *([] if self.subset == WHOLE else [f"subset {self.subset}"])])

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
        """Return a row's figure for a score, by default the one that ranks."""
        return row.scores[self.subset].get((score or self.score).name)

    def value(self, row: Row, score: Score | None = None) -> float:
        return row.value(self.subset, (score or self.score).name) if self.figure(row, score) else 0.0

    def gains(self, row: Row) -> dict[str, Difference]:
        """What each ablated input adds to the score that ranks, in the first run that has it. Subsets have none."""
        runs = reversed(row.runs) if self.subset == WHOLE else ()
        return {name: gains[self.score.name] for run in runs for name, gains in run.ablations.items()}

    @property
    def has_gains(self) -> bool:
        return any(map(self.gains, [*self.entries, *self.unranked, *self.points]))

    def blocks(self, columns: Sequence[Score]) -> list[tuple[str, list[Row]]]:
        """The rows of each kind that have a figure in these columns."""
        kinds = {"entry": self.entries, "point": self.points, "unranked": self.unranked}
        kinds |= {"control": self.controls, "reported": self.reported}
        blocks = [
            (kind, [row for row in rows if any(row.has(self.subset, score.name) for score in columns)])
            for kind, rows in kinds.items()
        ]
        return [(kind, rows) for kind, rows in blocks if rows]

    @cached_property
    def _scores(self) -> list[Score]:
        fullest_first = sorted(self.results, key=lambda result: -len(result.scores))
        return list(describe(self.task, {name: None for result in fullest_first for name in result.scores}).values())

    @cached_property
    def columns(self) -> list[Score]:
        """The main table's: the score that ranks, and then the others in the task's order."""
        return [self.score, *(one for one in self._scores if one != self.score and not one.section.breakdown)]

    @cached_property
    def default_columns(self) -> list[Score]:
        chosen = [one for one in self.columns[1:] if one.name in self.task.spec.summary]
        return [self.score, *(chosen or self.columns[1:_DEFAULT_COLUMNS])]

    @cached_property
    def paper_columns(self) -> list[Score]:
        """The first is the one to set against the score that ranks."""
        return [one for name in self.task.spec.paper_scores for one in self.columns[1:] if one.name == name]

    @property
    def trick(self) -> Row | None:
        """The control that the paper's metric flatters most."""
        across = self.paper_columns[0]
        scored = (row for row in self.controls if self.figure(row, across))
        return max(scored, key=lambda row: self.value(row, across) - self.value(row), default=None)

    @property
    def breakdowns(self) -> dict[Section, list[Score]]:
        by_section = defaultdict(list)
        for score in (score for score in self._scores if score.section.breakdown):
            by_section[score.section].append(score)
        return by_section

    @cached_property
    def ticks(self) -> list[float]:
        """The plot's ticks. They leave out the controls, since one far above would squash the entries."""
        return self.ticks_for([*self.points, *(self.entries or self.unranked or self.controls)])

    def ticks_for(self, rows: Sequence[Row]) -> list[float]:
        figures = map(self.figure, rows)
        return round_ticks([end for one in figures if isinstance(one, Estimate) for end in (one.low, one.high)])

    def position(self, value: float, ticks: Sequence[float] = ()) -> float:
        """Return a value's place on the plot, in percent."""
        first, *_, last = ticks or self.ticks
        return min(100, max(0, round(100 * (value - first) / (last - first), 2)))

    def below(self, control: Row, score: Score | None = None) -> int:
        """How many entries have a worse figure."""
        sign = -1 if (score or self.score).lower_is_better else 1
        return sum(sign * self.value(row, score) < sign * self.value(control, score) for row in self.entries)

    def strong_controls(self) -> dict[str, list[Row]]:
        """The controls that do better than every entry, and those that do better than most."""
        found = defaultdict(list)
        for row in sorted(filter(self.figure, self.controls), key=self.below, reverse=True):
            if 2 * self.below(row) > len(self.entries):
                found["every entry" if self.below(row) == len(self.entries) else "most entries"].append(row)
        return found

    def pairs(self) -> list[tuple[Row, list[float]]]:
        """Each of the top entries, with its p-values against those above it."""
        top = self.entries[:PAIRED_ENTRIES]
        return [
            (row, [self.ranking.p_for_rank(above, place) for above in range(place)]) for place, row in enumerate(top)
        ]


def views_of(board: Board, task: str) -> Iterator[View]:
    """Yield a task's tables that have an entry or a control."""
    spec = board.tasks[task].spec
    results = [*(one.result for one in board.controls_of(task)), *(one.result for one in board.entries_of(task))]
    tested = [result for result in results if result.split == "test" and not result.partial]
    subsets = WHOLE, *(name for name in spec.about_subsets if all(name in result.subsets for result in tested))
    for edition in sorted(set(map(board.edition, results))):
        views = (View(board, task, track, one, edition) for track in spec.ranking for one in subsets)
        yield from (view for view in views if view.results)


def _look_alike(entries: Sequence[Entry], controls: Sequence[str]) -> set[str]:
    """The slugs of those whose title is blank, or could be taken for another's title or name."""
    titled = {entry.stored.slug: appearances(title) for entry in entries if (title := entry.source.header.title)}
    own = [appearances(entry.result.system) | titled.get(entry.stored.slug, set()) for entry in entries]
    holders = Counter(look for looks in (*own, *map(appearances, controls)) for look in looks)
    return {slug for slug, looks in titled.items() if not looks or any(holders[look] > 1 for look in looks)}


def round_ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that span zero and the values."""
    low, high = min([0, *values]), max([0, *values])
    least = (high - low) / _MOST_TICKS or 1
    decade = 10.0 ** math.floor(math.log10(least))
    step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= least)
    first, last = math.floor(low / step), math.ceil(high / step)
    return [step * tick for tick in range(first, max(first + 1, last) + 1)]


def shown_header(entry: Entry) -> Header:
    """Its header, without a description that nobody has filled in."""
    header = entry.source.header
    return replace(header, description=None) if (header.description or "").strip() in _PLACEHOLDERS else header


def shown_seed(entry: Entry) -> str:
    """Whose texts stand for a system that the board has as a mean. Empty for a single run."""
    return f"seed {entry.source.header.seed}, one of {len(entry.runs)}" if entry.other_runs else ""


def is_listed(entry: Entry) -> bool:
    """Whether it has a row in a table, with or without a rank."""
    return entry.result.rankable or bool(entry.result.unranked_because)
