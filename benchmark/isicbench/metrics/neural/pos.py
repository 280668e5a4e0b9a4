"""The MuSE paper's Table 4: the nouns, verbs, adjectives and adverbs of a prediction and its reference."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from isicbench.data.resources import SPACY_MODEL, WORDNET, spacy_folder, wordnet_folder
from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Score, Section
from isicbench.metrics.lexical.meteor import load_wordnet
from isicbench.metrics.text_metric import Pair, PairMetric, Rows

# class -> how its Penn tags start, and WordNet's letter for it
_CLASSES = {"noun": ("NN", "n"), "verb": ("VB", "v"), "adjective": ("JJ", "a"), "adverb": ("RB", "r")}
_FIGURES = {
    "ref": "The number of {}s in the reference.",
    "gen": "The number of {}s in the generated text.",
    "difference": "The gap between the two texts' numbers of {}s.",
    "overlap": "The number of {}s that both texts have.",
    "overlap_syn": "The number of {}s that both texts have, counting WordNet's synonyms.",
}
_SECTION = Section(
    "Parts of speech",
    "Words of each class in the reference and in the generated text, the gap between those counts, and the words in "
    "both: as they are, and with WordNet synonyms.",
    breakdown=True,
)


class PartsOfSpeech(PairMetric):
    family = "pos"
    lexical = False
    scale = 1.0
    columns = tuple(
        Score(
            f"pos_{word_class}_{figure}",
            figure,
            meaning.format(word_class),
            group=f"{word_class.capitalize()}s per explanation",
            section=_SECTION,
            lower_is_better=figure == "difference",
            has_best=figure not in ("ref", "gen"),
        )
        for word_class in _CLASSES
        for figure, meaning in _FIGURES.items()
    )
    libraries = ("spacy", "nltk")

    def depends_on(self) -> Sequence[str]:
        return [SPACY_MODEL, WORDNET]

    def resources(self, origin: Path | None = None) -> Sequence[Path]:
        return [spacy_folder(origin), wordnet_folder(origin)]

    def combine(self, rows: Floats) -> Floats:
        mean: Floats = rows.mean(0)
        return mean

    def score_pairs(self, pairs: Sequence[Pair]) -> Iterator[Rows]:
        wordnet = load_wordnet(wordnet_folder())
        texts = list(dict.fromkeys(text for pair in pairs for text in pair[:2]))
        documents = _load_tagger(spacy_folder()).pipe(texts, batch_size=32)
        tagged = {
            text: [(token.lower_, token.tag_) for token in document if not token.is_space]
            for text, document in zip(texts, documents, strict=True)
        }

        def row(pair: Pair) -> Iterator[int]:
            for prefix, letter in _CLASSES.values():
                generated, reference = ([w for w, tag in tagged[text] if tag.startswith(prefix)] for text in pair[:2])
                yield from (len(reference), len(generated), abs(len(reference) - len(generated)))
                yield (Counter(generated) & Counter(reference)).total()
                yield synonym_overlap(generated, reference, letter, wordnet)

        yield {pair: list(row(pair)) for pair in pairs}


def synonym_overlap(generated: Sequence[str], reference: Sequence[str], letter: str, wordnet: Any) -> int:
    """The size of a maximum matching between words that are equal or share a synset."""
    from scipy.optimize import linear_sum_assignment

    senses = {word: {word, *(s.name() for s in wordnet.synsets(word, letter))} for word in {*generated, *reference}}
    related = np.array([[not senses[one].isdisjoint(senses[other]) for other in reference] for one in generated])
    return int(related[linear_sum_assignment(related, maximize=True)].sum()) if related.size else 0


@cache
def _load_tagger(folder: Path) -> Any:
    import spacy

    return spacy.load(folder, exclude=["parser", "senter", "ner", "lemmatizer", "attribute_ruler"])
