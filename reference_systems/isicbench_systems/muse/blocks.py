"""The released names of `isicbench_systems.blocks`."""

from isicbench_systems.blocks import (
    Attention,
    DecoderLayer,
    EncoderLayer,
    FeedForward,
    Stream,
    StreamAttention,
    TransformerDecoder,
    TransformerEncoder,
    run_recurrent,
    with_positions,
)

__all__ = [
    "Attention",
    "DecoderLayer",
    "EncoderLayer",
    "FeedForward",
    "Stream",
    "StreamAttention",
    "TransformerDecoder",
    "TransformerEncoder",
    "run_recurrent",
    "with_positions",
]
