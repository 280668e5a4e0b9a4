"""The MuSE metrics, as a module for `evaluate.load`."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate

from isicbench import score_texts

_INPUTS = """
Args:
    predictions: the explanations.
    references: one reference explanation for each.
    sources (or captions): the sarcastic captions. Without them there is no `rewrite` and no `copy_rate`.
    metrics: as `isicbench score --metrics` takes them; `all` by default.
    device: auto, cpu, cuda or mps.
Returns:
    Each score by its name, on 0-100 except the POS counts.
"""


class MuseMetrics(evaluate.Metric):  # type: ignore[misc]
    def _info(self) -> Any:
        return evaluate.MetricInfo(
            description="isicbench's metrics for multimodal sarcasm explanation.",
            citation="Desai, Chakraborty and Akhtar (2022), Multimodal Sarcasm Explanation",
            inputs_description=_INPUTS,
            features=datasets.Features({name: datasets.Value("string") for name in ("predictions", "references")}),
        )

    def _compute(
        self, predictions: Sequence[str], references: Sequence[str], captions: Any = None, **options: Any
    ) -> dict[str, float]:
        return score_texts(predictions, references, **{"sources": captions, **options}).scores
