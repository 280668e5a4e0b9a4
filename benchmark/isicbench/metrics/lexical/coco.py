"""The scores that later papers on MORE report: TEAM (Jing et al., 2023) and TURBO (Goel et al., 2025).

Their scorer lower-cases, splits with `nltk.word_tokenize`, and takes BLEU and ROUGE-L from pycocoevalcap.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from isicbench.data.resources import WORDNET, wordnet_folder
from isicbench.metrics.base import Floats, ratio
from isicbench.metrics.columns import Score, Section, order_columns
from isicbench.metrics.lexical.bleu import ORDERS
from isicbench.metrics.lexical.meteor import load_wordnet
from isicbench.metrics.text_metric import NgramMetric, Pair, Rows

_SECTION = Section("Later papers' metrics")
_ROUGE_MEANINGS = {
    1: "ROUGE-1, on the later papers' tokens.",
    2: "ROUGE-2, on the later papers' tokens.",
    "L": "pycocoevalcap's ROUGE-L, which counts punctuation, does not stem and favours recall.",
}
_RECALL_WEIGHT = 1.2
_TINY, _SMALL = 1e-15, 1e-9  # pycocoevalcap adds these to each numerator and denominator
# NLTK's tokeniser needs a download, whose one effect on lower-cased text is that these keep their full stop.
_ABBREVIATIONS = (
    "mr mrs ms dr prof jr sr st vs inc corp co ltd bros ave ft gen sen rep lt col maj yr mg ok ill "
    "jan feb aug sep sept oct nov dec tues wed fri a.m p.m u.s u.k u.n u.s.a n.y n.j d.c l.a ph.d"
)


class CocoScores(NgramMetric):
    """A row has the four means, then both lengths, and the matches and the totals of each order."""

    family = "coco"
    columns = (
        *order_columns("coco_bleu", "COCO BLEU", {n: f"pycocoevalcap's corpus BLEU-{n}." for n in ORDERS}, _SECTION),
        *order_columns("coco_rouge", "COCO ROUGE", _ROUGE_MEANINGS, _SECTION),
        Score("coco_meteor", "COCO METEOR", "NLTK's METEOR, on the later papers' tokens.", section=_SECTION),
    )
    libraries = ("nltk", "rouge-score", "sacrebleu")

    def depends_on(self) -> Sequence[str]:
        return ["treebank-lower", WORDNET]

    def resources(self, origin: Path | None = None) -> Sequence[Path]:
        return [wordnet_folder(origin)]

    def score_pairs(self, pairs: Sequence[Pair]) -> Iterator[Rows]:
        from nltk.translate.meteor_score import meteor_score
        from rouge_score.rouge_scorer import RougeScorer
        from rouge_score.tokenizers import DefaultTokenizer
        from sacrebleu.metrics.bleu import BLEU

        rouge = RougeScorer(["rouge1", "rouge2"], tokenizer=DefaultTokenizer(use_stemmer=True))
        subsequences = RougeScorer(["rougeL"], tokenizer=SimpleNamespace(tokenize=str.split))
        bleu, wordnet, rows = BLEU(tokenize="none", force=True), load_wordnet(wordnet_folder()), {}
        for pair in pairs:
            text, *references = (" ".join(tokenise(one)) for one in (pair.prediction, *pair.references))
            best = rouge.score_multi(references, text)
            counted = bleu.corpus_score([text], [[one] for one in references])
            rouge_l = _rouge_l([subsequences.score(one, text)["rougeL"] for one in references])
            meteor = meteor_score(list(map(str.split, references)), text.split(), wordnet=wordnet)
            means = best["rouge1"].fmeasure, best["rouge2"].fmeasure, rouge_l, meteor
            rows[pair] = [*means, counted.sys_len, counted.ref_len, *counted.counts, *counted.totals]
        yield rows

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        brevity = np.exp(np.minimum(0, 1 - (sums[..., 5] + _SMALL) / (sums[..., 4] + _TINY)))
        products = np.cumprod((sums[..., 6:10] + _TINY) / (sums[..., 10:14] + _SMALL), axis=-1)
        bleu = [brevity * products[..., order - 1] ** (1 / order) for order in ORDERS]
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


def _rouge_l(by_reference: Sequence[Any]) -> float:
    """Return pycocoevalcap's F-score, whose precision and recall are each the best over the references."""
    precision, recall = max(one.precision for one in by_reference), max(one.recall for one in by_reference)
    weighted = recall + _RECALL_WEIGHT**2 * precision
    return float((1 + _RECALL_WEIGHT**2) * precision * recall / weighted) if weighted else 0.0
