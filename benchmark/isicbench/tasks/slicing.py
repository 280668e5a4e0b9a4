"""The ways to slice a split's items: by issue, value, species or subset, and by the columns of a user's table."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product

from isicbench.data.csv_files import MISSING, members, read_records
from isicbench.errors import InputError, unknown
from isicbench.tasks.base import Split
from isicbench.tasks.folder import image_name
from isicbench.tasks.isic.labelled import issue_name
from isicbench.tasks.isic.readers.phrases import spelling
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.table import TableTask, value_key
from isicbench.tasks.muse.table import ExplanationTable

MOST_SLICES = 1_000
_WITHOUT = "(none)"

_Slicer = Callable[[str], Iterable[str]]  # an item -> the slices that it is in


def slices_of(split: Split, by: str | Sequence[str]) -> dict[str, list[str]]:
    """Return each slice's items. An item may be in several. Several names, as in `issue,value`, are crossed."""
    known = _slicers(split)
    names = (
        [by] if isinstance(by, str) and by.strip().lower() in known else by.split(",") if isinstance(by, str) else by
    )
    for name in names or [""]:
        if name.strip().lower() not in known:
            raise unknown(f"way to slice {split.task.name} {split.name}", name.strip(), known)
    slicers, slices = [known[name.strip().lower()] for name in names], defaultdict(list)
    for item in split.ids:
        for parts in product(*(dict.fromkeys(slicer(item)) or [_WITHOUT] for slicer in slicers)):
            slices[", ".join(parts)].append(item)
    if len(slices) > MOST_SLICES:
        raise InputError(
            f"--by {','.join(names)} gives {len(slices):,} slices, and a table takes {MOST_SLICES:,}. "
            "`score --items FILE` writes each item's scores."
        )
    return {name: slices[name] for name in sorted(slices, key=_natural_order)}


def _natural_order(name: str) -> tuple[bool, list[str | int]]:
    parts = re.split(r"([0-9]{1,18})", name.casefold())
    return name == _WITHOUT, [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _slicers(split: Split) -> dict[str, _Slicer]:
    slicers: dict[str, _Slicer] = {}
    if split.subsets:
        slicers["subset"] = lambda item: (name for name in split.subsets if split.is_in(name, item))
    if not isinstance(split, IsicSplit):
        return slicers | _post_columns(split)
    if len(set(map(split.task.species, split.units))) > 1:
        slicers["species"] = lambda item: filter(None, [split.task.species(split.unit_of(item))])
    of_labels: dict[str, _Slicer] = {
        "issue": lambda item: [split.issue_of(item)],
        "value": lambda item: split.answer_key(item)["values"] or (),
    }
    return of_labels | slicers | _label_columns(split) | of_labels  # first in order, and over the raw cells


def _post_columns(split: Split) -> dict[str, _Slicer]:
    task = split.task
    if not isinstance(task, ExplanationTable) or type(task)._build is not ExplanationTable._build:
        return {}
    rows = defaultdict(list)
    for line, row in read_records(path := task.table(split.name), (("image",), ("caption",))):
        rows[row.get("id") or image_name(row["image"], f"{path}:{line}")].append(row)
    return _columns(next(iter(rows.values()))[0], rows.__getitem__)


def _label_columns(split: IsicSplit) -> dict[str, _Slicer]:
    task = split.task.source
    if not isinstance(task, TableTask) or type(task).read is not TableTask.read:  # its tables may be of any kind
        return {}
    by_image = defaultdict(list)
    for line, row in read_records(path := task.table(split.name), (("image",), ("issue", "question"))):
        by_image[image_name(row["image"], f"{path}:{line}")].append(row)

    def rows_of(item: str) -> list[dict[str, str]]:
        issue = value_key(split.issue_of(item))
        return [row for row in by_image[split.unit_of(item)] if value_key(issue_name(row["issue"])) == issue]

    return _columns(row, rows_of)


def _columns(names: Iterable[str], rows_of: Callable[[str], list[dict[str, str]]]) -> dict[str, _Slicer]:
    def slicer(name: str) -> _Slicer:
        spelt: dict[str, str] = {}  # the first spelling stands for the others, as of an issue's values

        def values(item: str) -> Iterator[str]:
            cells = (one for row in rows_of(item) for one in members(row[name], f"The column {name}"))
            return (spelt.setdefault(value_key(cell), cell) for cell in cells if spelling(cell) not in MISSING)

        return values

    return {name: slicer(name) for name in names if name.strip()}
