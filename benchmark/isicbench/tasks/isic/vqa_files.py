"""Reading answers about images: VQA 2.0's official files, a VQA model's results, or a user's table."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from isicbench.data.catalogue import source
from isicbench.data.finder import Finder
from isicbench.errors import InputError
from isicbench.support.text import read_text
from isicbench.tasks.isic.labelled import Spellings, issue_name, read_labels

_FILES = {
    "vqa-questions": "v2_OpenEnded_mscoco_val2014_questions.json",
    "vqa-annotations": "v2_mscoco_val2014_annotations.json",
}


class Answer(NamedTuple):
    image: str
    question: str
    true: str
    cell: str  # what the partition goes by: the true answer, or a model's


def read_official(finder: Finder, model_answers: Path | None) -> Iterator[Answer]:
    paths = [finder.tree(source(name), file).require(file) for name, file in _FILES.items()]
    true = dict(_records(paths[1], "annotations", "question_id", "multiple_choice_answer"))
    cells = dict(_records(model_answers, None, "question_id", "answer")) if model_answers else true
    questions = _records(paths[0], "questions", "question_id", "image_id", "question")
    if lacking := [number for number, _, _ in questions if number not in true or number not in cells]:
        culprit = model_answers if lacking[0] in true else paths[1].name
        raise InputError(
            f"{culprit} has no answer for {len(lacking):,} of {len(questions):,} questions, such as {lacking[0]}. "
            "Use files for the same split of VQA."
        )
    for number, image, question in questions:
        yield Answer(f"COCO_val2014_{image:0>12}.jpg", issue_name(question.strip()), true[number], cells[number])


def _records(path: Path, key: str | None, *fields: str) -> list[Any]:
    """Those fields, as strings, of each object in a file's list."""

    def keep(found: dict[str, Any]) -> Any:
        # The ten people's answers to each question are dropped as they are read: they would fill a gigabyte.
        if all(isinstance(found.get(field), str | int) for field in fields):
            return tuple(str(found[field]) for field in fields)
        return found if key in found else None

    try:
        document = json.loads(read_text(path), object_hook=keep)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON ({error.msg}). Get a whole copy.") from error
    records = document.get(key) if isinstance(document, dict) else document
    if not isinstance(records, list):
        raise InputError(f"{path} has no list of {key or 'answers'}. Use a file in VQA 2.0's format.")
    for number, record in enumerate(records, 1):
        if not isinstance(record, tuple):
            raise InputError(f"{path}: entry {number} lacks one of {', '.join(fields)}. Use VQA 2.0's format.")
    return records


def read_table(path: Path) -> Iterator[Answer]:
    return (Answer(image, issue, value, value) for image, issue, value, _ in read_labels(path, Spellings()))
