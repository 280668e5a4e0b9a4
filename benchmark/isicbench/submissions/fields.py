"""Which fields of a file hold the ids and the predictions.

The usual names stand as long as their values fit. Otherwise the id is the field that holds a split's ids, and the
prediction the field of free text that holds neither the split's inputs nor its references.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isicbench import console
from isicbench.errors import InputError, MissingResource
from isicbench.submissions.joining import Join, best_join, likely_tasks
from isicbench.submissions.reading import read_file
from isicbench.submissions.records import (
    TEXT_KEYS,
    ParsedFile,
    Record,
    Row,
    candidate_keys,
    is_bare_header,
    named_ids,
    shorten,
)
from isicbench.tasks import Task, named_task

_SAMPLE = 200  # rows
_DEEPEST, _LIST_MEMBERS, _MOST_PATHS = 8, 2, 200
# Only between several fields of free text does a name count.
_SOUNDS_GENERATED = re.compile(r"(?<![a-z])(pred|gen(?![a-z])|generat|output|resp|hyp|complet)", re.IGNORECASE)
_SOUNDS_LIKE_AN_ANSWER = re.compile(r"(?<![a-z])(answer|reply)", re.IGNORECASE)  # or a one-word gold label
_SOUNDS_LIKE_REASONING = re.compile(r"(?<![a-z])(reasoning|think|thought)", re.IGNORECASE)
_LONGEST_ROW_NUMBER = 6  # digits
_ABSENT = object()

Columns = Mapping[str, Sequence[Any]]  # by dotted path, a value for each row of the sample


@dataclass(frozen=True)
class Fields:
    """What the user says of a file: `--id-field`, `--text-field` and `--order`."""

    id: str | None = None
    text: str | None = None
    order: str | os.PathLike[str] | None = None  # a file with the ids, for one that has none


@dataclass(frozen=True)
class _Ids:
    paths: tuple[str, ...]  # one, or an image's and an issue's
    join: Join | None = None  # of the sample


def read_predictions(
    path: Path, given: Fields, task: Task[Any] | None = None, own_tasks: Sequence[Task[Any]] = ()
) -> ParsedFile:
    parsed, rows = _rows_of(path)
    if given.order:
        order = _ids_in(Path(given.order), given.id, task, own_tasks)
        if len(order) != len(rows):
            cause = (
                "ids of its own" if parsed.records else f"{len(rows):,} texts, but {given.order} has {len(order):,} ids"
            )
            raise parsed.refusal(None, f"it has {cause}. --order is for a file with one text for each of those ids.")
        rows = [Row(row.line, {**row.fields, "id": item}) for row, item in zip(rows, order, strict=True)]
        given = Fields("id", given.text)
    if not rows:
        return parsed

    columns = _columns(rows)
    named_id, named_texts = _named(rows)
    if given == Fields() and len(columns) == 2 and named_id and named_texts:  # nothing to choose from
        return _by_name(parsed, rows)
    ids = _choose_id(parsed, rows, columns, given.id, _tasks(parsed, task, own_tasks), own_tasks)
    text = _checked(parsed, rows, columns, given.text) if given.text else _choose_text(parsed, rows, columns, ids)
    if text is None and ids.paths == named_id[:1] and not given.id:
        return _by_name(parsed, rows)
    text = named_texts[0] if text is None else text  # a column's name may be empty
    found = {"texts": None if given.text else text, "ids": None if given.id else "#".join(ids.paths)}
    if guessed := [f"the {what} in `{shorten(name)}`" for what, name in found.items() if name]:
        console.note(f"{path}: found {' and '.join(guessed)}.")
    for row in rows:
        item, value = _id_of(row, ids.paths), value_at(row.fields, text)
        if item is _ABSENT or value is _ABSENT:
            advice = "If its request failed, ask again; or delete the record, and score with --partial."
            parsed.problem(row.line, f"it has no `{ids.paths[0] if item is _ABSENT else text}`. {advice}")
        if item is not _ABSENT:
            parsed.add(row.line, item, "" if value is _ABSENT else value)
    return parsed


def value_at(holder: Any, path: str) -> Any:
    """The value under a dotted path, in which a number stands for a list's member, and -1 for its last."""
    members = holder
    if isinstance(holder, list) and holder:
        members = {str(place): member for place, member in enumerate(holder)} | {"-1": holder[-1]}
    if not isinstance(members, Mapping):
        return _ABSENT
    if path in members:
        return members[path]
    head, _, rest = path.partition(".")
    return value_at(members[head], rest) if rest and head in members else _ABSENT


def _rows_of(path: Path) -> tuple[ParsedFile, list[Row]]:
    parsed = read_file(path, by_name=False)
    rows, parsed.rows = parsed.rows or [], None
    # Other tools put `task` into every record.
    if not all(is_bare_header(row.fields) for row in rows) or len(rows) == 1:
        for row in (row for row in rows if is_bare_header(row.fields)):
            parsed.add_object(*row)
        rows = [row for row in rows if not is_bare_header(row.fields)]
    return parsed, rows


def _by_name(parsed: ParsedFile, rows: Sequence[Row]) -> ParsedFile:
    for row in rows:
        parsed.add_object(*row)
    return parsed


def _ids_in(path: Path, id_field: str | None, task: Task[Any] | None, own_tasks: Sequence[Task[Any]]) -> list[Any]:
    parsed, rows = _rows_of(path)
    if parsed.problems:
        raise parsed.refusal(None, "so its ids cannot be used for --order.")
    if not rows:
        return [record.id for record in parsed.records]
    ids = _choose_id(parsed, rows, _columns(rows), id_field, _tasks(parsed, task, own_tasks), own_tasks)
    return [None if (item := _id_of(row, ids.paths)) is _ABSENT else item for row in rows]


def _tasks(parsed: ParsedFile, task: Task[Any] | None, own_tasks: Sequence[Task[Any]]) -> list[Task[Any]]:
    """The task that the file is said to be for, if any."""
    name = parsed.header.task if parsed.header else None
    try:
        return [task] if task else [named_task(name, own_tasks)] if name else []
    except InputError:
        return []  # `match` reports it


def _columns(rows: Sequence[Row]) -> Columns:
    def paths(holder: Any, prefix: str, depth: int) -> Iterator[str]:
        if isinstance(holder, Mapping | list) and depth < _DEEPEST:
            members = holder.items() if isinstance(holder, Mapping) else _ends(holder)
            for key, member in members:
                yield from paths(member, f"{prefix}.{key}" if depth else str(key), depth + 1)
        elif isinstance(holder, str | int | float):
            yield prefix

    sample = _sample(rows)
    found = list(dict.fromkeys(path for row in sample for path in paths(row.fields, "", 0)))
    return {path: [value_at(row.fields, path) for row in sample] for path in found[:_MOST_PATHS]}


def _ends(members: Sequence[Any]) -> list[tuple[int, Any]]:
    """A list's first members, and its last, which in a chat's transcript is the answer."""
    return [*enumerate(members[:_LIST_MEMBERS]), *([(-1, members[-1])] if members[_LIST_MEMBERS:] else [])]


def _sample(rows: Sequence[Row]) -> Sequence[Row]:
    return rows[:: len(rows) // _SAMPLE + 1]


def _mostly(facts: Iterable[object]) -> bool:
    listed = list(facts)
    return 2 * sum(map(bool, listed)) > len(listed)


def _named(rows: Sequence[Row]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The keys of the id and of the text, going by the names in a typical row."""
    found = [(named_ids(row.fields), candidate_keys(tuple(row.fields))[1]) for row in _sample(rows)]
    return max(found, key=found.count)


def _id_of(row: Row, paths: Sequence[str]) -> Any:
    parts = [value_at(row.fields, path) for path in paths]
    return parts[0] if len(parts) == 1 else _ABSENT if _ABSENT in parts else "#".join(map(str, parts))


def _are_distinct(rows: Sequence[Row], paths: Sequence[str]) -> bool:
    return len({str(_id_of(row, paths)) for row in rows}) == len(rows)


def _checked(parsed: ParsedFile, rows: Sequence[Row], columns: Columns, path: str) -> str:
    if all(value_at(row.fields, path) is _ABSENT for row in rows):
        raise parsed.refusal(None, f"it has no field `{shorten(path)}`. Its fields are {_listed(columns)}.")
    return path


def _listed(paths: Iterable[str]) -> str:
    return shorten(", ".join(f"`{path}`" for path in paths), 400) or "none"


def _choose_id(
    parsed: ParsedFile,
    rows: Sequence[Row],
    columns: Columns,
    given: str | None,
    tasks: Sequence[Task[Any]],
    own_tasks: Sequence[Task[Any]],
) -> _Ids:
    sample, unready = _sample(rows), []

    def joined(*paths: str) -> _Ids:
        values = (_id_of(row, paths) for row in sample)
        records = [
            Record(place, str(one).strip(), "") for place, one in enumerate(values) if isinstance(one, str | int)
        ]
        likely = tasks or likely_tasks(records, own_tasks)
        if all(record.id.isdigit() and len(record.id) <= _LONGEST_ROW_NUMBER for record in records):
            likely = [task for task in likely if task.can_score()]  # they fit a pattern of digits, but need no download
        try:
            join = best_join(records, likely, None)
        except MissingResource:
            unready.append(paths)
            return _Ids(paths)
        except InputError:
            return _Ids(paths)
        return _Ids(paths, join if join and join.found and 2 * len(join.unknown) < len(sample) else None)

    if given:
        return joined(_checked(parsed, rows, columns, given))
    named = _named(rows)[0][:1]
    best = joined(*named) if named else _Ids(())
    if not best.join and named not in unready:
        # Of an item's id and its image's name, the first tells more rows apart.
        fitting = [ids for ids in map(joined, columns) if ids.join]
        best = max(fitting, key=lambda ids: len(set(map(str, columns[ids.paths[0]]))), default=best)
    if best.join and not _are_distinct(rows, best.paths):  # an image's name, with its issue in another field
        pairs = (joined(*best.paths, path) for path in columns if path not in best.paths)
        best = next((ids for ids in pairs if ids.join and _are_distinct(rows, ids.paths)), best)
    if best.paths or unready:  # `match` then says which data to prepare
        return best if best.paths else _Ids(unready[0])
    fields = "" if list(columns) == ["text"] else f" Its fields are {_listed(columns)}; --id-field names the ids'."
    raise parsed.refusal(
        None,
        f"it holds no task's ids.{fields} If its texts are in the order of a file that has the ids, such as the one "
        "that you read the inputs from, add --order FILE. `isicbench data export` is sorted by id, and a data set's "
        "own file may not be. For a task of your own, name its folder with --task.",
    )


def _choose_text(parsed: ParsedFile, rows: Sequence[Row], columns: Columns, ids: _Ids) -> str | None:
    """None where the usual names decide."""
    named, sample = _named(rows)[1], _sample(rows)
    texts = {
        path: [value if isinstance(value, str) else "" for value in values]
        for path, values in columns.items()
        if path not in ids.paths and _mostly(isinstance(value, str) for value in values)
    }
    known = _known_texts(ids.join, len(sample))
    unnamed = [path for path in texts if path not in named]
    fresh = [
        path for path in texts if not _mostly(_plain(text) in own for text, own in zip(texts[path], known, strict=True))
    ]
    id_texts = [str(_id_of(row, ids.paths)) for row in sample]
    free = [path for path in unnamed if path in fresh and _is_free_text(path, texts[path], id_texts)]
    free = [path for path in free if not _SOUNDS_LIKE_REASONING.search(path)] or free
    prompts = [path for path in texts if _is_prompt(texts[path], known)]
    rivals = [path for path in free if path not in prompts and _sounds_predicted(path)]
    usable = [path for path in named if path in fresh and not (rivals and path in prompts)]
    if usable and (len(usable) == len(named) or len({tuple(texts[path]) for path in usable}) == 1):
        if others := [path for path in rivals if texts[path] != texts[usable[0]]]:
            console.warn(
                f"{parsed.label}: the texts are taken from `{usable[0]}`. If the predictions are in {_listed(others)}, "
                f"add --text-field {shorten(others[0])}"
            )
        return None if len(usable) == len(named) else usable[0]

    candidates = [*usable, *free]
    without_prompts = [path for path in candidates if path in usable or path not in prompts]
    if without_prompts or any(path.strip().lower() in TEXT_KEYS[0] for path in named):
        candidates = without_prompts
    candidates = [path for path in candidates if _sounds_predicted(path)] or candidates
    if len({tuple(texts[path]) for path in candidates}) == 1:
        return candidates[0]
    if named and not candidates:
        return None
    if len(fresh) == 1 == len(columns) - len(ids.paths):
        return fresh[0]
    cause = f"the predictions could be in {_listed(candidates)}" if candidates else "no field holds predictions"
    example = (candidates or unnamed or ["NAME"])[0]
    fields = "" if candidates else f" Its fields are {_listed(columns)}."
    raise parsed.refusal(None, f"{cause}.{fields} Name the one that is meant, as in --text-field {shorten(example)}")


def _sounds_predicted(path: str) -> bool:
    return bool(_SOUNDS_GENERATED.search(path) or _SOUNDS_LIKE_AN_ANSWER.search(path))


def _plain(text: str) -> str:
    """The same for a text and its tokenised form."""
    return re.sub(r"[\W_]+", "", text.casefold()) or text.strip()


def _known_texts(join: Join | None, rows: int) -> list[set[str]]:
    """For each row of the sample, its item's source text and references."""
    known: list[set[str]] = [set() for _ in range(rows)]
    if join:
        split = join.task.split(join.split)
        for item, record in join.found.items():
            known[record.line] |= {_plain(text) for text in (split.source(item), *split.references(item)) if text}
    return known


def _is_free_text(path: str, texts: Sequence[str], ids: Sequence[str]) -> bool:
    if _mostly(text and text in item for text, item in zip(texts, ids, strict=True)):  # an image's or an issue's name
        return False
    if _mostly(re.search(r"[^\W\d_] +[^\W\d_]", text) for text in texts):
        return len(set(texts)) > 1 or bool(_SOUNDS_GENERATED.search(path))
    is_words = _mostly(re.fullmatch(r"[^\d/]+", text) for text in texts)
    return is_words and bool(_SOUNDS_GENERATED.search(path.rpartition(".")[2]))


def _is_prompt(texts: Sequence[str], known: Sequence[set[str]]) -> bool:
    """Whether the texts are one template around each item's own text."""
    around = [
        _plain(text).replace(inside, "")
        for text, own in zip(texts, known, strict=True)
        for inside in own
        if inside in _plain(text)
    ]
    return 2 * len(around) > len(texts) and _mostly(rest == around[0] for rest in around)
