"""`meaning`, which ranks MuSE: the rating that a text can expect, by a learned judge."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from isicbench.metrics.columns import Score
from isicbench.metrics.neural.inference import NeuralMetric, forward
from isicbench.metrics.neural.meaning_input import plain_form
from isicbench.metrics.neural.meaning_model import ADAPTER_SHA256, BASE, add_adapter, log_odds, verified_adapter
from isicbench.metrics.text_metric import ADDED, Pair, Rows
from isicbench.tasks import Task

_MOST_WORDS = 340  # with a reference, they fit the model's 512 tokens


class Meaning(NeuralMetric):
    family = "meaning"
    version = 2
    columns = (
        Score(
            "meaning",
            meaning="A learned judge's rating against the reference: 100 for right in any words, 50 for partly right, "
            "and 0 for wrong.",
            section=ADDED,
        ),
    )
    transformer = BASE

    @classmethod
    def validation(cls, task: Task[Any], name: str) -> Path:
        return Path(__file__).with_name("meaning.html")

    def depends_on(self) -> Sequence[str]:
        return [*super().depends_on(), f"adapter-{ADAPTER_SHA256[:8]}"]

    def pairs(self, prediction: str, references: Sequence[str]) -> list[Pair]:
        return [Pair(plain_form(prediction), plain_form(reference)) for reference in references]

    def load(self) -> Any:
        add_adapter(model := super().load(), verified_adapter())
        return model

    def score_with(self, model: Any, pairs: Sequence[Pair]) -> Iterator[Rows]:
        import torch

        texts = [_without_the_middle(pair.prediction) for pair in pairs]
        encodings = self.transformer.tokenise([(text, pair.reference) for text, pair in zip(texts, pairs, strict=True)])
        for batch in forward(model, encodings, self.family):
            yield {
                pairs[place]: [
                    log_odds(torch.from_numpy(logits).double()).sigmoid().item(),
                    texts[place] != pairs[place].prediction or bool(encodings[place].overflowing),
                ]
                for place, logits in batch.items()
            }


def _without_the_middle(text: str) -> str:
    """Of a text that is too long. A chat model states its verdict first or last."""
    words, half = text.split(), _MOST_WORDS // 2
    return text if len(words) <= _MOST_WORDS else " ".join([*words[:half], *words[-half:]])
