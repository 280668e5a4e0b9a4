"""SentBERT: the cosine of Sentence-BERT embeddings (Reimers and Gurevych, 2019)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from isicbench.data.hub import HubModel
from isicbench.metrics.columns import Score
from isicbench.metrics.neural.inference import EmbeddingMetric, MetricModel, unit_length
from isicbench.metrics.text_metric import PAPER
from isicbench.support.cache import Array

if TYPE_CHECKING:
    from tokenizers import Encoding


class SentBert(EmbeddingMetric):
    family = "sentbert"
    version = 1
    columns = (Score("sentbert", "SentBERT", "The cosine of the two texts' sentence embeddings.", section=PAPER),)
    transformer = MetricModel(
        HubModel(
            "sentence-transformers/bert-base-nli-mean-tokens",
            "c3e299ba7c4eb184f359a2a20a563fb820dd108c",
            {
                "config.json": "fe62cd914d3adba796d775d9da5346b4494b9208c155d3a29cccdd40714a161b",
                "model.safetensors": "9510000ec322a40d6cbf5dcfcc81de3630e8fc31a3bab27736b0464a17f10980",
                "tokenizer.json": "5fd1c882abbd30517dced455a2c9768945ec726b96727927e4959348d9de550b",
            },
        ),
        max_tokens=128,
        options={"add_pooling_layer": False},
    )

    def tokenise(self, texts: Sequence[str]) -> list["Encoding"]:
        return self.transformer.tokenise(texts)

    def embedding(self, states: Array, encoding: "Encoding") -> Array:
        return unit_length(states.mean(0))

    def similarity(self, prediction: Array, reference: Array) -> Sequence[float]:
        return [float(prediction @ reference)]
