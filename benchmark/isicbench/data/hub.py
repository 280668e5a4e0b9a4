"""Pretrained models from the Hugging Face hub, at pinned revisions and as safetensors only."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from isicbench import console, files, paths
from isicbench.errors import MissingResource


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str
    files: tuple[str, ...] = ()  # beside the configuration and the weights

    @property
    def signature(self) -> str:
        return f"{self.repository}@{self.revision[:8]}"

    def folder(self) -> Path:
        """The model's folder in the hub's cache. The network is touched only for a file that is not there."""
        return [self._file(name) for name in ("config.json", *self.files, "model.safetensors")][-1].parent

    def verified_folder(self) -> Path:
        """`folder`, for loading. Damaged weights would load without an error, and their results would be cached."""
        folder = self.folder()
        weights = (folder / "model.safetensors").resolve()
        # The hub's cache names a large file by its SHA-256, wherever it can make links.
        if re.fullmatch("[0-9a-f]{64}", weights.name) and not _has_its_checksum(weights, weights.stat().st_mtime_ns):
            raise MissingResource(
                f"The weights of {self.repository} are damaged: they do not have their checksum. "
                f"Delete {weights}; it is downloaded again when needed."
            )
        return folder

    def _file(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        if isinstance(cached := try_to_load_from_cache(self.repository, name, revision=self.revision), str):
            return Path(cached)
        console.note(f"Downloading {name} of {self.repository}")
        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # the hub's HTTP library, and so its errors, differ by version
            raise MissingResource(
                f"The model {self.repository} is not on this machine and could not be downloaded "
                f"({type(error).__name__}). With a connection, run `hf download {self.repository} --revision "
                f"{self.revision}`, or set HF_HOME to a cache that has it."
            ) from error


@cache
def _has_its_checksum(path: Path, modified: int) -> bool:
    """Cached, keyed on the file's modification time: hashing a gigabyte takes seconds."""
    passed = paths.home() / "verified" / files.digest([str(path), modified])
    if not passed.exists() and files.file_digest(path) == path.name:
        files.write_bytes(passed, b"")
    return passed.exists()


def load_pretrained(loader: Any, source: str | Path, **options: Any) -> Any:
    """A model of transformers, from safetensors, and without any code from the hub."""
    quiet_transformers()
    # By default, transformers fetches compiled kernels for a model once it is on a GPU.
    return loader.from_pretrained(source, use_safetensors=True, use_kernels=False, trust_remote_code=False, **options)


def quiet_transformers() -> None:
    """Silence transformers' loading bars, and its reports on the layers that we leave out on purpose."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
