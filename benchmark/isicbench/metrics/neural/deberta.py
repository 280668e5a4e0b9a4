"""A DeBERTa-v3 classifier's logits, in less time than transformers takes on short texts.

Its attention scores every token against all 512 relative positions, and projects those anew for every batch. Here
they are projected once, only those in reach are scored, and the last layer computes the first token alone.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention


class FastDeberta:
    """Stands in for a `DebertaV2ForSequenceClassification` with v3's settings, and shares its weights."""

    def __init__(self, model: Any) -> None:
        self.config, self.device, self.model = model.config, model.device, model
        self._encoder = model.deberta.encoder
        self._positions: dict[int, tuple[Tensor, Tensor]] = {}  # by layer: their queries and keys

    def __call__(self, ids: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        states = self.model.deberta.embeddings(ids, mask=attention_mask)
        span = self.config.position_buckets
        distances = (self._encoder.get_rel_pos(states)[0] + span).clamp(0, 2 * span - 1)
        reach = slice(int(distances.min()), int(distances.max()) + 1)
        padding = attention_mask[:, None, None, :] == 0
        for number, layer in enumerate(self._encoder.layer):
            asking = states[:, :1] if layer is self._encoder.layer[-1] else states
            context = self._attend(number, asking, states, distances[: asking.shape[1]] - reach.start, reach, padding)
            states = layer.attention.output(context, asking)
            states = layer.output(layer.intermediate(states), states)
        return (self.model.classifier(self.model.pooler(states)),)

    def _attend(
        self, number: int, asking: Tensor, states: Tensor, distances: Tensor, reach: slice, padding: Tensor
    ) -> Tensor:
        attention = self._encoder.layer[number].attention.self
        if number not in self._positions:
            embedded = self._encoder.get_rel_embedding()
            self._positions[number] = (
                self._heads(attention.query_proj(embedded)),
                self._heads(attention.key_proj(embedded)),
            )
        position_query, position_key = (side[:, reach].mT for side in self._positions[number])
        query = self._heads(attention.query_proj(asking))
        key, value = self._heads(attention.key_proj(states)), self._heads(attention.value_proj(states))

        index = distances.expand(*query.shape[:2], -1, -1)
        content_to_position = (query @ position_key).gather(-1, index)
        position_to_content = (key @ position_query).gather(-1, index.mT).mT
        scale = (3 * query.shape[-1]) ** -0.5
        bias = ((content_to_position + position_to_content) * scale).masked_fill(padding, -torch.inf)
        return scaled_dot_product_attention(query, key, value, bias, scale=scale).transpose(1, 2).flatten(2)

    def _heads(self, projected: Tensor) -> Tensor:
        """(..., tokens, width) as (..., heads, tokens, width of a head)."""
        return torch.unflatten(projected, -1, (self.config.num_attention_heads, -1)).transpose(-3, -2)
