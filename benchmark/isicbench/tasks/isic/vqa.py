"""ISIC on VQA: an issue is one exact question, and its cells are the answers."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import PositiveInt

from isicbench.data import prepared
from isicbench.data.catalogue import source
from isicbench.data.finder import Finder, finding
from isicbench.data.pictures import copy_pictures
from isicbench.errors import InputError, MissingResource
from isicbench.support import console
from isicbench.support.formats import read_text
from isicbench.support.settings import parse_settings
from isicbench.tasks.isic.labelled import LabelledData, LabelledTask, Spellings, issue_name, read_labels
from isicbench.tasks.isic.language import join_words
from isicbench.tasks.isic.readers.phrases import normalise
from isicbench.tasks.isic.split import POOL_SIZE

_Labels = dict[str, dict[str, list[str]]]
_FILES = {
    "vqa-questions": "v2_OpenEnded_mscoco_val2014_questions.json",
    "vqa-annotations": "v2_mscoco_val2014_annotations.json",
}


class Answer(NamedTuple):
    image: str
    question: str
    true: str
    cell: str  # what the partition goes by: the true answer, or a model's


@dataclass(frozen=True)
class VqaSettings:
    min_cell: PositiveInt = 3  # an answer with fewer images is left out
    max_cell: PositiveInt = POOL_SIZE  # the most images on either side of a pool
    yes_no: bool = True  # whether to keep the yes/no questions, which get no automatic score
    answers: Path | None = None  # a VQA model's results, which then make the cells
    table: Path | None = None  # image, issue and value, in place of VQA's files


class VqaTask(LabelledTask):
    """Its one split is made from the files given, so each digest is an edition of its own."""

    data_folder = "vqa"
    policy = replace(LabelledTask.policy, has_editions=True)

    def recognises(self, ids: Iterable[str]) -> bool:
        listed = list(ids)
        if super().recognises(listed):
            return True
        try:
            return not self.data.splits["test"].keys().isdisjoint(map(self.unit_of, listed))
        except MissingResource:
            return False

    def canonical_id(self, item: str) -> str:
        """COCO's results give an image by its number."""
        return f"COCO_val2014_{item:0>12}.jpg" if item.isdigit() else super().canonical_id(item)

    def describe(self, values: Mapping[str, Sequence[str]]) -> str:
        return f"a picture of {join_words([answer for answers in values.values() for answer in answers])}"

    def read(self) -> LabelledData:
        stored = prepared.load(self.folder / self.labels_file, self.name)
        return LabelledData({"test": stored["labels"]}, stored["cells"], stored["pool_size"], "shuffle" in stored)

    def with_settings(self, settings: Mapping[str, Any]) -> "VqaTask":
        parsed = parse_settings(VqaSettings, settings)
        if parsed.answers and parsed.table:
            raise InputError("Set answers or table, not both: a table's values are its cells.")
        return type(self)(replace(self.spec, options=dict(settings)))

    def _prepare(self, origin: Path | None, images: bool) -> None:
        earlier = self._earlier_settings()
        if earlier and not self.spec.options:  # or adding the images would replace the task with another
            console.note(
                f"Keeping the settings that {self.name} was prepared with. Any --set starts from the defaults."
            )
        settings = parse_settings(VqaSettings, self.spec.options or earlier)
        table, model_answers = (path and path.expanduser().absolute() for path in (settings.table, settings.answers))
        if table and table.is_relative_to(self.image_files.path):
            raise InputError(f"{table} is in the cache, which is rewritten. Keep it and its images elsewhere.")
        with finding(origin, self.folder) as finder:
            labels, cells = _partition(read_table(table) if table else read_official(finder, model_answers), settings)
            copied = self._copy_images(finder, origin, table, list(labels)) if images else set()
            if table and Path(earlier.get("table") or "").parent != table.parent:
                for image in labels.keys() - copied:  # these names were another table's pictures
                    self.picture(image).path.unlink(missing_ok=True)
            paths = {"table": table and str(table), "answers": model_answers and str(model_answers)}
            content = {"labels": labels, "cells": None if cells == labels else cells, "pool_size": settings.max_cell}
            made_with = {"shuffle": "shared", "settings": asdict(settings) | paths}
            prepared.save(self.folder / self.labels_file, {**content, **made_with})

    def _earlier_settings(self) -> dict[str, Any]:
        try:
            return dict(prepared.load(self.folder / self.labels_file, self.name)["settings"])
        except MissingResource:
            return {}

    def _copy_images(self, finder: Finder, origin: Path | None, table: Path | None, names: Sequence[str]) -> set[str]:
        try:
            tree = finder.open(origin or table.parent) if table else finder.tree(source("coco-images"), *names)
        except MissingResource as error:
            console.warn(str(error))
            return set()
        return copy_pictures(tree, {image: self.picture(image).path for image in names}, one_root=bool(table))


def _partition(answers: Iterable[Answer], settings: VqaSettings) -> tuple[_Labels, _Labels]:
    """The true answers and the cells' answers, for the questions that have two cells which are large enough."""
    members: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    true, min_cell = defaultdict(set), settings.min_cell
    left_out: Counter[str] = Counter()
    for answer in answers:
        if (cell := normalise(answer.cell)) and (value := normalise(answer.true)):
            members[answer.question][cell].append(answer.image)
            true[answer.image, answer.question].add(value)
        else:
            left_out["whose answer is only punctuation"] += 1
    labels: _Labels = defaultdict(dict)
    cells: _Labels = defaultdict(dict)
    for question, by_answer in members.items():
        large = {cell for cell, images in by_answer.items() if len(set(images)) >= min_cell}
        for cell, images in sorted(by_answer.items()):
            if cell not in large:
                left_out[f"whose answer has fewer than {min_cell} images (min_cell)"] += len(images)
            elif len(large) < 2:
                left_out["whose question has no second answer with enough images"] += len(images)
            elif "yes" in large and not settings.yes_no:
                left_out["of yes/no questions (yes_no)"] += len(images)
            else:
                for image in dict.fromkeys(images):
                    labels[image][question] = sorted(true[image, question])
                    cells[image].setdefault(question, []).append(cell)
    if not labels:
        raise InputError(f"No question has two answers with {min_cell} images each. Lower it with --set min_cell=N.")
    if left_out:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in left_out.most_common())
        console.note(f"Left out {console.counted(left_out.total(), 'row')}: {reasons}.")
    return dict(labels), dict(cells)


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
