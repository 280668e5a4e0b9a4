"""Weights, inputs and tokenizers that are the same on every machine and with every version of torch."""

import math
import zlib
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from torch import Tensor

from isicbench.data.hub import quiet_transformers
from isicbench.tasks.muse.mini import made_up_posts
from isicbench.tasks.muse.split import Post

START, PAD, END = range(3)  # as BART and RoBERTa number them


def noise(name: str, *shape: int) -> Tensor:
    """Return noise with mean 0 and variance 1, from numpy's RandomState, which no version changes."""
    uniform = np.random.RandomState(zlib.crc32(name.encode())).random_sample(shape)
    return torch.from_numpy(uniform).float().sub_(0.5).mul_(math.sqrt(12))


def random_weights(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Weights of the same shapes, seeded by their names, and scaled so that the signal neither dies nor explodes."""
    drawn = dict(weights)
    for name, tensor in weights.items():
        if tensor.is_floating_point() and tensor.ndim > 1:
            gain = 2 if tensor.ndim == 4 else 1  # a convolution has a ReLU after it
            drawn[name] = noise(name, *tensor.shape) * math.sqrt(gain / tensor[0].numel())
        elif tensor.is_floating_point():
            is_offset = "bias" in name or name.endswith("mean")
            drawn[name] = 0.1 * noise(name, len(tensor)) + (0 if is_offset else 1)
    return drawn


def saved_model(folder: Path, build: Callable[[], Any], words: int = 0) -> Path:
    """A model of transformers with random weights, in a folder, with a tokenizer of so many words."""
    if not (folder / "ready").exists():
        quiet_transformers()
        build().save_pretrained(folder)
        # By the names on disk, which stay when transformers renames a module.
        weights = random_weights(load_file(folder / "model.safetensors"))
        (folder / "model.safetensors").unlink()
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
        if words:
            word_tokenizer(words).save(str(folder / "tokenizer.json"))
        (folder / "ready").touch()
    return folder


@cache
def posts() -> list[Post]:
    return [Post(name, post["caption"], post["explanation"]) for name, post in made_up_posts()["train"].items()]


def known_words(count: int) -> list[str]:
    """The words of the made-up posts, and then made-up words."""
    splitter = pre_tokenizers.Whitespace()
    texts = (text for post in posts() for text in (post.caption, post.explanation))
    words = sorted({word for text in texts for word, _ in splitter.pre_tokenize_str(text)})
    return [*words, *(f"w{number}" for number in range(count))][:count]


def word_tokenizer(size: int) -> Tokenizer:
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    numbers = {word: number for number, word in enumerate([*special, *known_words(size - len(special))])}
    tokenizer = Tokenizer(models.WordLevel(numbers, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", END), ("<s>", START))
    tokenizer.add_special_tokens(special)
    return tokenizer
