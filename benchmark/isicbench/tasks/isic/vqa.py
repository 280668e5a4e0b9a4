"""ISIC on VQA: an issue is one exact question, and its cells are the answers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from isicbench import console
from isicbench.data import store
from isicbench.data.catalogue import source
from isicbench.data.finder import finding
from isicbench.data.pictures import copy_pictures
from isicbench.data.vqa import Answer, read_official, read_table
from isicbench.errors import InputError, MissingResource
from isicbench.settings import parse_settings
from isicbench.tasks.isic.answers import normalise
from isicbench.tasks.isic.language import join_words
from isicbench.tasks.isic.split import POOL_SIZE, IsicSplit
from isicbench.tasks.isic.task import IsicTask

_Labels = dict[str, dict[str, list[str]]]


@dataclass(frozen=True)
class Settings:
    min_cell: PositiveInt = 3  # an answer with fewer images is left out
    max_cell: PositiveInt = POOL_SIZE  # the most images on either side of a pool
    yes_no: bool = True  # whether to keep the yes/no questions, which get no automatic score
    answers: Path | None = None  # a VQA model's results, which then make the cells
    table: Path | None = None  # image, issue and value, in place of VQA's files


class VqaTask(IsicTask):
    """Its one split is made from the files given, so its digest is not pinned."""

    partitions = ("value",)
    _settings: Settings | None = None

    def configure(self, settings: Mapping[str, Any]) -> None:
        self._settings = parse_settings(Settings, settings) if settings else None
        if self._settings and self._settings.answers and self._settings.table:
            raise InputError("Set answers or table, not both: a table's values are its cells.")

    @cached_property
    def folder(self) -> Path:
        return store.folder("vqa")

    def can_score(self) -> bool:
        return (self.folder / "labels.json").exists()

    def prepare(self, origin: Path | None = None, *, images: bool = True) -> None:
        settings = self._settings or self._earlier_settings()
        table, model_answers = (path and path.expanduser().absolute() for path in (settings.table, settings.answers))
        with finding(origin, self.folder) as finder:
            answers = read_table(table) if table else read_official(finder, model_answers)
            labels, cells = _partition(answers, settings)
            if table and table.is_relative_to(self.image_folder):
                raise InputError(f"{table} is in the cache, which is rewritten. Keep it and its images elsewhere.")
            for image in labels if table else ():  # an earlier table may have had other pictures under these names
                self.picture(image).path.unlink(missing_ok=True)
            if images:
                try:
                    tree = finder.open(origin or table.parent) if table else finder.tree(source("coco-images"), *labels)
                    copy_pictures(tree, {image: self.picture(image).path for image in labels})
                except MissingResource as error:
                    console.warn(str(error))
            content: dict[str, Any] = {
                "labels": labels,
                "cells": None if cells == labels else cells,
                "pool_size": settings.max_cell,
            }
            paths = {"table": table and str(table), "answers": model_answers and str(model_answers)}
            content["settings"] = asdict(settings) | paths
            store.save(self.folder / "labels.json", content)
        self._data, self._splits = content, {}
        vars(self).pop("values", None)

    def _earlier_settings(self) -> Settings:
        """So that preparing again, say to add the images, does not replace the task with another."""
        try:
            earlier = self._data["settings"]
        except MissingResource:
            return Settings()
        console.note(f"Keeping the settings that {self.name} was prepared with. Any --set starts from the defaults.")
        return parse_settings(Settings, earlier)

    @cached_property
    def values(self) -> Mapping[str, Sequence[str]]:
        found = defaultdict(set)
        for labels in self._data["labels"].values():
            for question, answers in labels.items():
                found[question].update(answers)
        return {question: sorted(found[question]) for question in sorted(found)}

    def describe(self, values: Mapping[str, Sequence[str]]) -> str:
        return f"a picture of {join_words([answer for answers in values.values() for answer in answers])}"

    def captions(self) -> Mapping[str, Sequence[str]]:
        raise InputError(f"{self.name} has no captions to train on. Use a pretrained captioner, such as vlm_s1_c_h.")

    def has_captions(self) -> bool:
        return False

    def canonical_id(self, item: str) -> str:
        """COCO's results give an image by its number."""
        return f"COCO_val2014_{item:0>12}.jpg" if item.isdigit() else item

    @cached_property
    def _data(self) -> dict[str, Any]:
        return store.load(self.folder / "labels.json", self.name)

    def _build(self, name: str) -> IsicSplit:
        labels = self._data["labels"]
        issues = {image: sorted(questions) for image, questions in labels.items()}
        return IsicSplit(self, name, issues, labels, self._data["cells"], self._data["pool_size"])


def _partition(answers: Iterable[Answer], settings: Settings) -> tuple[_Labels, _Labels]:
    """The true answers and the cells' answers, for the questions that have two cells which are large enough."""
    members: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    true, min_cell = defaultdict(set), settings.min_cell
    for answer in answers:
        question = answer.question.strip().replace("#", "%23")  # an id's last # starts its issue
        if (cell := normalise(answer.cell)) and (value := normalise(answer.true)):
            members[question][cell].add(answer.image)
            true[answer.image, question].add(value)
    labels: _Labels = defaultdict(dict)
    cells: _Labels = defaultdict(dict)
    for question, by_answer in members.items():
        large = {cell: images for cell, images in sorted(by_answer.items()) if len(images) >= min_cell}
        if len(large) < 2 or ("yes" in large and not settings.yes_no):
            continue
        for cell, images in large.items():
            for image in images:
                labels[image][question] = sorted(true[image, question])
                cells[image].setdefault(question, []).append(cell)
    if not labels:
        raise InputError(f"No question has two answers with {min_cell} images each. Lower it with --set min_cell=N.")
    return dict(labels), dict(cells)
