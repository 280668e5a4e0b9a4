"""Weights on disk: safetensors with a versioned JSON record, written atomically. Nothing is ever pickled."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from isicbench import MissingResource, files

FORMAT = 1


def save(path: Path, tensors: Mapping[str, Tensor], record: Mapping[str, Any]) -> None:
    metadata = {"isicbench": json.dumps({"format": FORMAT, **record})}
    with files.atomic(path) as scratch:
        save_file({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}, scratch, metadata)


def load(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    record = load_record(path)
    with safe_open(path, "pt") as file:
        return {name: file.get_tensor(name) for name in file.keys()}, record  # noqa: SIM118 (not a dict)


def load_record(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "pt") as file:
            record: dict[str, Any] = json.loads(file.metadata()["isicbench"])
        version = record.pop("format")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise MissingResource(f"The checkpoint {path} is damaged. Delete it, and train again.") from error
    if version != FORMAT:
        raise MissingResource(f"The checkpoint {path} has format {version}. Upgrade isicbench to read it.")
    return record


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """Parameters and buffers, with tied ones once."""
    return {**dict(model.named_parameters()), **dict(model.named_buffers())}


@torch.no_grad()
def set_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    for name, tensor in weights_of(model).items():
        tensor.copy_(weights[name])
