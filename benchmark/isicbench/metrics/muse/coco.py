"""The scores that later papers on MORE report: TEAM (Jing et al., 2023) and TURBO (Goel et al., 2025).

Their scorer lower-cases, splits with `nltk.word_tokenize`, and takes BLEU and ROUGE-L from pycocoevalcap.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from isicbench.data.resources import WORDNET, wordnet_folder
from isicbench.metrics.base import Floats, ratio
from isicbench.metrics.columns import Score, Section
from isicbench.metrics.muse.base import Pair, PairMetric, Rows, curly_apostrophes
from isicbench.metrics.muse.wordnet import load_wordnet

_SECTION = Section("Later papers' metrics")
_ORDERS = (1, 2, 3, 4)
_RECALL_WEIGHT = 1.2
_TINY, _SMALL = 1e-15, 1e-9  # pycocoevalcap adds these to each numerator and denominator
# NLTK's tokeniser needs a download, whose one effect on lower-cased text is that these keep their full stop.
_ABBREVIATIONS = (
    "mr mrs ms dr prof jr sr st vs inc corp co ltd bros ave ft gen sen rep lt col maj yr mg ok ill "
    "jan feb aug sep sept oct nov dec tues wed fri a.m p.m u.s u.k u.n u.s.a n.y n.j d.c l.a ph.d"
)


class CocoScores(PairMetric):
    """A row has the four means, then both lengths, and the matches and the totals of each order."""

    family = "coco"
    version = 1
    columns = (
        *(
            Score(
                f"coco_bleu{n}",
                f"B{n}",
                f"pycocoevalcap's corpus BLEU-{n}.",
                group="COCO BLEU",
                section=_SECTION,
                title=f"COCO BLEU-{n}",
            )
            for n in _ORDERS
        ),
        *(
            Score(f"coco_rouge{n}", f"R{n}", meaning, group="COCO ROUGE", section=_SECTION, title=f"COCO ROUGE-{n}")
            for n, meaning in (
                ("1", "ROUGE-1, on the later papers' tokens."),
                ("2", "ROUGE-2, on the later papers' tokens."),
                ("L", "pycocoevalcap's ROUGE-L, which counts punctuation, does not stem and favours recall."),
            )
        ),
        Score("coco_meteor", "COCO METEOR", "NLTK's METEOR, on the later papers' tokens.", section=_SECTION),
    )
    libraries = ("nltk", "rouge-score")

    def depends_on(self) -> Sequence[str]:
        return ["treebank-lower", WORDNET]

    def resources(self, origin: Path | None = None) -> Sequence[Path]:
        return [wordnet_folder(origin)]

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        return curly_apostrophes(texts)

    def pairs(self, prediction: str, references: Sequence[str]) -> list[Pair]:
        return [Pair(prediction, references[0], tuple(references[1:]))]

    def score_pairs(self, pairs: Sequence[Pair]) -> Iterator[Rows]:
        from nltk.translate.meteor_score import meteor_score
        from rouge_score.rouge_scorer import RougeScorer
        from rouge_score.tokenizers import DefaultTokenizer

        rouge = RougeScorer(["rouge1", "rouge2"], tokenizer=DefaultTokenizer(use_stemmer=True))
        wordnet, rows = load_wordnet(wordnet_folder()), {}
        for pair in pairs:
            words, references = tokenise(pair.prediction), list(map(tokenise, (pair.reference, *pair.other_references)))
            best = rouge.score_multi(list(map(" ".join, references)), " ".join(words))
            meteor = meteor_score(references, words, wordnet=wordnet)
            means = best["rouge1"].fmeasure, best["rouge2"].fmeasure, _rouge_l(words, references), meteor
            rows[pair] = [*means, *_bleu_counts(words, references)]
        yield rows

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        brevity = np.exp(np.minimum(0, 1 - (sums[..., 5] + _SMALL) / (sums[..., 4] + _TINY)))
        products = np.cumprod((sums[..., 6:10] + _TINY) / (sums[..., 10:14] + _SMALL), axis=-1)
        bleu = [brevity * products[..., order - 1] ** (1 / order) for order in _ORDERS]
        means = [ratio(sums[..., column], sums[..., -1]) for column in range(4)]
        return {name: 100 * score for name, score in zip(self.names, [*bleu, *means], strict=True)}


def tokenise(text: str) -> list[str]:
    from nltk import word_tokenize

    return [word for sentence in _sentences()(text.lower()) for word in word_tokenize(sentence, preserve_line=True)]


@cache
def _sentences() -> Callable[[str], list[str]]:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    split: Callable[[str], list[str]] = PunktSentenceTokenizer(parameters).tokenize
    return split


def _bleu_counts(words: Sequence[str], references: Sequence[Sequence[str]]) -> list[int]:
    def grams(text: Sequence[str], order: int) -> Counter[tuple[str, ...]]:
        return Counter(tuple(text[start : start + order]) for start in range(len(text) - order + 1))

    matches = []
    for order in _ORDERS:
        allowed: Counter[tuple[str, ...]] = Counter()
        for reference in references:
            allowed |= grams(reference, order)
        matches.append((grams(words, order) & allowed).total())
    closest = min(map(len, references), key=lambda length: (abs(length - len(words)), length))
    return [len(words), closest, *matches, *(max(0, len(words) - order + 1) for order in _ORDERS)]


def _rouge_l(words: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """Precision and recall are each the best over the references."""
    common = [_common_length(words, reference) for reference in references]
    if not any(common):
        return 0.0
    precision = max(common) / len(words)
    recall = max(length / len(reference) for length, reference in zip(common, references, strict=True) if length)
    return (1 + _RECALL_WEIGHT**2) * precision * recall / (recall + _RECALL_WEIGHT**2 * precision)


def _common_length(first: Sequence[str], second: Sequence[str]) -> int:
    """Of the longest common subsequence."""
    lengths = [0] * (len(second) + 1)
    for word in first:
        above = lengths[:]
        for place, other in enumerate(second):
            lengths[place + 1] = above[place] + 1 if word == other else max(above[place + 1], lengths[place])
    return lengths[-1]
