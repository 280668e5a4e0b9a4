"""What the terminal's tables and the site's share: the papers' columns, and a system's row."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from isicbench.scoring.results import WHOLE, Estimate, ReportedRow, Result
from isicbench.submissions.records import shorten

LOWER_IS_BETTER = ("false_claims", "contradiction", "repetition")
WORD_CLASSES = ("noun", "verb", "adjective", "adverb")
_PRF = {"p": "P", "r": "R", "f1": "F1"}

# score -> (group, heading)
ISIC = {
    **{f"alignment_{key}": ("alignment", heading) for key, heading in _PRF.items()},
    **{f"coverage_{key}": ("coverage", heading) for key, heading in _PRF.items()},
    "cider": ("", "CIDEr"),
    **{name: ("", name) for name in ("resolution", "accuracy", "answered", "false_claims")},
}
MUSE_PAPER = {
    **{f"bleu{n}": ("BLEU", f"B{n}") for n in range(1, 5)},
    **{f"rouge{n}": ("ROUGE", f"R{n}") for n in "12L"},
    "meteor": ("", "METEOR"),
    **{f"bertscore_{key}": ("BERTScore", heading) for key, heading in _PRF.items()},
    "sentbert": ("", "SentBERT"),
}
MUSE_ADDED = {
    **{name: ("", name) for name in ("meaning", "rewrite", "copy_rate", "entailment", "contradiction")},
    **{f"corpus_bleu{n}": ("corpus BLEU", f"B{n}") for n in range(1, 5)},
}
DIVERSITY = {name: ("", name) for name in ("repetition", "distinct")}


@dataclass(frozen=True)
class Row:
    system: str
    kind: str  # entry, partial entry, control or reported
    scores: Mapping[str, Mapping[str, Estimate | float]]  # subset -> score -> figure
    provenance: str

    @classmethod
    def measured(cls, result: Result, kind: str) -> "Row":
        return cls(result.system, "partial entry" if result.partial else kind, result.by_subset(), result.signature)

    @classmethod
    def reported(cls, row: ReportedRow) -> "Row":
        return cls(row.system, "reported", {WHOLE: row.scores, **row.subsets}, row.source)

    @property
    def label(self) -> str:
        return shorten(self.system, 40) + ("" if self.kind == "entry" else f" ({self.kind})")

    def cell(self, subset: str, name: str, part: str = "value") -> str:
        figure = self.scores.get(subset, {}).get(name)
        if isinstance(figure, Estimate):
            return number(getattr(figure, part), name)
        return "-" if figure is None else str(figure)  # a paper's figure keeps the digits that it was given

    def records(self, names: Iterable[str]) -> Iterator[dict[str, str | float | None]]:
        """Each figure on a row of its own, for CSV."""
        for subset, scores in self.scores.items():
            for name in (name for name in names if name in scores):
                figure = scores[name]
                figures = vars(figure) if isinstance(figure, Estimate) else {"value": figure, "low": None, "high": None}
                place = {"system": self.system, "kind": self.kind, "subset": subset, "score": name}
                yield {**place, **figures, "provenance": self.provenance}


def number(value: float, score: str) -> str:
    digits = 3 if score == "cider" else 2
    return f"{round(value, digits) + 0.0:.{digits}f}"
