"""Joining records to a split by id, and working out the split where a file does not say."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from isicbench import console
from isicbench.errors import InputError, MissingResource
from isicbench.released import renamed
from isicbench.submissions.records import ROUNDING_HINT, ParsedFile, Problem, Record, SubmissionError, shorten
from isicbench.submissions.submission import Header, Submission
from isicbench.tasks import Task, TaskArgument, all_tasks, load_task, named_task
from isicbench.tasks.sealing import parse_sealed, sealed_id, sealed_unit

_FLOAT_DIGITS = 15  # what a double, and so a spreadsheet, keeps of an integer


@dataclass
class _Join:
    """How some records fit one split."""

    task: Task[Any]
    split: str
    ids: list[str]
    found: dict[str, Record] = field(default_factory=dict)
    repeated: list[tuple[Record, Record]] = field(default_factory=list)
    unknown: list[Record] = field(default_factory=list)
    outside: set[str] = field(default_factory=set)  # the data set's images that this split lacks
    sealed: bool = False  # whether every record has a sealed id

    @property
    def missing(self) -> list[str]:
        return [item for item in self.ids if item not in self.found]

    @property
    def fit(self) -> tuple[bool, float]:
        """Larger is better: the largest split that is covered, else the one that overlaps most."""
        if len(self.found) == len(self.ids) and not self.unknown:
            return True, len(self.ids)
        return False, len(self.found) / (len(self.ids) + len(self.unknown) + len(self.outside))


@renamed(reading="parsed")
def match(
    parsed: ParsedFile,
    name: str,
    task: TaskArgument | None = None,
    split: str | None = None,
    *,
    partial: bool = False,
    own_tasks: Sequence[Task[Any]] = (),
) -> Submission:
    """The submission, or a SubmissionError with every problem.

    `task` and `split` win over the header. Without `task`, the file may also be for one of `own_tasks`.
    """
    header = parsed.header or Header()
    if not parsed.records:
        raise SubmissionError(parsed.label, parsed.problems or [Problem(None, "it holds no predictions.")])
    try:
        named = load_task(task) if task else named_task(header.task, own_tasks) if header.task else None
        tasks = [named] if named else _likely_tasks(parsed.records, own_tasks)
        join = _best_join(parsed.records, tasks, split or header.split)
    except (InputError, MissingResource) as error:
        if parsed.problems:
            raise SubmissionError(parsed.label, parsed.problems) from error
        raise type(error)(f"{parsed.label}: {error}") from error
    if join is None:
        first = parsed.records[0]
        raise parsed.refusal(
            first.line,
            f"the ids, such as {shorten(first.id)}, are of no task. See them with `isicbench data export`. "
            "For a task of your own, name its folder with --task.",
        )
    summary, details = _id_problems(join, parsed.records, partial)
    if problems := [*summary, *sorted([*parsed.problems, *details], key=lambda problem: problem.line or 0)]:
        raise SubmissionError(parsed.label, problems)

    texts = {item: join.found[item].text for item in join.ids if item in join.found}
    if join.sealed:
        header = replace(header, run={**(header.run or {}), "sealed": True})
    submission = Submission(join.task.split(join.split), header.system or name, header, texts)
    if join.outside:
        place = f"{join.task.name} {join.split}"
        console.note(f"{parsed.label}: left out {len(join.outside):,} images that have no item in {place}.")
    for warning in _warnings(submission):
        console.warn(f"{parsed.label}: {warning}")
    return submission


def _likely_tasks(records: Sequence[Record], own_tasks: Sequence[Task[Any]] = ()) -> list[Task[Any]]:
    parsed = {record.id: parse_sealed(record.id) for record in records}
    named, plain = {one[0] for one in parsed.values() if one}, [item for item, one in parsed.items() if not one]
    return [task for task in all_tasks(own_tasks) if task.name in named or task.recognises(plain)]


def _best_join(records: Sequence[Record], tasks: Sequence[Task[Any]], split: str | None) -> _Join | None:
    sealed = {record.id: parsed[1] for record in records if (parsed := parse_sealed(record.id))}
    joins: list[_Join] = []
    for task in sorted(tasks, key=lambda task: not task.can_score()):
        if not task.can_score() and any(not join.unknown for join in joins):
            break  # no need to ask for data that only might fit too
        if split and split not in task.spec.splits:
            task.split(split)  # raises, naming the splits
        # Test comes first, and so wins where nothing fits.
        joins += [_join(records, task, name, sealed) for name in ([split] if split else [*task.spec.splits][::-1])]
    return max(joins, key=lambda join: join.fit, default=None)


def _join(records: Sequence[Record], task: Task[Any], split: str, sealed: Mapping[str, str]) -> _Join:
    """`sealed` gives the sealed id behind each record's id that is one."""
    units, known_units = task.units(split), task.known_units()
    join = _Join(task, split, [item for ids in units.values() for item in ids])
    ids = set(join.ids)
    plain = {sealed_unit(task.name, unit): unit for unit in (*units, *known_units)} if sealed else {}
    plain |= {sealed_id(task.name, item): item for item in ids} if sealed else {}
    unsealed = {spelling: plain[item] for spelling, item in sealed.items() if item in plain}
    join.sealed = all(record.id in unsealed for record in records)
    for record in records:
        item = record.id if record.id in ids else unsealed.get(record.id) or task.canonical_id(record.id)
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


def _id_problems(join: _Join, records: Sequence[Record], partial: bool) -> tuple[list[Problem], list[Problem]]:
    """The counts with the next step, and each id at fault."""
    missing = [] if partial and join.found else join.missing
    if not (missing or join.unknown or join.repeated):
        return [], []
    place = f"{join.task.name} {join.split}"
    summary = (
        f"the ids do not fit {place} ({len(join.ids):,} items): {len(join.missing):,} missing, "
        f"{len(join.repeated):,} repeated, {len(join.unknown):,} unknown."
    )
    if missing:
        examples = [sealed_id(join.task.name, item) if join.sealed else item for item in missing[:3]]
        summary += f" Missing: {', '.join(examples)}{', ...' if missing[3:] else '.'}"
    if other := _other_fit(join, records):
        summary += f" They fit {other.task.name} {other.split}: use --task {other.task.name} --split {other.split}."
    elif missing and not join.unknown:
        summary += " Add them. With --partial, `score` takes what is there, unranked."
    details = [
        Problem(record.line, f"the id {shorten(record.id)} is repeated; it is also on line {earlier.line}.")
        for record, earlier in join.repeated
    ]
    mangled = _mangled_forms(join.missing)
    for record in join.unknown:
        cause = f"the id {shorten(record.id)} is not in {place}."
        if meant := next(filter(None, map(mangled.get, _number_forms(record.id))), None):
            cause += f" It looks like {meant}, rounded or rewritten as a number. {ROUNDING_HINT}"
        details.append(Problem(record.line, cause))
    return [Problem(None, summary)], details


def _other_fit(join: _Join, records: Sequence[Record]) -> _Join | None:
    try:
        best = _best_join(records, _likely_tasks(records), None)
    except (InputError, MissingResource):
        return None  # the hint is optional, and must not hide the real error
    is_other = best and (best.task.name, best.split) != (join.task.name, join.split)
    return best if best and is_other and best.found and not best.unknown and best.fit > join.fit else None


def _number_forms(item: str) -> list[str]:
    """Keys that an id shares with what becomes of it as an integer or a float."""
    digits = item.replace("_", "")
    if not (digits.isascii() and digits.isdigit()) or len(digits) > 100:
        return []
    return [digits, repr(float(digits)), f"{len(digits)}:{digits[: _FLOAT_DIGITS - 1]}"]


def _mangled_forms(ids: Collection[str]) -> Mapping[str, str]:
    return {form: item for item in ids for form in _number_forms(item)}


def _warnings(submission: Submission) -> Iterator[str]:
    split = submission.split
    if blank := sum(not text.strip() for text in submission.texts.values()):
        yield f"{blank:,} of {len(submission.texts):,} texts are empty. They stay in the means and score 0."
    if strange := [name for name in submission.header.uses or () if name not in split.task.inputs]:
        yield f"`uses` names {shorten(', '.join(strange))}; the task's inputs are {', '.join(split.task.inputs)}."
    if (submission.header.run or {}).get("split_digest", split.digest) != split.digest:
        yield f"it was made on another copy of {split.task.name} than the prepared one, digest {split.digest[:12]}."
    yield from split.suspicions(submission.texts)
