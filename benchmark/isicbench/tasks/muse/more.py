"""MuSE on MORE. Its small text files are fetched on first use, and its images when a system needs them."""

import csv
import io
import tomllib
from dataclasses import astuple
from pathlib import Path
from typing import Any

from isicbench.data import prepared
from isicbench.data.catalogue import source
from isicbench.data.finder import Finder, finding
from isicbench.data.pictures import copy_pictures
from isicbench.errors import InputError, MissingResource
from isicbench.support import console
from isicbench.support.formats import read_text
from isicbench.tasks.muse.split import MuseSplit, Post
from isicbench.tasks.muse.task import MuseTask


class MoreTask(MuseTask):
    data_folder = "more"
    labels_file = "posts.json"

    def _prepare(self, origin: Path | None, images: bool) -> None:
        with finding(origin, self.folder) as finder:
            data = self._read(finder)
            for name in self.spec.splits:
                self._verify(self._split_of(data, name))
            prepared.save(self.folder / self.labels_file, data)
            if images:
                try:
                    self._copy_images(finder)
                except MissingResource as error:
                    if not self.can_run():
                        console.warn(str(error))

    def _supply_pictures(self, download: bool) -> None:
        if download:
            with finding(None, self.folder) as finder:
                self._copy_images(finder)

    def _copy_images(self, finder: Finder) -> None:
        names = [f"{post}.jpg" for split in self.spec.splits for post in self.units(split)]
        copy_pictures(finder.tree(source("more-images"), *names), {name: self.picture(name).path for name in names})

    def _read(self, finder: Finder) -> dict[str, Any]:
        def posts(name: str) -> list[Post]:
            return read_posts(finder.file(source(name)))

        return {
            "splits": {split: [astuple(post) for post in posts(f"more-{split}")] for split in self.spec.splits},
            "subsets": {subset: [post.id for post in posts(name)] for subset, name in self.spec.subsets.items()},
        }

    def _load(self) -> dict[str, Any]:
        if not self.can_score():
            self.prepare(images=False)
        return prepared.load(self.folder / self.labels_file, self.name)

    def _split_of(self, data: dict[str, Any], name: str) -> MuseSplit:
        posts = [Post(*fields) for fields in data["splits"][name]]
        added = {subset: own for subset in self.spec.added_subsets if (own := _labelled(subset).get(name))}
        return MuseSplit(self, name, posts, (data["subsets"] if name == "test" else {}) | added)

    def _build(self, name: str) -> MuseSplit:
        return self._split_of(self._cached("posts", self._load), name)


def _labelled(subset: str) -> dict[str, list[str]]:
    """The posts of a subset of ours, by split."""
    return tomllib.loads(Path(__file__).with_name(f"{subset}.toml").read_text("utf-8"))


def read_posts(path: Path) -> list[Post]:
    """Read one of MORE's files: TSV without a header, with standard CSV quoting."""
    reader = csv.reader(io.StringIO(read_text(path)), delimiter="\t")
    posts = []
    try:
        for fields in filter(None, reader):
            if len(fields) != 3:
                raise csv.Error(f"expected an id, a caption and an explanation, found {len(fields)} fields")
            posts.append(Post(*fields))
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: {error}. Use the authors' file, unchanged.") from error
    return posts
