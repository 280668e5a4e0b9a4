"""A run's result, and its JSON form."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, SupportsFloat

from isicbench.errors import InputError
from isicbench.metrics.columns import Columns
from isicbench.support.formats import from_fields, read_text, version_fault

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
        unstored = {"columns": Columns(), "_records": None}
        return from_fields(cls, {**stored, "scores": _estimates(stored), "subsets": subsets, **unstored})

    @property
    def split_digest(self) -> str:
        return self.signatures["split"].rpartition(",")[2]

    def by_subset(self) -> dict[str, dict[str, Estimate]]:
        """The scores of the whole split, under WHOLE, and of each subset."""
        return {WHOLE: self.scores, **{name: subset.scores for name, subset in self.subsets.items()}}

    def comparable_with(self, other: "Result") -> bool:
        """Whether the signatures agree in every part that both have."""
        shared = self.signatures.keys() & other.signatures.keys()
        return all(self.signatures[part] == other.signatures[part] for part in shared)


def stored_form(described: Any) -> dict[str, Any]:
    """The JSON of a result or a comparison."""
    unstored = dict.fromkeys(part.name for part in fields(described) if not part.compare)
    content = asdict(replace(described, **unstored))
    return {"format": FORMAT, **{name: value for name, value in content.items() if name not in unstored}}


def _estimates(holder: dict[str, Any]) -> dict[str, Estimate]:
    return {name: from_fields(Estimate, estimate) for name, estimate in holder["scores"].items()}
