"""This project's neural MuSE metrics: do the prediction and the reference entail or contradict each other?"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from isicbench.cache import Array
from isicbench.data.hub import HubModel
from isicbench.metrics.muse.base import Pair, Rows
from isicbench.metrics.muse.neural import NeuralMetric, Transformer, forward


class Inference(NeuralMetric):
    family = "nli"
    version = 1
    names = ("entailment", "contradiction")
    transformer = Transformer(
        HubModel(
            "cross-encoder/nli-deberta-v3-small",
            "fa2804872c3b4bd748f38c0185cc85775361e735",
            ("tokenizer.json",),
        ),
        max_tokens=512,
        loader="AutoModelForSequenceClassification",
    )

    def score_with(self, model: Any, pairs: Sequence[Pair]) -> Iterator[Rows]:
        entails, contradicts = (model.config.label2id[name] for name in self.names)
        # Positions 2i and 2i + 1 are pair i, each way round.
        both_ways = [way for one, other in pairs for way in ((one, other), (other, one))]
        encodings = self.transformer.tokenise([(one.strip(), other.strip()) for one, other in both_ways])
        waiting: dict[int, Array] = {}
        for batch in forward(model, encodings, self.family):
            finished = {}
            for position, logits in batch.items():
                odds = np.exp(logits.astype(float) - logits.max())
                there = waiting[position] = odds / odds.sum()
                if (back := waiting.get(position ^ 1)) is not None:
                    finished[pairs[position // 2]] = [
                        math.sqrt(there[entails] * back[entails]),
                        (there[contradicts] + back[contradicts]) / 2,
                        bool(encodings[position].overflowing),
                    ]
            yield finished
