"""METEOR (Banerjee and Lavie, 2005), by NLTK on whitespace tokens."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from isicbench.data.resources import WORDNET, wordnet_folder
from isicbench.metrics.columns import Score
from isicbench.metrics.lexical.wordnet import load_wordnet
from isicbench.metrics.text_metric import PAPER, Pair, PairMetric, Rows


class Meteor(PairMetric):
    family = "meteor"
    version = 1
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
