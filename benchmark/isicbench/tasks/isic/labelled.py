"""ISIC on any labelled images: each (image, issue) that has a value is an item."""

import unicodedata
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from isicbench.data.csv_files import read_columns
from isicbench.errors import InputError
from isicbench.tasks.folder import image_name
from isicbench.tasks.isic.readers.phrases import spelling
from isicbench.tasks.isic.split import POOL_SIZE, Draw, IsicSplit, Labels
from isicbench.tasks.isic.task import IsicTask
from isicbench.tasks.sampling import pick, shuffled

_COLUMNS = (("image",), ("issue", "question"), ("value", "answer"))
_MANY_VALUES = 32


class Label(NamedTuple):
    image: str
    issue: str
    value: str
    place: str  # the file and the line


class Spellings(dict[str, str]):
    """The first spelling of each text stands for all that differ in case, spacing or Unicode's composition."""

    def first(self, text: str) -> str:
        return self.setdefault(spelling(text), " ".join(unicodedata.normalize("NFC", text).split()))


def read_labels(path: Path, issues: Spellings, *, blank_values: bool = False) -> Iterator[Label]:
    """Read a CSV or TSV file with the columns image, issue and value."""
    for line, (image, issue, value) in read_columns(path, _COLUMNS):
        place = f"{path}:{line}"
        if not (image and issue and (value or blank_values)):
            raise InputError(f"{place}: the image, the issue or the value is empty. Fill or remove that row.")
        if "\n" in issue + value:
            raise InputError(f"{place}: the issue or the value runs over several lines. Is a quote left open?")
        yield Label(image_name(image, place), issue_name(issues.first(issue)), value, place)


def issue_name(question: str) -> str:
    return question.replace("#", "%23")  # an id's last # starts its issue


def issue_text(issue: str) -> str:
    """An issue as its table has it."""
    return issue.replace("%23", "#")


@dataclass(frozen=True)
class LabelledData:
    splits: Mapping[str, Labels]  # split -> image -> issue -> its true values
    cells: Labels | None = None  # where the partition goes by other answers than the true ones
    pool_size: int = POOL_SIZE
    shared_shuffle: bool = True  # False for data that d5a318a prepared, whose digests must stay
    captions: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        of_images = (of_image for labels in self.splits.values() for of_image in labels.values())
        if any(isinstance(values, str) for of_image in of_images for values in of_image.values()):
            raise InputError("An image's values for an issue must be a list, even where there is only one.")

    @cached_property
    def values(self) -> dict[str, list[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for of_image in (of_image for labels in self.splits.values() for of_image in labels.values()):
            for issue, values in of_image.items():
                found[issue].update(values)
        return {issue: sorted(found[issue]) for issue in sorted(found)}


class LabelledTask(IsicTask):
    @abstractmethod
    def read(self) -> LabelledData: ...

    @property
    def data(self) -> LabelledData:
        return self._cached("data", self.read)

    @property
    def values(self) -> Mapping[str, Sequence[str]]:
        return self.data.values

    def has_captions(self) -> bool:
        return bool(self.data.captions)

    def captions(self) -> Mapping[str, Sequence[str]]:
        if not self.has_captions():
            raise InputError(f"{self.name} has no human captions.")
        return self.data.captions

    def canonical_id(self, item: str) -> str:
        """The issue may be spelt as any row of the table has it."""
        image, _, issue = item.partition("#")
        issues = self._cached("spellings", lambda: {spelling(issue): issue for issue in self.values})
        return f"{image}#{found}" if (found := issues.get(spelling(issue_name(issue)))) else item

    def _build(self, name: str) -> IsicSplit:
        data, labels = self.data, self.data.splits[name]
        issues = {image: sorted(of_image) for image, of_image in labels.items()}
        kind = _LabelledSplit if data.shared_shuffle else IsicSplit
        return kind(self, name, issues, labels, data.cells, data.pool_size)


class _LabelledSplit(IsicSplit):
    def frozen_content(self) -> Any:
        captions = {"captions": list(map(self.references, self.images))} if self.task.has_captions() else {}
        return super().frozen_content() | captions

    def _value_drawer(self, issue: str, values_of: Mapping[str, Sequence[str]]) -> Callable[[str, str], Draw]:
        """A shuffle for each value would take quadratic time, so many values start at different places of one."""
        order, members = shuffled(values_of, f"value/{issue}"), defaultdict(list)
        for image in order:
            for value in values_of[image]:
                members[value].append(image)
        if len(members) <= _MANY_VALUES:
            return super()._value_drawer(issue, values_of)

        def draw(name: str, value: str) -> Draw:
            start = pick(range(len(order)), name)
            rotated = (order[place] for place in range(start - len(order), start))
            others = (image for image in rotated if value not in values_of[image])
            return members[value][: self._pool_size], list(islice(others, self._pool_size))

        return draw
