"""What makes two runs the same. Resuming, default file names, replacing a file and grouping seeds all ask here."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from isicbench.submissions.submission import Header
from isicbench.support import files


@dataclass(frozen=True)
class Identity:
    """Digests of all that a run's texts depend on. A part is None until the run has got far enough to know it."""

    code: str  # the files in the system's folder, and those that its command or a setting names
    settings: str  # with the system's name, entry, inputs and profile
    data: str
    items: str
    seed: int
    trains: bool  # whether its weights come from the seed
    model: str | None = None  # its `configuration()` after loading, which names the weights or the served model
    imports: str | None = None  # the code that it imported from outside installed packages

    def known(self) -> dict[str, Any]:
        return {part: value for part, value in asdict(self).items() if value is not None}

    def digest(self) -> str:
        return files.digest(self.known())

    def without_code(self) -> dict[str, Any]:
        """Return the parts that name a journal. It tracks the code file by file, so that --resume can cross an edit."""
        return {part: value for part, value in self.known().items() if part not in ("code", "imports")}


def short_digest(value: Any) -> str:
    return files.digest(value)[:12]


def without_seed(configuration: Any) -> Any:
    if not isinstance(configuration, Mapping):
        return configuration
    return {name: without_seed(value) for name, value in configuration.items() if name != "seed"}


def settings_of(run: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that a header's `run` shows, without the seed and what a training made of it."""
    shown = run.get("configuration")
    settings = without_seed(shown) if isinstance(shown, Mapping) else {}
    training = settings.get("training")
    # The reference systems record their training's outcome under these names.
    is_outcome = isinstance(training, Mapping) and not training.keys().isdisjoint({"val_by_epoch", "penalty"})
    outcomes = ("weights_sha256", "training") if is_outcome else ("weights_sha256",)
    return {name: value for name, value in settings.items() if name not in outcomes}


def system_of(header: Header) -> dict[str, Any]:
    """Return all that the seeds of one system have in common, from a header.

    A header that was written by hand has no identity, so what it declares stands in for one.
    """
    run = header.run or {}
    declared = {"uses": sorted(header.uses or ())} | {part: run.get(part) for part in ("entry", "profile")}
    if isinstance(identity := run.get("identity"), Mapping):
        by_seed = ("seed", "model") if identity.get("trains") else ("seed",)
        return declared | {part: value for part, value in identity.items() if part not in by_seed}
    return declared | {"settings": settings_of(run), "data": [run.get("split_digest"), run.get("image_fingerprint")]}


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    return [part for part in {**first, **second} if first.get(part) != second.get(part)]
