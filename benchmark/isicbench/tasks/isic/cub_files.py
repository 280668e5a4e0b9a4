"""Reading CUB-200-2011, its captions, and the ISIC authors' items."""

import json
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from isicbench.data.catalogue import source
from isicbench.data.finder import Finder, Tree
from isicbench.errors import InputError
from isicbench.support import files
from isicbench.support.formats import read_text

_LABELS_FILE = "image_attribute_labels.txt"


@dataclass(frozen=True)
class CubLabels:
    splits: dict[str, list[str]]  # split -> images, sorted
    values: dict[str, list[str]]  # issue -> its possible values; the issues are in the authors' order
    labels: dict[str, dict[str, list[str]]]  # image -> issue -> true values; labelled images only
    mentions: dict[str, list[str]]  # image -> the issues set in the authors' matrix
    official: bool  # the labels come from an archive with upstream's checksum


def cub_tree(finder: Finder) -> Tree:
    return finder.tree(source("cub"), _LABELS_FILE)


def read_labels(finder: Finder) -> CubLabels:
    splits = {
        split: sorted(read_text(finder.file(source(f"cub-{split}"))).split()) for split in ("train", "val", "test")
    }
    issues = _read_names(finder.file(source("isic-issues")))
    rows = _read_names(finder.file(source("isic-rows")))
    matrix = _read_matrix(finder.file(source("isic-matrix")), (len(rows), len(issues)))
    mentions = {image: [issues[i] for i in np.flatnonzero(row)] for image, row in zip(rows, matrix, strict=True)}
    tree = cub_tree(finder)
    values, labels = _read_attributes(tree, issues)
    official = tree.archive is not None and files.file_digest(tree.archive) == source("cub").sha256
    return CubLabels(splits, values, labels, mentions, official)


def read_captions(finder: Finder, images: Sequence[str]) -> dict[str, list[str]]:
    """The captions of those images that have a caption file."""
    endings = {image: image.rpartition(".")[0] + ".txt" for image in images}
    tree = finder.tree(source("cub-captions"), *endings.values())
    captions = {}
    for image, ending in endings.items():
        if path := tree.find(ending):
            lines = read_text(path, tree.describe(path)).split("\n")
            captions[image] = [line.strip() for line in lines if line.strip()]
    return {image: lines for image, lines in captions.items() if lines}


def _read_attributes(tree: Tree, issues: list[str]) -> tuple[dict[str, list[str]], dict[str, dict[str, list[str]]]]:
    labels_path = tree.require(_LABELS_FILE)
    images = {number: name for _, (number, name) in _fields(tree, tree.require("images.txt", labels_path), 2)}
    attributes = {
        number: name.partition("::")[::2]
        for _, (number, name) in _fields(tree, tree.require("attributes.txt", labels_path), 2)
    }
    values = {issue: [value for of, value in attributes.values() if of == issue] for issue in issues}
    labels: dict[str, dict[str, list[str]]] = {}
    # The official file has lines with a stray sixth field, so only the first three count.
    for line, (image, attribute, present) in _fields(tree, labels_path, 3):
        if image not in images or attribute not in attributes or present not in ("0", "1"):
            raise InputError(
                f"{tree.describe(labels_path)}:{line}: expected an image number, an attribute number "
                f"and 0 or 1, not `{image} {attribute} {present}`. Get a fresh copy."
            )
        of_image = labels.setdefault(images[image], {})
        issue, value = attributes[attribute]
        if present == "1" and issue in values:
            of_image.setdefault(issue, []).append(value)
    return values, {
        image: {issue: sorted(set(ticked)) for issue, ticked in of_image.items()} for image, of_image in labels.items()
    }


def _fields(tree: Tree, path: Path, count: int) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(read_text(path, tree.describe(path)).split("\n"), 1):
        fields = line.split()
        if len(fields) >= count:
            yield number, fields[:count]
        elif fields:
            raise InputError(
                f"{tree.describe(path)}:{number}: expected {count} fields, found {len(fields)}. "
                "The file may be cut short; get a fresh copy."
            )


def _read_names(path: Path) -> list[str]:
    try:
        names = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON ({error.msg}). Get a fresh copy.") from error
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path} is not a JSON list of names. Get a fresh copy.")
    return names


def _read_matrix(path: Path, shape: tuple[int, int]) -> list[list[float]]:
    try:
        with np.load(path, allow_pickle=False) as stored:
            matrix = stored["data"]
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not an .npz file with an array `data`. Get a fresh copy.") from error
    if matrix.shape != shape:
        raise InputError(f"{path} has shape {matrix.shape}, not {shape}. Get a fresh copy.")
    return list(matrix.tolist())
