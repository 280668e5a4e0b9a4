"""NLTK's WordNet reader, on our own copy of WordNet 3.0."""

import warnings
from functools import cache
from pathlib import Path
from typing import Any


@cache
def load_wordnet(folder: Path) -> Any:
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class EnglishWordNet(WordNetCorpusReader):  # type: ignore[misc]
        def map_wn(self, version: str = "wordnet") -> None:
            """Only other languages need this mapping, which takes seconds and a second copy of WordNet."""

    nltk.data.path.append(str(folder))  # NLTK reads from the folders on this list only
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        return EnglishWordNet(str(folder), None)
