"""From whatever a caller has, files or texts in memory, to submissions."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from isicbench.errors import InputError
from isicbench.submissions.field_paths import columns_of, has_column
from isicbench.submissions.fields import Fields, add_records
from isicbench.submissions.ids import Splits, find_ids
from isicbench.submissions.inspect_logs import is_inspect_log, read_log
from isicbench.submissions.matching import match
from isicbench.submissions.reading import name_of, read_file
from isicbench.submissions.records import ParsedFile
from isicbench.submissions.submission import Header, Submission
from isicbench.tasks import Task, TaskArgument, load_task, named_task

# A file in any accepted format, texts by id, or a list of texts in the split's order.
Predictions = str | os.PathLike[str] | Mapping[str, str] | Sequence[str]


def load_submissions(
    given: Sequence[Predictions], task: TaskArgument | None, split: str | None, partial: bool, fields: Fields
) -> list[Submission]:
    """Each option in `fields` applies to the files that need it. If none does, all get it, so that a typo fails."""
    named = load_task(task) if task else None
    files = {place: _read(Path(one)) for place, one in enumerate(given) if isinstance(one, str | os.PathLike)}
    options: dict[int, dict[str, Any]] = {place: {} for place in files}
    for option, value in vars(fields).items():
        needing = [place for place in files if value and len(files) > 1 and _needs(files[place], option, fields, named)]
        for place in needing or files:
            options[place][option] = value
    submissions = []
    for place, one in enumerate(given):
        own_split = split or "test" if isinstance(one, list | tuple) else split
        parsed = files.get(place) or _in_memory(one, named, own_split)
        add_records(parsed, Fields(**options.get(place, {})), splits := splits_for(parsed, named, own_split))
        submissions.append(match(parsed, name_of(Path(parsed.label)), splits, partial=partial))
    return submissions


def _read(path: Path) -> ParsedFile:
    return read_log(path) if is_inspect_log(path) else read_file(path)


def splits_for(parsed: ParsedFile, task: Task | None, split: str | None, own: Sequence[Task] = ()) -> Splits:
    header = parsed.header or Header()
    with suppress(InputError):  # `match` reports an unknown task
        task = task or (named_task(header.task, own) if header.task else None)
    return Splits(task, split or header.split, own)


def _needs(parsed: ParsedFile, option: str, fields: Fields, task: Task | None) -> bool:
    if option == "text" or not fields.order:
        is_ours = parsed.header and has_column(parsed, "id") and has_column(parsed, "text")
        return not is_ours and has_column(parsed, getattr(fields, option))
    ids = find_ids(parsed, columns_of(parsed), None, splits_for(parsed, task, None))
    return bool(parsed.rows) and not (ids and ids.join)


def _in_memory(texts: object, task: Task | None, split: str | None) -> ParsedFile:
    if isinstance(texts, list | tuple):
        if not task:
            raise InputError("A list of texts holds no ids, so name its task, and its split if that is not test.")
        if len(texts) != len(ids := task.split(split or "test").ids):
            raise InputError(
                f"The list has {len(texts):,} texts, and {task.name} {split} has {len(ids):,} items. "
                "Give one for each of `split.ids`, in that order, or a mapping from id to text."
            )
        texts = dict(zip(ids, texts, strict=True))
    if not isinstance(texts, Mapping):
        raise InputError(f"Predictions are a path, a mapping from id to text or a list, not {type(texts).__name__}.")
    parsed = ParsedFile("predictions")
    for number, (item, text) in enumerate(texts.items(), 1):
        parsed.add(number, item, text)
    return parsed
