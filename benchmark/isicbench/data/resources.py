"""WordNet and spaCy's English model: found on this machine, or else downloaded into the cache."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from isicbench.data.catalogue import source
from isicbench.data.finder import Finder, Tree, finding
from isicbench.errors import InputError, MissingResource
from isicbench.support import files, paths

WORDNET = "wordnet-3.0"
SPACY_MODEL = "en_core_web_sm-3.8.0"

# The lines of WordNet 3.0's files. NLTK's and Debian's copies differ in their bytes, so no checksum is pinned.
_WORDNET_LINES = {
    **{"data.noun": 82_144, "index.noun": 117_827, "noun.exc": 2_054},
    **{"data.verb": 13_796, "index.verb": 11_558, "verb.exc": 2_401},
    **{"data.adj": 18_185, "index.adj": 21_508, "adj.exc": 1_490},
    **{"data.adv": 3_650, "index.adv": 4_510, "adv.exc": 7},
}
_LEXICOGRAPHER_FILES = 45
_CHECKSUM_FILE = ".sha256"


def wordnet_folder(origin: Path | None = None) -> Path:
    """A private copy that NLTK's reader accepts."""
    folder = paths.home() / "resources" / WORDNET
    if not folder.exists():
        with finding(origin, folder) as finder:
            if not folder.exists():  # another process may have made it while we waited
                _copy_wordnet(_find_wordnet(finder), folder)
    if not (folder / _CHECKSUM_FILE).exists() and (damaged := _incomplete(lambda name: folder / name)):
        raise MissingResource(f"{damaged} is damaged. Delete the folder {folder}; it is made again when needed.")
    return folder


def checksum(folder: Path) -> str:
    """The checksum of a resource's files, verified against the recorded one. Cached scores are keyed on it."""
    found = files.digest([files.file_digest(path) for path in sorted(folder.rglob("[!.]*")) if path.is_file()])
    if (recorded := folder / _CHECKSUM_FILE).exists() and recorded.read_bytes() != found.encode():
        raise MissingResource(
            f"{folder} is damaged: its files do not have their checksum. Delete it; it is made again when needed."
        )
    return found


def _record_checksum(folder: Path) -> None:
    (folder / _CHECKSUM_FILE).unlink(missing_ok=True)
    files.write_bytes(folder / _CHECKSUM_FILE, checksum(folder).encode())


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
                _record_checksum(scratch)
    return folder


def _installed_wordnets() -> Iterator[Path]:
    """Yield the places where NLTK's downloader and Debian's package put WordNet."""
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
    if damaged := _incomplete(lambda name: tree.require(name, nouns)):
        raise InputError(f"{tree.describe(damaged)} is empty, cut short or damaged. Install WordNet 3.0 again.")
    with files.atomic(folder) as scratch:
        scratch.mkdir(mode=0o755)  # NLTK refuses a folder that others can write to
        for name in _WORDNET_LINES:
            shutil.copyfile(tree.require(name, nouns), scratch / name)
        # NLTK needs this list, which Debian's copy lacks. No metric reads the names in it.
        (scratch / "lexnames").write_text("".join(f"{n}\tfile.{n}\t0\n" for n in range(_LEXICOGRAPHER_FILES)))
        _record_checksum(scratch)
        for path in scratch.iterdir():
            path.chmod(0o644)


def _incomplete(path_of: Callable[[str], Path]) -> Path | None:
    """The first of WordNet's files that lacks some of its lines."""
    for name, lines in _WORDNET_LINES.items():
        path = path_of(name)
        if not path.is_file() or b"\0" in (content := path.read_bytes()) or content.count(b"\n") < lines:
            return path
    return None
