"""A system's row. The report of `score`, a table, a plot and the board all show these."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from statistics import stdev
from typing import Any

from isicbench.metrics.columns import Score
from isicbench.scoring.results import Estimate, Result, rounded
from isicbench.scoring.seeds import mean_result
from isicbench.submissions.submission import Header
from isicbench.support.console import short_name

TEST_KEYS = ("difference", "difference_low", "difference_high", "p", "corrected_p")


@dataclass(frozen=True)
class Row:
    system: str
    kind: str  # entry, partial entry, point (a reference point), control or reported
    scores: Mapping[str, Mapping[str, Estimate | float]]  # subset -> score -> the runs' mean, or a paper's figure
    provenance: str  # the signature, or the paper
    track: str = ""
    runs: Sequence[Result] = ()  # one for each seed; none for a reported row
    note: str = ""  # on a paper's setting
    # In a table:
    files: Sequence[str] = ()
    seeds: Sequence[int | None] = ()
    tests: dict[tuple[str, str], dict[str, float]] = field(default_factory=dict)  # TEST_KEYS, by subset and score
    trained_against: Sequence[str] = ()  # the learned scores that were its reward, in which it cannot be the best
    # On a board:
    slug: str | None = None  # None for a reported row, which has no page
    uses: Sequence[str] = ()
    rank: int | None = None
    header: Header = field(default_factory=Header)

    @classmethod
    def of(cls, runs: Sequence[Result], kind: str = "entry", **details: Any) -> "Row":
        mean = mean_result(runs)
        return cls(mean.system, kind, mean.by_subset(), mean.signature, mean.track, runs, **details)

    @property
    def title(self) -> str:
        return (self.header.title or "").strip() or self.system

    @property
    def label(self) -> str:
        return short_name(self.system) + ("" if self.kind == "entry" else f" ({self.kind})")

    def has(self, subset: str, name: str) -> bool:
        return name in self.scores.get(subset, {})

    def value(self, subset: str, name: str) -> float:
        figure = self.scores[subset][name]
        return figure.value if isinstance(figure, Estimate) else figure

    def cell(self, subset: str, score: Score, part: str = "value") -> str:
        figure = self.scores.get(subset, {}).get(score.name)
        if isinstance(figure, Estimate):
            return score.format(getattr(figure, part))
        return "-" if figure is None else str(figure)  # a paper's figure keeps the digits that it was given

    def figures(self, subset: str, name: str) -> dict[str, Any]:
        """Return all that is known of one score, as JSON."""
        values = [run.scores_of(subset)[name].value for run in self.runs]
        spread = {"sd": rounded(stdev(values)) if len(values) > 1 else None}
        ends = {end: getattr(self.scores[subset][name], end, None) for end in ("low", "high")}
        test = self.tests.get((subset, name), dict.fromkeys(TEST_KEYS))
        return {"value": self.value(subset, name), **spread, **ends, "runs": values, **test}

    def records(self, names: Collection[str]) -> Iterator[dict[str, str | float | None]]:
        """Yield each score with its interval, for CSV."""
        for subset, name in (place for place in product(self.scores, names) if self.has(*place)):
            place, figures = {"system": self.system, "kind": self.kind, "subset": subset}, self.figures(subset, name)
            interval = {part: figures[part] for part in ("value", "low", "high")}
            yield {**place, "score": name, **interval, "provenance": self.provenance}
