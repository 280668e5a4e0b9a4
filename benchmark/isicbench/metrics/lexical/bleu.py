"""BLEU (Papineni et al., 2002): per sentence as the MuSE paper computes it, and per corpus as later papers do."""

import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from isicbench.metrics.base import Floats, ratio
from isicbench.metrics.columns import order_columns
from isicbench.metrics.text_metric import ADDED, PAPER, NgramMetric, Pair, Rows

ORDERS = (1, 2, 3, 4)
_NOTHING = 1e-50  # without a matching n-gram NLTK gives a tiny number where it means 0
_MEAN_BLEU = "The share of a text's n-grams, up to {}, that are in the reference: the mean of each text's BLEU."
_CORPUS_BLEU = "sacreBLEU, on n-grams up to {}."


class SentenceBleu(NgramMetric):
    family = "bleu"
    columns = order_columns("bleu", "BLEU", {n: _MEAN_BLEU.format(n) for n in ORDERS}, PAPER)
    libraries = ("nltk",)

    def depends_on(self) -> Sequence[str]:
        return ["whitespace"]

    def score_pairs(self, pairs: Sequence[Pair]) -> Iterator[Rows]:
        from nltk.translate.bleu_score import sentence_bleu

        weights = [(1 / order,) * order for order in ORDERS]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            scores = {
                pair: sentence_bleu([one.split() for one in pair.references], pair.prediction.split(), weights)
                for pair in pairs
            }
        yield {pair: [score if score > _NOTHING else 0.0 for score in row] for pair, row in scores.items()}


class CorpusBleu(NgramMetric):
    """Its rows are sacreBLEU's counts: both lengths, then the matches and the totals of each order."""

    family = "corpus_bleu"
    columns = order_columns("corpus_bleu", "corpus BLEU", {n: _CORPUS_BLEU.format(n) for n in ORDERS}, ADDED)
    libraries = ("sacrebleu",)

    def depends_on(self) -> Sequence[str]:
        return ["13a-lower"]

    def score_pairs(self, pairs: Sequence[Pair]) -> Iterator[Rows]:
        from sacrebleu.metrics.bleu import BLEU

        bleu = BLEU(lowercase=True, tokenize="13a", smooth_method="none", force=True)
        counted = {pair: bleu.corpus_score([pair.prediction], [[one] for one in pair.references]) for pair in pairs}
        yield {pair: [one.sys_len, one.ref_len, *one.counts, *one.totals] for pair, one in counted.items()}

    def reduce(self, sums: Floats) -> Mapping[str, Floats]:
        brevity = np.exp(np.minimum(0, 1 - ratio(sums[..., 1], sums[..., 0])))
        products = np.cumprod(ratio(sums[..., 2:6], sums[..., 6:10]), axis=-1)
        return {f"corpus_bleu{order}": 100 * brevity * products[..., order - 1] ** (1 / order) for order in ORDERS}
