"""From whatever a caller has, a file or texts in memory, to a submission."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from isicbench.errors import InputError
from isicbench.submissions.fields import Fields, read_predictions
from isicbench.submissions.matching import match
from isicbench.submissions.reading import name_of
from isicbench.submissions.records import ParsedFile
from isicbench.submissions.submission import Submission
from isicbench.tasks import TaskArgument, load_task

# A file in any accepted format, texts by id, or a list of texts in the split's order.
Predictions = str | os.PathLike[str] | Mapping[str, str] | Sequence[str]


def load_submission(
    predictions: Predictions, task: TaskArgument | None, split: str | None, partial: bool, fields: Fields
) -> Submission:
    named = load_task(task) if task else None
    if isinstance(predictions, str | os.PathLike):
        path = Path(predictions)
        return match(read_predictions(path, fields, named), name_of(path), named, split, partial=partial)
    if isinstance(predictions, list | tuple):
        if not named:
            raise InputError("A list of texts holds no ids, so name its task, and its split if that is not test.")
        ids = named.split(split := split or "test").ids
        if len(predictions) != len(ids):
            raise InputError(
                f"The list has {len(predictions):,} texts, and {named.name} {split} has {len(ids):,} items. "
                "Give one for each of `split.ids`, in that order, or a mapping from id to text."
            )
        predictions = dict(zip(ids, predictions, strict=True))
    if not isinstance(predictions, Mapping):
        raise InputError(
            f"Predictions are a path, a mapping from id to text or a list, not {type(predictions).__name__}."
        )
    parsed = ParsedFile("predictions")
    for number, (item, text) in enumerate(predictions.items(), 1):
        parsed.add(number, item, text)
    return match(parsed, "predictions", named, split, partial=partial)
