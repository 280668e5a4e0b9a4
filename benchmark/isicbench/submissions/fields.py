"""From a file's rows to its records: an id and a prediction each."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isicbench.submissions import text_field
from isicbench.submissions.field_paths import ABSENT, Columns, columns_of, named_column
from isicbench.submissions.ids import Ids, Splits, find_ids, require_ids
from isicbench.submissions.reading import read_file
from isicbench.submissions.records import ParsedFile, candidate_keys
from isicbench.submissions.text_field import NEARLY_ALL, SHORTEST_QUOTED, choose_text_field, plain, quotes
from isicbench.support.console import shorten


@dataclass(frozen=True)
class Fields:
    """What the user says of a file: `--id-field`, `--text-field` and `--order`."""

    id: str | None = None
    text: str | None = None
    order: str | os.PathLike[str] | None = None  # a file with the ids, for one that has none


def add_records(parsed: ParsedFile, given: Fields, splits: Splits) -> None:
    if given.order and parsed.records:
        raise parsed.refusal(None, "it has ids of its own. Leave out --order.")
    if not parsed.rows:
        return
    columns = columns_of(parsed)
    named_ids, named_texts = candidate_keys(tuple(columns))
    if given.order:
        ids = _ids_by_order(parsed, columns, given, splits)
    elif not given.id and len(columns) == 2 and len(named_ids) == len(named_texts) == 1:  # nothing to choose from
        ids = Ids(named_ids, columns[named_ids[0]])
    else:
        ids = require_ids(parsed, columns, find_ids(parsed, columns, given.id, splits))
    _check_repeats(parsed, columns, ids)
    add_rows(parsed, ids, choose_text_field(parsed, columns, ids) if given.text is None else given.text)


def add_rows(parsed: ParsedFile, ids: Ids, path: str) -> None:
    """Make a record of each row, with the text under `path`."""
    texts = named_column(parsed, path)
    if lacking := texts.count(ABSENT):
        parsed.problem(
            None,
            f"{lacking:,} of {len(texts):,} records have no `{path}`. If their requests failed, ask again; or delete "
            "them, and score with --partial. If the predictions are in another field, add its option:"
            + text_field.choices(
                {other: values for other, values in columns_of(parsed).items() if other not in ids.paths}
            ),
        )
    for row, item, text in zip(parsed.rows, ids.values, texts, strict=True):
        if item is ABSENT or text is ABSENT:
            parsed.problem(row.line, f"it has no `{ids.paths[0] if item is ABSENT else path}`.")
        if item is not ABSENT:
            prompt = str(row.fields.get("prompt") or "")
            ablated = row.fields.get("ablated") if parsed.header and path == "text" else None
            parsed.add(row.line, item, "" if text is ABSENT else text, prompt=prompt, ablated=ablated)


def _check_repeats(parsed: ParsedFile, columns: Columns, ids: Ids) -> None:
    """Name the field that tells apart several rounds of predictions in one file, such as `filter` or `epoch`."""
    for path, values in columns.items() if ids.join and 2 * ids.distinct <= len(ids.values) else ():
        rounds = list(dict.fromkeys(map(str, values)))
        pairs = {(str(item), str(value)) for item, value in zip(ids.values, values, strict=True)}
        if len(pairs) == len(values) == len(rounds) * ids.distinct:
            cause = f"each id is repeated, once for each value of `{path}` ({shorten(', '.join(rounds))})."
            parsed.problem(None, f"{cause} Keep only the records with one of those values.")
            return


def _ids_by_order(parsed: ParsedFile, columns: Columns, given: Fields, splits: Splits) -> Ids:
    order = _ids_in(Path(given.order or ""), given.id, splits)
    if len(order) != len(parsed.rows):
        counts = f"it has {len(parsed.rows):,} texts, but {given.order} has {len(order):,} ids"
        raise parsed.refusal(None, f"{counts}. --order is for a file with one text for each of those ids.")
    ids = splits.fit((), list(order))
    names = {row: plain(ids.join.task.unit_of(item)) for row, item in ids.items.items()} if ids.join else {}
    known = text_field.known_texts(ids)
    is_closed = any(own.answers for own in known.values())  # then a wrong answer is another item's gold
    belonging = {row: {*own.inputs, *own.references, *own.answers, names[row]} for row, own in known.items()}
    for path, values in columns.items():
        may_be_answers = is_closed and (path == given.text or text_field.has_usual_name(path) or len(columns) == 1)
        if not may_be_answers and (foreign := _rows_of_other_items(values, belonging)):
            raise parsed.refusal(
                parsed.rows[foreign[0]].line,
                f"`{path}` is that of another item than {order[foreign[0]]}, as in {len(foreign):,} records. So this "
                f"file is not in the order of {given.order}. Name the file that the model read its inputs from.",
            )
    return ids


def _rows_of_other_items(values: Sequence[Any], belonging: Mapping[int, set[str]]) -> list[int]:
    """Return the rows that hold another item's text, in a column that holds some item's text throughout."""
    texts = {row: plain(values[row]) for row in belonging}
    of_any = {text for own in belonging.values() for text in own if len(text) >= SHORTEST_QUOTED}
    unmatched = [row for row, own in belonging.items() if not quotes(texts[row], own)]
    foreign = [row for row in unmatched if quotes(texts[row], of_any)]
    is_throughout = len(unmatched) - len(foreign) < (1 - NEARLY_ALL) * len(belonging)
    return foreign if is_throughout and len({texts[row] for row in foreign}) > 1 else []


def _ids_in(path: Path, id_field: str | None, splits: Splits) -> Sequence[Any]:
    parsed = read_file(path)
    if parsed.problems:
        raise parsed.refusal(None, "so its ids cannot be used for --order.")
    if not parsed.rows:
        return [record.id for record in parsed.records]
    columns = columns_of(parsed)
    ids = require_ids(parsed, columns, find_ids(parsed, columns, id_field, splits))
    return [None if item is ABSENT else item for item in ids.values]
