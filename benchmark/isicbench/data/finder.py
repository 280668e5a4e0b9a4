"""Finding a source's files: in the user's folder or the mirror, packed or not, else by download."""

import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from isicbench.data import archives
from isicbench.data.catalogue import Source
from isicbench.data.download import download
from isicbench.errors import InputError
from isicbench.support import files, paths


class Tree:
    """The files below one folder, looked up by the end of their path."""

    def __init__(self, root: Path, archive: Path | None = None) -> None:
        self.root = root
        self.archive = archive
        self._by_name: dict[str, list[Path]] = defaultdict(list)
        self._by_ending: dict[tuple[str, int], dict[tuple[str, ...], list[Path]]] = {}
        visited = set()
        for folder, subfolders, names in os.walk(root, followlinks=True):
            visited.add(os.path.realpath(folder))
            subfolders[:] = sorted(
                name
                for name in subfolders
                if not name.startswith((".", "__MACOSX")) and os.path.realpath(Path(folder, name)) not in visited
            )
            for name in names:
                self._by_name[name].append(Path(folder, name))

    def find(self, ending: str, near: Path | None = None) -> Path | None:
        """The shallowest file whose path ends so, preferring those that share most folders with `near`."""
        matches = self._ending_in(ending)

        def distance(path: Path) -> tuple[int, int]:
            return -len(Path(os.path.commonpath([path, near or self.root])).parts), len(path.parts)

        return min(matches, key=distance) if len(matches) > 1 else next(iter(matches), None)

    def common_root(self, endings: Collection[str]) -> Path | None:
        """The folder that these paths are relative to: the root if it has any, or else one that has most."""
        counts = Counter(path.parents[ending.count("/")] for ending in endings for path in self._ending_in(ending))
        best = self.root if self.root in counts else min(counts, key=lambda one: (-counts[one], one), default=None)
        return best if best and (best == self.root or 2 * counts[best] > len(endings)) else None

    def _ending_in(self, ending: str) -> list[Path]:
        parts = tuple(ending.split("/"))
        if (key := (parts[-1], len(parts))) not in self._by_ending:  # thousands of files may share a name
            self._by_ending[key] = defaultdict(list)
            for path in self._by_name.get(parts[-1], []):
                self._by_ending[key][path.parts[-len(parts) :]].append(path)
        return self._by_ending[key].get(parts, [])

    def zips(self) -> list[Path]:
        return [path for name, found in self._by_name.items() if name.lower().endswith(".zip") for path in found]

    def require(self, ending: str, near: Path | None = None) -> Path:
        if path := self.find(ending, near):
            return path
        raise InputError(f"{self.archive or self.root} has no {ending}. Use a complete copy of the data set.")

    def describe(self, path: Path) -> str:
        """`path` as the user knows it: an unpacked member's scratch path would mean nothing."""
        if not self.archive:
            return str(path)
        return f"{self.archive}: {path.relative_to(self.root).as_posix().replace('.unpacked/', ': ')}"


class Finder:
    def __init__(self, folders: list[Path], scratch: Path) -> None:
        self._scratch = scratch
        self._unpacked: dict[Path, Tree] = {}
        self._nested: dict[Path, Tree] = {}  # likewise, with the archives inside them unpacked too
        self._trees = [self.open(folder) for folder in folders]

    def open(self, folder: Path) -> Tree:
        """A folder, packed or not."""
        return Tree(folder) if folder.is_dir() else self._unpack(folder)

    def file(self, source: Source) -> Path:
        # It may lie in a zip, such as a repository from GitHub. Tar files are too slow to list.
        zips = (path for tree in self._trees for path in tree.zips() if archives.lists(path, source.file))
        trees = chain(self._trees, map(self._unpack, zips))
        return next(filter(None, (self._named(source, tree) for tree in trees)), None) or download(source)

    def tree(self, source: Source, *markers: str) -> Tree:
        """The contents of a source that is an archive. An unpacked copy is found by any of the `markers`."""
        return self.local_tree(source, *markers) or self._unpack_nested(download(source))

    def local_tree(self, source: Source, *markers: str) -> Tree | None:
        for tree in self._trees:
            if not any(map(tree.find, markers)) and (archive := self._named(source, tree)):
                return self._unpack_nested(archive)
            if tree.archive and not all(map(tree.find, markers)):  # `--from` may name the source's own archive
                tree = self._unpack_nested(tree.archive)
            if any(map(tree.find, markers)):
                return tree
        return None

    def _named(self, source: Source, tree: Tree) -> Path | None:
        return next(filter(None, map(tree.find, [source.file, *source.other_names])), None)

    def _unpack(self, archive: Path) -> Tree:
        if archive not in self._unpacked:
            folder = self._scratch / str(len(self._unpacked))
            archives.unpack(archive, folder)
            self._unpacked[archive] = Tree(folder, archive)
        return self._unpacked[archive]

    def _unpack_nested(self, archive: Path) -> Tree:
        if archive not in self._nested:
            root = self._unpack(archive).root
            archives.unpack_nested(root, str(archive))
            self._nested[archive] = Tree(root, archive)
        return self._nested[archive]


@contextmanager
def finding(origin: Path | None, target: Path) -> Iterator[Finder]:
    """A finder over `origin` and the mirror, for filling the cache folder `target`, which it locks."""
    given = {"--from": origin, "ISICBENCH_MIRROR": paths.mirror()}
    for option, folder in given.items():
        if folder and not folder.exists():
            raise InputError(f"{option} names {folder}, which does not exist. Check the path.")
        if folder and not folder.is_dir() and not archives.is_archive(folder):
            raise InputError(f"{option} names the file {folder}. Name its folder, or a zip or tar archive.")
    scratch = target.with_name(f".{target.name}.unpacked")
    with files.locked(target):
        files.hide_from_git(target.parent)  # the cache may lie in a repository
        shutil.rmtree(scratch, ignore_errors=True)  # what a killed call left
        try:
            yield Finder(list(dict.fromkeys(filter(None, given.values()))), scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
