"""ISIC on CUB's birds, for all species or the first few."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from isicbench import console, files
from isicbench.cache import ArrayCache
from isicbench.data import cub, store
from isicbench.data.finder import Finder, finding
from isicbench.data.pictures import copy_pictures
from isicbench.errors import InputError, MissingResource
from isicbench.tasks import drawing
from isicbench.tasks.base import Split
from isicbench.tasks.isic import split as pools
from isicbench.tasks.isic.birds import BirdLanguage
from isicbench.tasks.isic.split import IsicSplit
from isicbench.tasks.isic.task import IsicTask


class _CubSplit(IsicSplit):
    @cached_property
    def digest(self) -> str:
        """Scoring needs the pools only for this, and drawing them takes seconds. So it is kept, by data and code."""
        code = [files.file_digest(Path(str(module.__file__))) for module in (drawing, pools)]
        key = files.digest([self.issues, self.labels, self._pool_size, self.task.partitions])
        (kept,) = ArrayCache("digests", ",".join(code)).get_or_compute(
            [key], lambda _: [{key: np.array(files.digest(self.frozen_content()))}]
        )
        return str(kept)


class CubTask(IsicTask):
    """The CUB tasks share one prepared copy, so preparing one makes all of them scorable."""

    partitions = ("mention", "value")
    implied: ClassVar = {"hooked_seabird": "hooked"}

    @property
    def values(self) -> Mapping[str, Sequence[str]]:
        return self._data.values

    @cached_property
    def language(self) -> BirdLanguage:
        return BirdLanguage(self.values)

    def names_part(self, caption: str) -> bool:
        return self.language.names_part(caption)

    def captions(self) -> Mapping[str, Sequence[str]]:
        if not self.has_captions():
            raise MissingResource(
                f"CUB's captions are not prepared for {self.name}. Put birds.zip (or the folder text_c10) "
                f"beside the other files and run `isicbench data prepare {self.name} --from DIR`."
            )
        return self._captions

    def has_captions(self) -> bool:
        return self._has_all_captions

    def known_units(self) -> Collection[str]:
        return self._data.mentions

    def canonical_id(self, item: str) -> str:
        """An image may be named without its folder, or by a longer path."""
        name, mark, issue = re.split(r"[/\\]", item)[-1].partition("#")
        image = self._by_file_name.get(name)
        return super().canonical_id(f"{image}{mark}{issue}" if image else item)

    @cached_property
    def _by_file_name(self) -> dict[str, str]:
        return {image.rpartition("/")[2]: image for image in self.known_units()}

    def can_score(self) -> bool:
        return (self.folder / "labels.json").exists()

    def prepare(self, origin: Path | None = None, *, images: bool = True) -> None:
        with finding(origin, self.folder) as finder:
            candidate = CubTask(self.spec)
            candidate._data = cub.read_labels(finder)
            listed = [image for name in self.spec.splits for image in candidate.split(name).images]
            store.save(self.folder / "labels.json", asdict(candidate._data))
            self._data, self._splits = candidate._data, {}
            if images:
                copy_pictures(cub.cub_tree(finder), {image: self.picture(image).path for image in listed})
            self._prepare_captions(finder, listed)

    def _prepare_captions(self, finder: Finder, listed: Sequence[str]) -> None:
        try:
            captions = cub.read_captions(finder, list(self.known_units()))
        except MissingResource as error:
            if not self.has_captions():
                console.warn(f"{error} Without the captions there is no CIDEr and no training.")
            return
        if lacking := [image for image in listed if image not in captions]:
            raise InputError(
                f"{len(lacking):,} images have no captions, such as {lacking[0]}. Use a complete copy of them."
            )
        store.save(self.folder / "captions.json", {"captions": captions})
        self._captions, self._has_all_captions = captions, True

    @cached_property
    def folder(self) -> Path:
        return store.folder("cub")

    @cached_property
    def _data(self) -> cub.CubLabels:
        return cub.CubLabels(**store.load(self.folder / "labels.json", self.name))

    @cached_property
    def _captions(self) -> dict[str, list[str]]:
        path = self.folder / "captions.json"
        return dict(store.load(path, self.name)["captions"]) if path.exists() else {}

    @cached_property
    def _has_all_captions(self) -> bool:
        return all(image in self._captions for name in self.spec.splits for image in self._images(name))

    def _images(self, split: str) -> list[str]:
        last_species = f"{self.spec.options['species']:03d}"
        return [image for image in self._data.splits[split] if image[:3] <= last_species]

    def _build(self, name: str) -> IsicSplit:
        issues = {image: self._data.mentions.get(image, []) for image in self._images(name)}
        return _CubSplit(self, name, issues, self._data.labels)

    def _verify(self, split: Split, *, official: bool = False) -> None:
        super()._verify(split, official=self._data.official)
