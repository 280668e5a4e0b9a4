"""WordNet and spaCy's English model: found on this machine, or else downloaded into the cache."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from isicbench import files, paths
from isicbench.data.catalogue import source
from isicbench.data.finder import Finder, Tree, finding
from isicbench.errors import InputError, MissingResource

WORDNET = "wordnet-3.0"
SPACY_MODEL = "en_core_web_sm-3.8.0"

_CLASSES = ("noun", "verb", "adj", "adv")
_WORDNET_FILES = [name for kind in _CLASSES for name in (f"data.{kind}", f"index.{kind}", f"{kind}.exc")]
_LEXICOGRAPHER_FILES = 45


def wordnet_folder(origin: Path | None = None) -> Path:
    """A private copy that NLTK's reader accepts."""
    folder = paths.home() / "resources" / WORDNET
    if not folder.exists():
        with finding(origin, folder) as finder:
            if not folder.exists():  # another process may have made it while we waited
                _copy_wordnet(_find_wordnet(finder), folder)
    return folder


def spacy_folder(origin: Path | None = None) -> Path:
    """The model's data. It is loaded from its folder, so that none of its package's code is run."""
    folder = paths.home() / "resources" / SPACY_MODEL
    package = importlib.util.find_spec("en_core_web_sm")
    installed = [Path(place, SPACY_MODEL) for place in (package and package.submodule_search_locations) or ()]
    if found := next((place for place in (folder, *installed) if (place / "config.cfg").exists()), None):
        return found
    marker = f"{SPACY_MODEL}/config.cfg"
    with finding(origin, folder) as finder:
        if not folder.exists():
            try:
                tree = finder.tree(source("spacy-english"), marker)
            except MissingResource as error:
                raise MissingResource(
                    f"spaCy's {SPACY_MODEL} is missing. {error} `python -m spacy download en_core_web_sm` and "
                    "conda-forge's spacy-model-en_core_web_sm also provide it."
                ) from error
            with files.atomic(folder) as scratch:
                shutil.copytree(tree.require(marker).parent, scratch, copy_function=shutil.copyfile)
                for copied, _, _ in os.walk(scratch):
                    Path(copied).chmod(0o755)  # a read-only mirror must not make the cache read-only
    return folder


def _installed_wordnets() -> Iterator[Path]:
    """Where NLTK's downloader and Debian's package put it."""
    chosen = [Path(place) for place in os.environ.get("NLTK_DATA", "").split(os.pathsep) if place]
    shared = [Path(prefix, "share", "nltk_data") for prefix in (sys.prefix, "/usr", "/usr/local")]
    for root in (*chosen, Path.home() / "nltk_data", Path(sys.prefix, "nltk_data"), *shared):
        yield from (root / "corpora" / "wordnet", root / "corpora" / "wordnet.zip")
    yield Path("/usr/share/wordnet")


def _find_wordnet(finder: Finder) -> Tree:
    if tree := finder.local_tree(source("wordnet"), "data.noun"):
        return tree
    for place in filter(Path.exists, _installed_wordnets()):
        if (tree := finder.open(place)).find("data.noun"):
            return tree
    try:
        return finder.tree(source("wordnet"))
    except MissingResource as error:
        raise MissingResource(
            f"WordNet 3.0 is missing. {error} `python -m nltk.downloader wordnet` and Debian's wordnet-base "
            "also provide it."
        ) from error


def _copy_wordnet(tree: Tree, folder: Path) -> None:
    nouns = tree.require("data.noun")
    with nouns.open("rb") as file:
        if b"WordNet 3.0" not in file.read(4096):
            raise InputError(f"{tree.describe(nouns)} is not WordNet 3.0, which the scores are defined on.")
    with files.atomic(folder) as scratch:
        scratch.mkdir(mode=0o755)  # NLTK refuses a folder that others can write to
        for name in _WORDNET_FILES:
            shutil.copyfile(tree.require(name, nouns), scratch / name)
        # NLTK needs this list, which Debian's copy lacks. No metric reads the names in it.
        (scratch / "lexnames").write_text("".join(f"{n}\tfile.{n}\t0\n" for n in range(_LEXICOGRAPHER_FILES)))
        for path in scratch.iterdir():
            path.chmod(0o644)
