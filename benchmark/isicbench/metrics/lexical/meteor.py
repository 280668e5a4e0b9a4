"""METEOR (Banerjee and Lavie, 2005), by NLTK on whitespace tokens, and a WordNet reader that starts at once."""

import warnings
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from isicbench.data.resources import WORDNET, wordnet_folder
from isicbench.metrics.columns import Score
from isicbench.metrics.text_metric import PAPER, Pair, PairMetric, Rows

_Offsets = dict[str, list[int]]  # a lemma's synsets, by part of speech
_TYPE_COLUMN = 12  # in a data file's line, as in "00001740 00 a"


class Meteor(PairMetric):
    family = "meteor"
    columns = (Score("meteor", "METEOR", "Shared words, stems and synonyms with the reference.", section=PAPER),)
    libraries = ("nltk",)

    def depends_on(self) -> Sequence[str]:
        return ["whitespace", WORDNET]

    def resources(self, origin: Path | None = None) -> Sequence[Path]:
        return [wordnet_folder(origin)]

    def score_pairs(self, pairs: Sequence[Pair]) -> Iterator[Rows]:
        from nltk.translate.meteor_score import single_meteor_score

        wordnet = load_wordnet(wordnet_folder())
        yield {
            pair: [single_meteor_score(pair.reference.split(), pair.prediction.split(), wordnet=wordnet)]
            for pair in pairs
        }


@cache
def load_wordnet(folder: Path) -> Any:
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class EnglishWordNet(WordNetCorpusReader):  # type: ignore[misc]
        def map_wn(self, version: str = "wordnet") -> None:
            """Only other languages need this mapping, which takes a second copy of WordNet."""

        def _scan_satellites(self) -> None:
            """The index finds them itself."""

        def _load_lemma_pos_offset_map(self) -> None:
            self._lemma_pos_offset_map = _LazyIndex(folder)

    nltk.data.path.append(str(folder))  # NLTK reads from the folders on this list only
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        return EnglishWordNet(str(folder), None)


class _LazyIndex(Mapping[str, _Offsets]):
    """Parses a lemma's lines when it is asked for. A submission needs a few in a hundred."""

    def __init__(self, folder: Path) -> None:
        self._adjectives = (folder / "data.adj").read_bytes()
        parts = ("adj", "adv", "noun", "verb")
        self._files = [(folder / f"index.{part}").read_text(encoding="utf-8").splitlines() for part in parts]

    def _lines(self, lemma: str) -> list[str]:
        """WordNet sorts its index files for binary search."""
        nearest = [lines[min(bisect_left(lines, f"{lemma} "), len(lines) - 1)] for lines in self._files]
        return [line for line in nearest if lemma and line.partition(" ")[0] == lemma]

    def __getitem__(self, lemma: str) -> _Offsets:
        offsets = {}
        for line in self._lines(lemma):
            _, letter, count, *rest = line.split()
            offsets[letter] = [int(offset) for offset in rest[-int(count) :]]
        if not offsets:
            raise KeyError(lemma)
        if "a" in offsets:
            offsets["s"] = [offset for offset in offsets["a"] if self._adjectives[offset + _TYPE_COLUMN] == ord("s")]
        return offsets

    def __iter__(self) -> Iterator[str]:
        lemmas = (line.partition(" ")[0] for lines in self._files for line in lines)
        return filter(None, dict.fromkeys(lemmas))  # the licence's lines are indented

    def __len__(self) -> int:
        return sum(1 for _ in self)
