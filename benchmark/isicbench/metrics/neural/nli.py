"""Natural language inference: do the prediction and the reference entail or contradict each other?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isicbench.data.hub import HubModel
from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Score
from isicbench.metrics.neural.inference import MetricModel, NeuralMetric, forward
from isicbench.metrics.text_metric import ADDED, Pair, Rows
from isicbench.support.devices import resolve_device

LABELS = ("entailment", "contradiction")  # of the model, in the order of the scores


@dataclass(frozen=True)
class NliModel(MetricModel):
    max_tokens: int = 512

    def load(self, device: str) -> Any:
        from isicbench.metrics.neural.deberta import FastDeberta

        return FastDeberta(self.weights.verified_folder(), resolve_device(device))


class Inference(NeuralMetric):
    family = "nli"
    columns = (
        Score("entailment", meaning="How likely the text and the reference are to entail each other.", section=ADDED),
        Score(
            "contradiction",
            meaning="How likely the text and the reference are to contradict each other.",
            lower_is_better=True,
            section=ADDED,
        ),
    )
    transformer = NliModel(
        HubModel(
            "cross-encoder/nli-deberta-v3-small",
            "fa2804872c3b4bd748f38c0185cc85775361e735",
            {
                "config.json": "885d0dceae8fa5c136da9209121ec9eb11160488e840de3bc1f29353674e5712",
                "model.safetensors": "ebc79588dd73ccfb6a3f6078519cfbf512c5305384c5ea1845bc71cd32216e86",
                "tokenizer.json": "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
            },
        )
    )

    def combine(self, rows: Floats) -> Floats:
        best = super().combine(rows)
        best[1] = rows[:, 1].min()
        return best

    def score_with(self, model: Any, pairs: Sequence[Pair]) -> Iterator[Rows]:
        labels = [model.config.label2id[name] for name in LABELS]
        stripped = [(pair.prediction.strip(), pair.reference.strip()) for pair in pairs]
        # Positions 2i and 2i + 1 are pair i, each way round.
        encodings = self.transformer.tokenise([way for one, other in stripped for way in ((one, other), (other, one))])
        probabilities: dict[int, Floats] = {}
        for batch in forward(model, encodings, self.family):
            finished = {}
            for position, logits in batch.items():
                odds = np.exp(logits.astype(float) - logits.max())
                there = probabilities[position] = odds[labels] / odds.sum()
                if (back := probabilities.get(position ^ 1)) is not None:
                    is_cut = bool(encodings[position].overflowing)
                    finished[pairs[position // 2]] = [math.sqrt(there[0] * back[0]), (there[1] + back[1]) / 2, is_cut]
            yield finished
