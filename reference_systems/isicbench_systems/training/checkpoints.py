"""Weights on disk: safetensors with a versioned JSON record and a checksum. Nothing is ever pickled."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from isicbench import MissingResource
from isicbench.support import files, paths
from isicbench.support.formats import version_fault

FORMAT = 1
SHIPPED = paths.shipped_weights()
UNFINISHED = ".unfinished"  # the suffix of a folder that holds a training's state


def save(path: Path, tensors: Mapping[str, Tensor], record: Mapping[str, Any]) -> None:
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    content = {"format": FORMAT, **record, "crc32": _checksum(stored, json.loads(json.dumps(record)))}
    with files.atomic(path) as scratch:
        save_file(stored, scratch, {"isicbench": json.dumps(content)})
        files.sync(scratch)


def load(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    record, checksum = _read_metadata(path)
    with safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
    if checksum is not None and checksum != _checksum(tensors, record):
        raise _damaged(path, "it does not have its checksum")
    # The shipped weights have theirs in a file beside them, since the board's entries record their exact bytes.
    beside = path.with_suffix(".sha256")
    if beside.exists() and beside.read_bytes().strip() != files.file_digest(path).encode():
        raise _damaged(path, "it does not have its checksum")
    return tensors, record


def load_record(path: Path) -> dict[str, Any]:
    return _read_metadata(path)[0]


def _read_metadata(path: Path) -> tuple[dict[str, Any], int | None]:
    """Return the record and the checksum, which older files lack."""
    try:
        with safe_open(path, "pt") as file:
            record: dict[str, Any] = json.loads(file.metadata()["isicbench"])
        version = record.pop("format")
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise _damaged(path, "it cannot be read") from error
    if fault := version_fault(version, FORMAT):
        raise MissingResource(f"The checkpoint {path}: {fault}")
    return record, record.pop("crc32", None)


def _checksum(tensors: Mapping[str, Tensor], record: Mapping[str, Any]) -> int:
    checksum = zlib.crc32(files.digest(record).encode())
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return checksum


def _damaged(path: Path, cause: str) -> MissingResource:
    # A training cannot go on without either of its files.
    whole = next((folder for folder in path.parents if folder.suffix == UNFINISHED), path)
    remedy = "Install isicbench again." if path.is_relative_to(SHIPPED) else f"Delete {whole}, and train again."
    return MissingResource(f"The checkpoint {path} is damaged: {cause}. {remedy}")


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """Parameters and buffers, with tied ones once."""
    return {**dict(model.named_parameters()), **dict(model.named_buffers())}


@torch.no_grad()
def set_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    for name, tensor in weights_of(model).items():
        tensor.copy_(weights[name])
