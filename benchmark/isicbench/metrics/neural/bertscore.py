"""BERTScore (Zhang et al., 2020): roberta-large, layer 17, no idf and no rescaling."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from isicbench.data.hub import HubModel
from isicbench.metrics.columns import prf_columns
from isicbench.metrics.neural.inference import EmbeddingMetric, MetricModel, unit_length
from isicbench.metrics.text_metric import PAPER
from isicbench.support.cache import Array

if TYPE_CHECKING:
    from tokenizers import Encoding

_LAYER = 17
_START, _END = 0, 2


class BertScore(EmbeddingMetric):
    family = "bertscore"
    version = 1
    columns = prf_columns(
        "bertscore",
        "BERTScore",
        "How close each token of the text is to one of the reference, by their embeddings.",
        "How close each token of the reference is to one of the text, by their embeddings.",
        PAPER,
    )
    transformer = MetricModel(
        HubModel(
            "FacebookAI/roberta-large",
            "722cf37b1afa9454edce342e7895e588b6ff1d59",
            {
                "config.json": "82ba49810e6441735e696033ac2512ee09da555507b2917ac3865b202d592cc3",
                "model.safetensors": "047c85f0b96269cd62e6f732644f067004eebd95af5b5d35965ae2528f13bf38",
                "tokenizer.json": "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
            },
        ),
        max_tokens=512,
        options={"num_hidden_layers": _LAYER, "add_pooling_layer": False},
    )

    def depends_on(self) -> Sequence[str]:
        return [*super().depends_on(), f"layer-{_LAYER}"]

    def tokenise(self, texts: Sequence[str]) -> list["Encoding"]:
        # Without the space, the first word gets other ids than everywhere else, and F1 reads too high.
        return self.transformer.tokenise([f" {text.strip()}" for text in texts])

    def embedding(self, states: Array, encoding: "Encoding") -> Array:
        """Unit vectors, with a last column that says whether each token counts in the mean."""
        counts = ~np.isin(encoding.ids, (_START, _END))
        return np.column_stack([unit_length(states), counts])

    def similarity(self, prediction: Array, reference: Array) -> Sequence[float]:
        import torch

        if not prediction[:, -1].any():
            return 0.0, 0.0, 0.0
        # In torch, because numpy's threads would compete with the model's; in float64, which autocast leaves alone.
        ours, theirs = (torch.from_numpy(side[:, :-1]).double() for side in (prediction, reference))
        cosines = (ours @ theirs.T).numpy()
        # The start and end tokens can be matched, as in the reference code, but are not averaged over.
        precision = float(np.average(cosines.max(1), weights=prediction[:, -1]))
        recall = float(np.average(cosines.max(0), weights=reference[:, -1]))
        return precision, recall, 2 * precision * recall / (precision + recall)
