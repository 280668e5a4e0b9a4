"""Which field of a file holds the ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from isicbench.errors import InputError, MissingResource
from isicbench.submissions.field_paths import ABSENT, Columns, listed, named_column
from isicbench.submissions.joining import Join, best_join, likely_tasks
from isicbench.submissions.records import ParsedFile, Record, named_ids
from isicbench.tasks import Task

_SAMPLE = 500  # rows
_LONGEST_ROW_NUMBER = 6  # digits


@dataclass(frozen=True)
class Ids:
    paths: tuple[str, ...]  # one, or an image's and an issue's
    values: list[Any]
    join: Join | None = None  # of a sample, if most of it fits. A record's `line` is its row's position
    lacks_data: bool = False  # whether they may be of a task that is not prepared

    @property
    def distinct(self) -> int:
        return len(set(map(str, self.values)))

    @property
    def items(self) -> dict[int, str]:
        """The sample's items, by row."""
        return {record.line: item for item, record in self.join.found.items()} if self.join else {}


@dataclass(frozen=True)
class Splits:
    """The splits that a file may be for."""

    task: Task[Any] | None = None
    split: str | None = None
    own_tasks: Sequence[Task[Any]] = ()

    def fit(self, paths: tuple[str, ...], values: list[Any]) -> Ids:
        sample = list(enumerate(values))[:: len(values) // _SAMPLE + 1]
        records = [Record(row, str(one).strip(), "") for row, one in sample if isinstance(one, str | int)]
        tasks = [self.task] if self.task else likely_tasks(records, self.own_tasks)
        if all(record.id.isdigit() and len(record.id) <= _LONGEST_ROW_NUMBER for record in records):
            tasks = [task for task in tasks if task.can_score()]  # they fit a pattern of digits, but need no download
        try:
            join = best_join(records, tasks, self.split)
            if self.split and not (join and join.found):  # `match` then names the split that they do fit
                join = best_join(records, tasks, None)
        except (InputError, MissingResource) as error:  # `match` reports it
            return Ids(paths, values, lacks_data=isinstance(error, MissingResource))
        return Ids(paths, values, join if join and join.found and 2 * len(join.unknown) < len(sample) else None)


def find_ids(parsed: ParsedFile, columns: Columns, given: str | None, splits: Splits) -> Ids | None:
    """Return the field that `given` names, or else the one that holds a split's ids."""
    if given:
        return splits.fit((given,), named_column(parsed, given))
    names = dict.fromkeys(name for row in parsed.rows[:_SAMPLE] for name in named_ids(row.fields))
    tried = [splits.fit((name,), named_column(parsed, name)) for name in names]
    if not any(ids.join or ids.lacks_data for ids in tried):
        tried += [splits.fit((path,), values) for path, values in columns.items() if path not in names]
    if not (fitting := [ids for ids in tried if ids.join]):
        return next((ids for ids in tried if ids.lacks_data), tried[0] if names else None)
    # Of an item's id and its image's name, the first tells more rows apart.
    best = max(fitting, key=lambda ids: ids.distinct)
    if rivals := [ids.paths[0] for ids in fitting if ids.distinct == best.distinct and ids.items != best.items]:
        cause = f"the ids could be in {listed([*best.paths, *rivals])}. Name the one that is meant with --id-field."
        raise parsed.refusal(None, cause)
    for path in columns if best.distinct < len(parsed.rows) else ():  # an image's name, with its issue in another field
        pairs = zip(best.values, columns[path], strict=True)
        both = [ABSENT if ABSENT in pair else "{}#{}".format(*pair) for pair in pairs]
        if (ids := splits.fit((*best.paths, path), both)).join and ids.distinct > best.distinct:
            return ids
    return best


def require_ids(parsed: ParsedFile, columns: Columns, ids: Ids | None) -> Ids:
    if ids:
        return ids
    fields = "" if list(columns) == ["text"] else f" Its fields are {listed(list(columns))}; --id-field names the ids'."
    raise parsed.refusal(
        None,
        f"it holds no task's ids.{fields} If its texts are in the order of a file that has the ids, such as the one "
        "that you read the inputs from, add --order FILE. `isicbench data export` is sorted by id, and a data set's "
        "own file may not be. For a task of your own, name its folder with --task.",
    )
