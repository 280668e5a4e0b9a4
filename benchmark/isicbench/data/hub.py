"""Pretrained models from the Hugging Face hub, at pinned revisions and as safetensors only."""

from dataclasses import dataclass
from pathlib import Path

from isicbench import console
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


def quiet_transformers() -> None:
    """Silence transformers' loading bars, and its reports on the layers that we leave out on purpose."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
