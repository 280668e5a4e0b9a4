"""Joining records to a split by id, and finding the split that they fit best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from isicbench.submissions.records import Record
from isicbench.tasks import Task, all_tasks
from isicbench.tasks.sealing import parse_sealed, sealed_id, sealed_unit


@dataclass
class Join:
    """How some records fit one split."""

    task: Task[Any]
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
        """Larger is better: the largest split that is covered, else the one that overlaps most."""
        if len(self.found) == len(self.ids) and not self.unknown:
            return True, len(self.ids)
        return False, len(self.found) / (len(self.ids) + len(self.unknown) + len(self.outside))


def likely_tasks(records: Sequence[Record], own_tasks: Sequence[Task[Any]] = ()) -> list[Task[Any]]:
    parsed = {record.id: parse_sealed(record.id) for record in records}
    named, plain = {one[0] for one in parsed.values() if one}, [item for item, one in parsed.items() if not one]
    return [task for task in all_tasks(own_tasks) if task.name in named or task.recognises(plain)]


def best_join(records: Sequence[Record], tasks: Sequence[Task[Any]], split: str | None) -> Join | None:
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


def _join(records: Sequence[Record], task: Task[Any], split: str, sealed: Mapping[str, str]) -> Join:
    """`sealed` gives the sealed id behind each record's id that is one."""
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
