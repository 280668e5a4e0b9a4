"""A DeBERTa-v3 classifier's logits (He et al., 2021), in less time than transformers takes on short texts.

transformers takes seconds to import. Its attention scores every token against all 512 relative positions, and projects
those anew for every batch. Here they are projected once, only those in reach are scored, and the last layer computes
the first token alone.
"""

import json
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import gelu, scaled_dot_product_attention


class FastDeberta:
    """Stands in for a `DebertaV2ForSequenceClassification` with v3's settings, in float32 and without dropout."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.config, self.device = SimpleNamespace(**json.loads((folder / "config.json").read_bytes())), device
        self.model = _modules(self.config)
        stored = load_file(folder / "model.safetensors")
        # The word embeddings are converted row by row, as they are read. That saves 0.5 GB with the large model.
        weights = {
            name: stored[name].to(device, None if "word_embeddings" in name else torch.float32)
            for name in self.model.state_dict()
        }
        self.model.load_state_dict(weights, assign=True)
        self._encoder = self.model.deberta.encoder
        self._positions: dict[int, tuple[Tensor, Tensor]] = {}  # by layer: their queries and keys

    def __call__(self, ids: Tensor, attention_mask: Tensor) -> tuple[Tensor]:
        embeddings = self.model.deberta.embeddings
        states = embeddings.LayerNorm(embeddings.word_embeddings(ids).float())
        rows = position_rows(ids.shape[1], self.config.position_buckets, self.config.max_position_embeddings)
        reach = slice(int(rows.min()), int(rows.max()) + 1)
        distances, padding = (rows - reach.start).to(self.device), attention_mask[:, None, None, :] == 0
        for number, layer in enumerate(self._encoder.layer):
            asking = states[:, :1] if layer is self._encoder.layer[-1] else states
            context = self._attend(number, asking, states, distances[: asking.shape[1]], reach, padding)
            states = _add_and_norm(layer.attention.output, context, asking)
            states = _add_and_norm(layer.output, gelu(layer.intermediate.dense(states)), states)
        return (self.model.classifier(gelu(self.model.pooler.dense(states[:, 0]))),)

    def _attend(
        self, number: int, asking: Tensor, states: Tensor, distances: Tensor, reach: slice, padding: Tensor
    ) -> Tensor:
        attention = self._encoder.layer[number].attention.self
        if number not in self._positions:
            embedded = self._encoder.LayerNorm(self._encoder.rel_embeddings.weight)
            self._positions[number] = (
                self._heads(attention.query_proj(embedded)),
                self._heads(attention.key_proj(embedded)),
            )
        position_query, position_key = (side[:, reach].mT for side in self._positions[number])
        query = self._heads(attention.query_proj(asking))
        key, value = self._heads(attention.key_proj(states)), self._heads(attention.value_proj(states))

        index = distances.expand(*query.shape[:2], -1, -1)
        content_to_position = _against_positions(query, position_key).gather(-1, index)
        position_to_content = _against_positions(key, position_query).gather(-1, index.mT).mT
        scale = (3 * query.shape[-1]) ** -0.5
        bias = ((content_to_position + position_to_content) * scale).masked_fill_(padding, -torch.inf)
        return scaled_dot_product_attention(query, key, value, bias, scale=scale).transpose(1, 2).flatten(2)

    def _heads(self, projected: Tensor) -> Tensor:
        """(..., tokens, width) as (..., heads, tokens, width of a head)."""
        return torch.unflatten(projected, -1, (self.config.num_attention_heads, -1)).transpose(-3, -2)


def position_rows(tokens: int, buckets: int, most_tokens: int) -> Tensor:
    """Each query's and key's row of the relative positions. Near distances have one each, and far ones share."""
    distances, near = torch.arange(tokens)[:, None] - torch.arange(tokens), buckets // 2
    growth = (distances.abs().clamp(min=near) / near).log() / torch.tensor((most_tokens - 1) / near).log()
    far = near + (growth * (near - 1)).ceil().long()
    return buckets + torch.where(distances.abs() <= near, distances, distances.sign() * far)


def _against_positions(tokens: Tensor, positions: Tensor) -> Tensor:
    """`tokens @ positions`, with all texts' tokens as one matrix for each head. Broadcasting would copy both."""
    by_head = tokens.transpose(0, 1)
    return torch.unflatten(by_head.flatten(1, 2) @ positions, 1, by_head.shape[1:3]).transpose(0, 1)


def _add_and_norm(output: Any, x: Tensor, residual: Tensor) -> Any:
    return output.LayerNorm(output.dense(x).add_(residual))


def _modules(config: SimpleNamespace) -> Any:
    """Without weights, under the names that the checkpoints and the adapter use."""
    width, inner = config.hidden_size, config.intermediate_size

    def group(**parts: nn.Module) -> nn.Module:
        return nn.ModuleDict(parts)

    def norm() -> nn.Module:
        return nn.LayerNorm(width, config.layer_norm_eps)

    def table(rows: int) -> nn.Module:
        return nn.Embedding(rows, width, _weight=torch.empty(rows, width))  # drawing weights would import torch.compile

    def layer() -> nn.Module:
        projections = {f"{part}_proj": nn.Linear(width, width) for part in ("query", "key", "value")}
        attention = group(self=group(**projections), output=group(dense=nn.Linear(width, width), LayerNorm=norm()))
        output = group(dense=nn.Linear(inner, width), LayerNorm=norm())
        return group(attention=attention, intermediate=group(dense=nn.Linear(width, inner)), output=output)

    with torch.device("meta"):
        embeddings = group(word_embeddings=table(config.vocab_size), LayerNorm=norm())
        layers = nn.ModuleList(layer() for _ in range(config.num_hidden_layers))
        encoder = group(layer=layers, rel_embeddings=table(2 * config.position_buckets), LayerNorm=norm())
        pooler, classifier = group(dense=nn.Linear(width, width)), nn.Linear(width, len(config.id2label))
    return group(deberta=group(embeddings=embeddings, encoder=encoder), pooler=pooler, classifier=classifier)
