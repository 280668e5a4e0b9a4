"""Joining a file's ids to a split: which field holds them, and which split they fit best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from isicbench.errors import InputError, MissingResource
from isicbench.submissions.field_paths import ABSENT, Columns, listed, named_column
from isicbench.submissions.records import ParsedFile, Record, named_ids
from isicbench.tasks import Task, all_tasks
from isicbench.tasks.sealing import parse_sealed, sealed_id, sealed_unit

_SAMPLE = 500  # rows
_LONGEST_ROW_NUMBER = 6  # digits


@dataclass
class Join:
    """How some records fit one split."""

    task: Task
    split: str
    ids: list[str]
    found: dict[str, Record] = field(default_factory=dict)
    repeated: list[tuple[Record, Record]] = field(default_factory=list)
    unknown: list[Record] = field(default_factory=list)
    outside: set[str] = field(default_factory=set)  # the data set's images that this split lacks
    sealed: bool = False  # whether every record has a sealed id
    rivals: Sequence["Join"] = ()  # the task's other splits that hold all the ids too

    @property
    def missing(self) -> list[str]:
        return [item for item in self.ids if item not in self.found]

    @property
    def fit(self) -> tuple[bool, float]:
        """A key that is largest for the largest split that is covered, and else for the one that overlaps most."""
        if len(self.found) == len(self.ids) and not self.unknown:
            return True, len(self.ids)
        return False, len(self.found) / (len(self.ids) + len(self.unknown) + len(self.outside))


def likely_tasks(records: Sequence[Record], own_tasks: Sequence[Task] = ()) -> list[Task]:
    parsed = {record.id: parse_sealed(record.id) for record in records}
    named, plain = {one[0] for one in parsed.values() if one}, [item for item, one in parsed.items() if not one]
    return [task for task in all_tasks(own_tasks) if task.name in named or task.recognises(plain)]


def best_join(records: Sequence[Record], tasks: Sequence[Task], split: str | None) -> Join | None:
    sealed = {record.id: parsed[1] for record in records if (parsed := parse_sealed(record.id))}
    joins: list[Join] = []
    for task in sorted(tasks, key=lambda task: not task.can_score()):
        if not task.can_score() and any(not join.unknown for join in joins):
            break  # no need to ask for data that only might fit too
        if split and split not in task.spec.splits:
            task.split(split)  # raises, naming the splits
        # Test comes first, and so wins where nothing fits.
        joins += [_join(records, task, name, sealed) for name in ([split] if split else [*task.spec.splits][::-1])]
    if best := max(joins, key=lambda join: join.fit, default=None):
        fitting = (join for join in joins if join.task is best.task and join.found and not join.unknown)
        best.rivals = [join for join in fitting if join is not best and not (join.outside and join.missing)]
    return best


def _join(records: Sequence[Record], task: Task, split: str, sealed: Mapping[str, str]) -> Join:
    """Join records to one split. `sealed` maps each record's id that is sealed to its usual form."""
    units, known_units = task.units(split), task.source.known_units()
    join = Join(task, split, [item for ids in units.values() for item in ids])
    ids = set(join.ids)
    plain = {sealed_unit(task.name, unit): unit for unit in (*units, *known_units)} if sealed else {}
    plain |= {sealed_id(task.name, item): item for item in ids} if sealed else {}
    unsealed = {spelling: plain[item] for spelling, item in sealed.items() if item in plain}
    join.sealed = all(record.id in unsealed for record in records)
    for record in records:
        item = record.id if record.id in ids else unsealed.get(record.id) or task.source.canonical_id(record.id)
        unit = task.unit_of(item) if record.by_image else item
        answered = [item] if item in ids else units.get(item)  # a caption for an image answers all its items
        if answered is None:
            if unit in known_units and unit not in units:
                join.outside.add(unit)
            else:
                join.unknown.append(record)
        elif earlier := next((join.found[one] for one in answered if one in join.found), None):
            join.repeated.append((record, earlier))
        else:
            join.found.update(dict.fromkeys(answered, record))
    return join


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

    task: Task | None = None
    split: str | None = None
    own_tasks: Sequence[Task] = ()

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
