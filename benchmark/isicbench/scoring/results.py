"""A run's result, and its JSON form."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsFloat

from isicbench.errors import InputError
from isicbench.metrics.columns import Columns
from isicbench.support import notebooks
from isicbench.support.formats import from_fields, read_text, version_fault

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT = 1
WHOLE = "all"


def rounded(value: SupportsFloat) -> float:
    """Six decimals, so that the order of a sum cannot show in the output; and no negative zero."""
    return round(float(value), 6) + 0.0


@dataclass(frozen=True)
class Estimate:
    """A score and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """The first system's score minus the second's, its 95% interval, and a two-sided p-value."""

    value: float
    low: float
    high: float
    p: float
    first: float
    second: float


@dataclass(frozen=True)
class SubsetResult:
    items: int
    scores: dict[str, Estimate]


@dataclass(frozen=True)
class Slice(SubsetResult):
    units: int = 0
    failures: dict[str, int] = field(default_factory=dict)  # the items that lost points, by reason


@dataclass(frozen=True, repr=False)
class Result:
    task: str
    split: str
    system: str
    track: str
    items: int
    units: int  # posts or images
    partial: bool
    rankable: bool
    signature: str
    signatures: dict[str, str]  # the signature's parts: the split, the statistics and each metric family
    scores: dict[str, Estimate]
    subsets: dict[str, SubsetResult] = field(default_factory=dict)
    labelled_units: dict[str, int] = field(default_factory=dict)  # for families that lack gold for some units
    left_out: dict[str, str] = field(default_factory=dict)  # family -> why
    sealed: bool = False  # whether the system had opaque ids and image paths
    unranked_because: str | None = None  # for a whole test split that gets no rank
    trained_against: list[str] = field(default_factory=list)
    # input -> score -> `first` as it is, `second` with that input swapped, and a `value` that is positive if it helps
    ablations: dict[str, dict[str, Difference]] = field(default_factory=dict)
    ablated_items: dict[str, int] = field(default_factory=dict)  # where failed requests left fewer to compare
    sliced_by: str | None = None
    slices: dict[str, Slice] = field(default_factory=dict)
    failures: dict[str, int] = field(default_factory=dict)  # as a slice's, and counted only with the slices
    columns: Columns = field(default_factory=Columns, repr=False, compare=False)  # from the metrics; not stored
    _records: Callable[[], list[dict[str, Any]]] | None = field(default=None, repr=False, compare=False)

    def __getstate__(self) -> dict[str, Any]:
        """A pickled result leaves out the split and the metrics."""
        return {**vars(self), "_records": None}

    def by_item(self) -> list[dict[str, Any]]:
        """A record for each item, with its inputs, gold, prediction and scores. `pandas.DataFrame` takes the list."""
        if not self._records:
            raise InputError("A stored result holds no items. Score its predictions again with `isicbench.score`.")
        return self._records()

    def to_json(self) -> dict[str, Any]:
        return stored_form(self)

    def to_pandas(self) -> "DataFrame":
        """A row for each score of the whole split, of each subset and of each slice, and for each ablation's gain."""
        return notebooks.data_frame(self.records())

    def records(self) -> Iterator[dict[str, Any]]:
        for subset, part in self._parts.items():
            for name, estimate in part.scores.items():
                yield {"system": self.system, "subset": subset, "items": part.items, "score": name, **vars(estimate)}
        for ablation, gains in self.ablations.items():
            place = {"subset": f"gain from the {ablation}", "items": self.ablated_items.get(ablation, self.items)}
            for name, gain in gains.items():
                yield {"system": self.system, **place, "score": name, **vars(gain)}

    def __repr__(self) -> str:
        names = self.columns.leading(3) or list(self.scores)[:3]
        shown = [f"{name} {self.columns[name].format(self.scores[name].value)}" for name in names]
        more = [f"{len(self.scores) - len(names)} more"] if len(self.scores) > len(names) else []
        return f"<Result {self._title()}: {', '.join([*shown, *more])}>"

    def _repr_html_(self) -> str:
        figures: list[Mapping[str, Estimate | Difference]] = [self.scores, *self.ablations.values()]

        def cell(name: str, figure: Estimate | Difference | None) -> str:
            return self.columns[name].with_interval(figure.value, figure.low, figure.high) if figure else "-"

        names = [name for name in self.scores if not self.columns[name].section.breakdown]
        gains = [f"gain from the {name}" for name in self.ablations]
        rows = [[name, *(cell(name, own[name]) for own in figures)] for name in names]
        tables = [notebooks.table(self._title(), ["score", "value (95% interval)", *gains], rows)]
        if self.slices:
            names = self.columns.leading() or names
            rows = [
                [label, f"{part.items:,}", *(cell(name, part.scores.get(name)) for name in names)]
                for label, part in self.slices.items()
            ]
            tables.append(notebooks.table(f"By {self.sliced_by}", [str(self.sliced_by), "items", *names], rows))
        return notebooks.block(tables, [f"Signature: {self.signature}"])

    def _title(self) -> str:
        return f"{self.system!r} on {self.task} {self.split}, {self.items:,} items" + " (partial)" * self.partial

    @classmethod
    def load(cls, path: str | Path) -> "Result":
        """Read what `isicbench score --json` or `isicbench run --json` printed."""
        try:
            return cls.from_json(json.loads(read_text(Path(path))), str(path))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a result. Write one with `isicbench score --json`.") from error

    @classmethod
    def from_json(cls, stored: dict[str, Any], label: str) -> "Result":
        if fault := version_fault(stored["format"], FORMAT):
            raise InputError(f"{label}: {fault}")
        parts = stored.get("subsets", {})
        subsets = {name: SubsetResult(part["items"], _estimates(part)) for name, part in parts.items()}
        parts = stored.get("slices", {})
        slices = {name: from_fields(Slice, part | {"scores": _estimates(part)}) for name, part in parts.items()}
        ablations = {
            name: {score: from_fields(Difference, one) for score, one in own.items()}
            for name, own in stored.get("ablations", {}).items()
        }
        parsed = {"scores": _estimates(stored), "subsets": subsets, "slices": slices, "ablations": ablations}
        return from_fields(cls, {**stored, **parsed, "columns": Columns(), "_records": None})

    @property
    def split_digest(self) -> str:
        return self.signatures["split"].rpartition(",")[2]

    def by_subset(self) -> dict[str, dict[str, Estimate]]:
        """The scores of the whole split, under WHOLE, of each subset, and of each slice, under its label."""
        return {name: part.scores for name, part in self._parts.items()}

    def scores_of(self, subset: str) -> dict[str, Estimate]:
        return self._parts[subset].scores

    @cached_property
    def _parts(self) -> dict[str, SubsetResult]:
        slices = {slice_label(self.sliced_by, name): part for name, part in self.slices.items()}
        return {WHOLE: SubsetResult(self.items, self.scores), **self.subsets, **slices}

    def comparable_with(self, other: "Result") -> bool:
        """Whether the signatures agree in every part that both have."""
        shared = self.signatures.keys() & other.signatures.keys()
        return all(self.signatures[part] == other.signatures[part] for part in shared)


def slice_label(by: str | None, name: str) -> str:
    """Return a slice's name where it stands among subsets, as in issue=color."""
    return f"{by}={name}"


def stored_form(described: Any) -> dict[str, Any]:
    """The JSON of a result or a comparison."""
    unstored = dict.fromkeys(part.name for part in fields(described) if not part.compare)
    content = asdict(replace(described, **unstored))
    return {"format": FORMAT, **{name: value for name, value in content.items() if name not in unstored}}


def _estimates(holder: dict[str, Any]) -> dict[str, Estimate]:
    return {name: from_fields(Estimate, estimate) for name, estimate in holder["scores"].items()}
