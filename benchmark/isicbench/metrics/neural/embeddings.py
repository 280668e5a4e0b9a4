"""Similarity of embeddings: BERTScore (Zhang et al., 2020), and Sentence-BERT's cosine (Reimers and Gurevych, 2019)."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from tokenizers import Encoding

from isicbench.data.hub import HubModel
from isicbench.metrics.columns import Score, prf_columns
from isicbench.metrics.neural.inference import MetricModel, NeuralMetric, forward
from isicbench.metrics.text_metric import PAPER, Pair, Rows
from isicbench.support.cache import Array

_LAYER = 17
_START, _END = 0, 2


class EmbeddingMetric(NeuralMetric):
    """Embeds each text alone, so that the references are embedded once for all submissions."""

    def tokenise(self, texts: Sequence[str]) -> list[Encoding]:
        return self.transformer.tokenise(texts)

    @abstractmethod
    def embedding(self, states: Array, encoding: Encoding) -> Array:
        """What to keep of a text's last hidden states (tokens, width)."""

    @abstractmethod
    def similarity(self, prediction: Array, reference: Array) -> Sequence[float]: ...

    def score_with(self, model: Any, pairs: Sequence[Pair]) -> Iterator[Rows]:
        pairs_with: dict[str, list[Pair]] = {}
        for pair in pairs:
            pairs_with.setdefault(pair.prediction, []).append(pair)
        wanted = list(dict.fromkeys(pair.reference for pair in pairs))
        every_text = [*wanted, *pairs_with]
        encodings = dict(zip(every_text, self.tokenise(every_text), strict=True))

        def embed(texts: Sequence[str]) -> Iterator[dict[str, Array]]:
            for batch in forward(model, [encodings[text] for text in texts], self.family):
                yield {texts[i]: self.embedding(states, encodings[texts[i]]) for i, states in batch.items()}

        def rows(predictions: Mapping[str, Array]) -> Rows:
            return {
                pair: [
                    *self.similarity(embedding, references[pair.reference]),
                    bool(encodings[text].overflowing),
                ]
                for text, embedding in predictions.items()
                for pair in pairs_with[text]
            }

        references = dict(zip(wanted, self.cache("embeddings").get_or_compute(wanted, embed), strict=True))
        yield rows({text: references[text] for text in pairs_with if text in references})
        yield from map(rows, embed([text for text in pairs_with if text not in references]))


def unit_length(vectors: Array) -> Array:
    normalised: Array = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return normalised


class BertScore(EmbeddingMetric):
    """roberta-large, layer 17, no idf and no rescaling."""

    family = "bertscore"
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

    def tokenise(self, texts: Sequence[str]) -> list[Encoding]:
        # Without the space, the first word gets other ids than everywhere else, and F1 reads too high.
        return self.transformer.tokenise([f" {text.strip()}" for text in texts])

    def embedding(self, states: Array, encoding: Encoding) -> Array:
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


class SentBert(EmbeddingMetric):
    family = "sentbert"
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

    def embedding(self, states: Array, encoding: Encoding) -> Array:
        return unit_length(states.mean(0))

    def similarity(self, prediction: Array, reference: Array) -> Sequence[float]:
        return [float(prediction @ reference)]
