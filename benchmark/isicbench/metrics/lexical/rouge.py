"""ROUGE F1 (Lin, 2004), by rouge-score with its stemmer."""

import re
from collections.abc import Iterator, Mapping, Sequence

from isicbench.metrics.columns import order_columns
from isicbench.metrics.text_metric import PAPER, Pair, PairMetric, Rows

_SHARED = {1: "shared words", 2: "shared bigrams", "L": "the longest common subsequence"}


class Rouge(PairMetric):
    family = "rouge"
    columns = order_columns(
        "rouge", "ROUGE", {n: f"The F1 of {shared} with the reference." for n, shared in _SHARED.items()}, PAPER
    )
    libraries = ("rouge-score", "nltk")

    def depends_on(self) -> Sequence[str]:
        return ["stemmed"]

    def score_pairs(self, pairs: Sequence[Pair]) -> Iterator[Rows]:
        from rouge_score.rouge_scorer import RougeScorer
        from rouge_score.tokenizers import DefaultTokenizer

        # Given no tokenizer, it would log a line and so configure the logging of whoever calls us.
        scorer = RougeScorer(list(self.names), tokenizer=DefaultTokenizer(use_stemmer=True))
        scored = {pair: scorer.score(pair.reference, pair.prediction) for pair in pairs}
        yield {pair: [scores[name].fmeasure for name in self.names] for pair, scores in scored.items()}

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        lost = sum(not re.search("[a-z0-9]", text.lower()) for text in texts.values() if text.strip())
        return [f"{lost:,} texts have no ASCII letter or digit, so ROUGE sees no token in them."] if lost else []
