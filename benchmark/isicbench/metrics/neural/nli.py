"""Natural language inference: do the prediction and the reference entail or contradict each other?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from isicbench.data.hub import HubModel
from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Score
from isicbench.metrics.neural.inference import MetricModel, NeuralMetric, forward
from isicbench.metrics.text_metric import ADDED, Pair, Rows

LABELS = ("entailment", "contradiction")  # those of the model's that a verdict reads


class Verdict(NamedTuple):
    """The probabilities that a premise entails and contradicts a hypothesis."""

    entailment: float
    contradiction: float
    cut: float  # 1 where the two were too long for the model


@dataclass(frozen=True)
class NliModel(MetricModel):
    max_tokens: int = 512
    loader: str = "AutoModelForSequenceClassification"
    dtype: str = "auto"  # as stored, until `load` converts it

    def load(self, device: str) -> Any:
        from isicbench.metrics.neural.deberta import FastDeberta

        # The word embeddings are converted row by row, as they are read. That saves 0.5 GB with the large model.
        model = super().load(device)
        words = model.get_input_embeddings()
        words.register_forward_hook(lambda module, ids, rows: rows.float())
        for weight in model.parameters():
            if weight is not words.weight:
                weight.data = weight.data.float()
        return FastDeberta(model)

    def verdicts(self, model: Any, questions: Sequence[tuple[str, str]], task: str) -> Iterator[dict[int, Verdict]]:
        """Batch by batch, the verdict on each premise and hypothesis, by their position."""
        labels = [model.config.label2id[name] for name in LABELS]
        encodings = self.tokenise(questions)
        for batch in forward(model, encodings, task):
            verdicts = {}
            for position, logits in batch.items():
                odds = np.exp(logits.astype(float) - logits.max())
                entailment, contradiction = odds[labels] / odds.sum()
                verdicts[position] = Verdict(entailment, contradiction, bool(encodings[position].overflowing))
            yield verdicts


class Inference(NeuralMetric):
    family = "nli"
    version = 1
    columns = (
        Score("entailment", meaning="How likely the text and the reference are to entail each other.", section=ADDED),
        Score(
            "contradiction",
            meaning="How likely the text and the reference are to contradict each other.",
            lower_is_better=True,
            section=ADDED,
        ),
    )
    transformer: ClassVar[NliModel] = NliModel(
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
        # Positions 2i and 2i + 1 are pair i, each way round.
        stripped = [(pair.prediction.strip(), pair.reference.strip()) for pair in pairs]
        both_ways = [way for one, other in stripped for way in ((one, other), (other, one))]
        waiting: dict[int, Verdict] = {}
        for batch in self.transformer.verdicts(model, both_ways, self.family):
            finished = {}
            for position, there in batch.items():
                waiting[position] = there
                if back := waiting.get(position ^ 1):
                    finished[pairs[position // 2]] = [
                        math.sqrt(there.entailment * back.entailment),
                        (there.contradiction + back.contradiction) / 2,
                        there.cut,
                    ]
            yield finished
