"""Transformer parts, all pre-norm. A mask is true where a position is real.

Shapes: B posts, T query positions, S memory positions, D the width.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from isicbench_systems.nn.beam_search import State

Stream = tuple[Tensor, Tensor | None]  # states or their keys and values, and a mask (B, S)


class Attention(nn.Module):
    """Multi-head attention in two steps, so that a decoder can keep the keys and values."""

    def __init__(self, width: int, heads: int, memory_width: int | None = None) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(memory_width or width, 2 * width)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor, keys_values: Tensor, mask: Tensor | None, causal: bool = False) -> Tensor:
        """`x` (B, T, D) attends to `keys_values` (B, S, 2D), which `key_value` made. `mask` may be (B, T, S)."""
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in (self.query(x), *keys_values.chunk(2, -1))
        )
        allowed = None if mask is None else mask.view(len(mask), 1, -1, mask.shape[-1])
        attended = scaled_dot_product_attention(query, key, value, allowed, is_causal=causal)
        output: Tensor = self.output(attended.transpose(1, 2).flatten(2))
        return output


class StreamAttention(nn.Module):
    """Attention to each of an encoder's streams and, where there are several, then over the streams."""

    def __init__(self, width: int, heads: int, streams: int) -> None:
        super().__init__()
        self.within = nn.ModuleList(Attention(width, heads) for _ in range(streams))
        self.across = Attention(width, 1) if streams > 1 else None

    def prepare(self, streams: Sequence[Stream], name: str) -> State:
        state = {}
        for number, (states, mask) in enumerate(streams[: len(self.within)]):
            state[f"{name}/{number}"] = self.within.get_submodule(f"{number}.key_value")(states)
            if mask is not None:
                state[f"mask/{number}"] = mask
        return state

    def forward(self, x: Tensor, state: State, name: str) -> Tensor:
        contexts: list[Tensor] = [
            attention(x, state[f"{name}/{number}"], state.get(f"mask/{number}"))
            for number, attention in enumerate(self.within)
        ]
        return self.mix(x, contexts)

    def mix(self, x: Tensor, contexts: list[Tensor]) -> Tensor:
        if self.across is None:
            return contexts[0]
        # Each position attends over its own contexts, so it is a batch of its own: (B·T, streams, D).
        memory = self.across.key_value(torch.stack(contexts, dim=2).flatten(0, 1))
        chosen: Tensor = self.across(x.flatten(0, 1)[:, None], memory, None)
        return chosen.view_as(x)


class AdditiveStreamAttention(StreamAttention):
    """As in MFFG's own code: the streams' contexts are normalised and mixed as they are, by additive attention."""

    def __init__(self, width: int, heads: int, streams: int) -> None:
        super().__init__(width, heads, streams)
        self.across = None
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(streams))
        self.query, self.key, self.score = nn.Linear(width, width), nn.Linear(width, width), nn.Linear(width, 1, False)

    def mix(self, x: Tensor, contexts: list[Tensor]) -> Tensor:
        normed = torch.stack([norm(context) for norm, context in zip(self.norms, contexts, strict=True)])
        weights: Tensor = self.score((self.query(x) + self.key(normed)).tanh()).softmax(0)
        return (weights * normed).sum(0)


class FeedForward(nn.Module):
    def __init__(self, width: int, inner_width: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, inner_width)
        self.output = nn.Linear(inner_width, width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor) -> Tensor:
        update: Tensor = self.dropout(self.output(self.expand(self.norm(x)).relu()))
        return x + update


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, inner_width: int, dropout: float, memory_width: int | None = None):
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.memory_norm = nn.LayerNorm(memory_width) if memory_width else None
        self.attention = Attention(width, heads, memory_width)
        self.feed_forward = FeedForward(width, inner_width, dropout)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, memory: Tensor, mask: Tensor | None) -> Tensor:
        """`x` is the query and `memory` the key and value: another modality, or (a part of) `x` itself."""
        keys_values = self.attention.key_value((self.memory_norm or self.norm)(memory))
        output: Tensor = self.feed_forward(x + self.dropout(self.attention(self.norm(x), keys_values, mask)))
        return output


class TransformerEncoder(nn.Module):
    def __init__(self, width: int, heads: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.layers = nn.ModuleList(EncoderLayer(width, heads, 4 * width, dropout) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor | None, memory: Tensor | None = None) -> Tensor:
        """Every layer's keys and values are `memory` or, without that, its own positions that `mask` spans."""
        for layer in self.layers:
            own = x if mask is None else x[:, : mask.shape[1]]
            x = layer(x, own if memory is None else memory, mask)
        output: Tensor = self.norm(x)
        return output


class DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float, streams: int, name: str, additive: bool = False) -> None:
        super().__init__()
        self.name = name
        self.self_norm, self.cross_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.self_attention = Attention(width, heads)
        self.cross_attention = (AdditiveStreamAttention if additive else StreamAttention)(width, heads, streams)
        self.feed_forward = FeedForward(width, 4 * width, dropout)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, state: State) -> Tensor:
        """`x` is a whole sentence, or one word after those in `state`, which is brought up to date."""
        normed, past = self.self_norm(x), state.get(f"{self.name}/past")
        keys_values = self.self_attention.key_value(normed)
        keys_values = state[f"{self.name}/past"] = keys_values if past is None else torch.cat([past, keys_values], 1)
        x = x + self.dropout(self.self_attention(normed, keys_values, None, causal=past is None))
        x = x + self.dropout(self.cross_attention(self.cross_norm(x), state, self.name))
        output: Tensor = self.feed_forward(x)
        return output


class TransformerDecoder(nn.Module):
    def __init__(
        self, width: int, heads: int, layers: int, dropout: float, streams: int = 1, fuse_once: bool = False
    ) -> None:
        """With `fuse_once`, the first layer mixes the streams additively, and the others read the first stream only."""
        super().__init__()
        first = DecoderLayer(width, heads, dropout, streams, "layer0", additive=fuse_once)
        later = (
            DecoderLayer(width, heads, dropout, 1 if fuse_once else streams, f"layer{n}") for n in range(1, layers)
        )
        self.stack = [first, *later]  # `layers`, with their type
        self.layers = nn.ModuleList(self.stack)
        self.norm = nn.LayerNorm(width)

    def start(self, streams: Sequence[Stream]) -> State:
        prepared = (layer.cross_attention.prepare(streams, layer.name) for layer in self.stack)
        return {name: tensor for state in prepared for name, tensor in state.items()}

    def forward(self, embedded: Tensor, state: State) -> Tensor:
        x = with_positions(embedded, state["layer0/past"].shape[1] if "layer0/past" in state else 0)
        for layer in self.layers:
            x = layer(x, state)
        output: Tensor = self.norm(x)
        return output


def with_positions(x: Tensor, first: int = 0) -> Tensor:
    """`x` (B, T, D) plus the sinusoids of positions `first` and on."""
    _, length, width = x.shape
    rates = torch.exp(torch.arange(0, width, 2, device=x.device) * (-math.log(10_000) / width))
    angles = torch.arange(first, first + length, device=x.device)[:, None] * rates
    return x + torch.cat([angles.sin(), angles.cos()], dim=-1)


def run_recurrent(rnn: nn.LSTM | nn.GRU, x: Tensor, mask: Tensor) -> Tensor:
    """A bidirectional network's states (B, S, D), with the backward direction starting at each real end."""
    packed = nn.utils.rnn.pack_padded_sequence(x, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
    return nn.utils.rnn.pad_packed_sequence(rnn(packed)[0], batch_first=True, total_length=x.shape[1])[0]
