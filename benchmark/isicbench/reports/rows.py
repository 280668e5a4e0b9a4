"""A system's row, in the terminal's tables and on the site."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from isicbench.console import short_name
from isicbench.metrics.columns import Score
from isicbench.scoring.results import WHOLE, Estimate, ReportedRow, Result
from isicbench.submissions.submission import Header


@dataclass(frozen=True)
class Row:
    system: str
    kind: str  # entry, partial entry, point (a reference point), control or reported
    scores: Mapping[str, Mapping[str, Estimate | float]]  # subset -> score -> figure
    provenance: str
    # On a board:
    slug: str | None = None  # None for a reported row, which has no page
    uses: Sequence[str] = ()
    rank: int | None = None
    sealed: bool = False
    runs: int = 1
    header: Header = field(default_factory=Header)

    @classmethod
    def measured(cls, result: Result, kind: str) -> "Row":
        return cls(result.system, "partial entry" if result.partial else kind, result.by_subset(), result.signature)

    @classmethod
    def reported(cls, row: ReportedRow) -> "Row":
        return cls(row.system, "reported", {WHOLE: row.scores, **row.subsets}, row.source)

    @property
    def title(self) -> str:
        return (self.header.title or "").strip() or self.system

    @property
    def label(self) -> str:
        return short_name(self.system) + ("" if self.kind == "entry" else f" ({self.kind})")

    def cell(self, subset: str, score: Score, part: str = "value") -> str:
        figure = self.scores.get(subset, {}).get(score.name)
        if isinstance(figure, Estimate):
            return score.format(getattr(figure, part))
        return "-" if figure is None else str(figure)  # a paper's figure keeps the digits that it was given

    def records(self, names: Iterable[str]) -> Iterator[dict[str, str | float | None]]:
        """Each figure on a row of its own, for CSV."""
        for subset, scores in self.scores.items():
            for name in (name for name in names if name in scores):
                figure = scores[name]
                figures = vars(figure) if isinstance(figure, Estimate) else {"value": figure, "low": None, "high": None}
                place = {"system": self.system, "kind": self.kind, "subset": subset, "score": name}
                yield {**place, **figures, "provenance": self.provenance}
