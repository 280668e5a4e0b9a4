"""Pretrained models from the Hugging Face hub, at pinned revisions and as safetensors only."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from isicbench.errors import MissingResource
from isicbench.support import console, files, paths


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str
    sha256: Mapping[str, str] = field(default_factory=dict)  # of each file that is read, by its name

    @property
    def signature(self) -> str:
        return f"{self.repository}@{self.revision[:8]}"

    def folder(self) -> Path:
        """The model's folder in the hub's cache. The network is touched only for a file that is not there."""
        return [self._file(name) for name in self._names][-1].parent

    def verified_folder(self) -> Path:
        """Return `folder` after checking its files. A damaged one may load without an error."""
        folder = self.folder()
        for name, pinned in self.sha256.items():
            # The cache may reach a file through several links, and would link a damaged one again.
            stored = (folder / name).resolve()
            status = stored.stat()
            if not _has_checksum(stored, pinned, (status.st_size, status.st_mtime_ns, status.st_ctime_ns)):
                raise MissingResource(
                    f"{name} of {self.repository} is damaged: it does not have its checksum. "
                    f"Delete {stored}; it is downloaded again when needed."
                )
        return folder

    @property
    def _names(self) -> list[str]:
        return sorted({"config.json", "model.safetensors", *self.sha256})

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
                f"({type(error).__name__}). With a connection, run `hf download {self.repository} "
                f"{' '.join(self._names)} --revision {self.revision}`, or set HF_HOME to a cache that has it."
            ) from error


@cache
def _has_checksum(path: Path, sha256: str, state: tuple[int, ...]) -> bool:
    """Whether the file has that digest. A match is kept until its `state` changes: a gigabyte takes seconds."""
    passed = paths.home() / "verified" / files.digest([str(path), sha256, state])
    if not passed.exists() and files.file_digest(path) == sha256:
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
