"""ISIC on CUB's birds, for all species or the first few."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from isicbench.data import prepared
from isicbench.data.finder import Finder, finding
from isicbench.data.pictures import copy_pictures
from isicbench.errors import InputError, MissingResource
from isicbench.support import console, files
from isicbench.support.cache import cached_text
from isicbench.tasks.base import Split
from isicbench.tasks.isic import cub_files, language
from isicbench.tasks.isic.language import Question
from isicbench.tasks.isic.readers.bird_language import BirdLanguage
from isicbench.tasks.isic.readers.window import part_and_aspect
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.task import IsicRanking, IsicTask

# "Black." names no part and so claims nothing. The paper's classifier reads only a word that stands before the part.
_PROMPT = (
    "{question} Answer with one short sentence of this form, with the {aspect} in place of the dots: "
    "This bird has a ... {part}."
)
_VALUE_TRACK = "the value track is not ranked, since the sizes and overlaps of its pools give its answers away"


def as_question(issue: str) -> str:
    """`has_wing_color` is asked as "What is the bird's wing color?"."""
    if not issue.startswith("has_"):
        return language.as_question(issue)
    return f"What is the bird's {issue.removeprefix('has_').replace('_', ' ')}?"


class _CubSplit(IsicSplit):
    @cached_property
    def digest(self) -> str:
        """Cached, keyed on the labels and the task's version: drawing the pools for it takes seconds."""
        key = files.digest([self.issues, self.labels, self._pool_size, self.task.partitions])
        return cached_text("digests", self.task.signature, key, lambda: files.digest(self.frozen_content()))


class CubTask(IsicTask):
    """The CUB tasks share one prepared copy, so preparing one makes all of them scorable."""

    data_folder = "cub"
    groups_name = "species"
    partitions = ("mention", "value")
    policy = replace(IsicRanking.of(partitions), unranked_tracks={"value": _VALUE_TRACK})
    implied: ClassVar = {"hooked_seabird": "hooked"}
    notes_for_raters = (
        "Some words for a bird's parts: the bill is the beak, the crown is the top of the head, and the nape is the "
        "back of the neck. The breast is below the throat, and the belly below that. Buff is a pale yellowish brown, "
        "and rufous a reddish brown."
    )

    @property
    def values(self) -> Mapping[str, Sequence[str]]:
        return self._data.values

    @property
    def language(self) -> BirdLanguage:
        return self._cached("language", lambda: BirdLanguage(self.values))

    def question(self, issue: str) -> Question:
        part, aspect = part_and_aspect(issue)
        return Question(as_question(issue), _PROMPT, part.replace("_", " "), aspect)

    def issue_title(self, issue: str) -> str:
        return super().issue_title(issue.removeprefix("has_"))

    def captions(self) -> Mapping[str, Sequence[str]]:
        if not self.has_captions():
            raise MissingResource(
                f"CUB's captions are not prepared for {self.name}. Put birds.zip (or the folder text_c10) "
                f"beside the other files and run `isicbench data prepare {self.name} --from DIR`."
            )
        return self._captions

    def has_captions(self) -> bool:
        listed = (image for name in self.spec.splits for image in self._images(self._data, name))
        return self._cached("has captions", lambda: all(image in self._captions for image in listed))

    def known_units(self) -> Collection[str]:
        return self._data.mentions

    def canonical_id(self, item: str) -> str:
        """An image may be named without its folder, or by a longer path."""
        name, separator, issue = re.split(r"[/\\]", item)[-1].partition("#")
        by_name = self._cached("file names", lambda: {one.rpartition("/")[2]: one for one in self.known_units()})
        return super().canonical_id(f"{by_name[name]}{separator}{issue}" if name in by_name else item)

    def _prepare(self, origin: Path | None, images: bool) -> None:
        with finding(origin, self.folder) as finder:
            data = cub_files.read_labels(finder)
            for name in self.spec.splits:
                super()._verify(self._split_of(data, name), official=data.official)
            prepared.save(self.folder / self.labels_file, asdict(data))
            listed = [image for name in self.spec.splits for image in self._images(data, name)]
            if images:
                copy_pictures(cub_files.cub_tree(finder), {image: self.picture(image).path for image in listed})
            self._prepare_captions(finder, data, listed)

    def _prepare_captions(self, finder: Finder, data: cub_files.CubLabels, listed: Sequence[str]) -> None:
        try:
            captions = cub_files.read_captions(finder, list(data.mentions))
        except MissingResource as error:
            if not self.has_captions():
                console.warn(f"{error} Without the captions there is no CIDEr and no training.")
            return
        if lacking := [image for image in listed if image not in captions]:
            count = console.counted(len(lacking), "image")
            raise InputError(f"The captions lack {count}, such as {lacking[0]}. Use a complete copy of them.")
        prepared.save(self.folder / "captions.json", {"captions": captions})

    @property
    def _data(self) -> cub_files.CubLabels:
        return self._cached(
            "labels", lambda: cub_files.CubLabels(**prepared.load(self.folder / self.labels_file, self.name))
        )

    @property
    def _captions(self) -> dict[str, list[str]]:
        def read() -> dict[str, list[str]]:
            path = self.folder / "captions.json"
            return dict(prepared.load(path, self.name)["captions"]) if path.exists() else {}

        return self._cached("captions", read)

    def _images(self, data: cub_files.CubLabels, split: str) -> list[str]:
        last_species = f"{self.spec.options['species']:03d}"
        return [image for image in data.splits[split] if image[:3] <= last_species]

    def _split_of(self, data: cub_files.CubLabels, name: str) -> IsicSplit:
        issues = {image: data.mentions.get(image, []) for image in self._images(data, name)}
        return _CubSplit(self, name, issues, data.labels)

    def _build(self, name: str) -> IsicSplit:
        return self._split_of(self._data, name)

    def _verify(self, split: Split, *, official: bool = False) -> None:
        super()._verify(split, official=self._data.official)
