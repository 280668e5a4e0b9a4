"""A system's folder: finding it, reading its `system.toml`, and writing a new one."""

import datetime
import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator
from safetensors import SafetensorError, safe_open

from isicbench.data.catalogue import task_specs
from isicbench.errors import InputError, MissingResource, unknown
from isicbench.support import files, paths
from isicbench.support.formats import read_manifest
from isicbench.tasks import Task

FORMAT = 2  # the same keys as 1, and sealed inputs


class SystemManifest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: int = FORMAT
    description: str = ""
    entry: str | None = Field(None, pattern=r"^[\w.]+:\w+$")
    command: list[str] | None = Field(None, min_length=1)
    timeout: float | None = Field(None, gt=0, le=1e6)  # the longest wait for the next predictions, in seconds
    tasks: list[str] = []  # in order of preference
    kinds: list[str] = []  # it is also for any other task of these kinds
    uses: list[str]
    named_by: str | None = None  # the setting whose value names a run, in place of the folder
    weights: str | None = Field(None, pattern=r"^\w+$")  # a shipped system's files are WEIGHTS-*.safetensors
    metrics: str | None = None  # what `isicbench run` scores with, unless --metrics is given
    settings: dict[str, Any] = {}
    trained_against: list[str] = []  # the scores that were a reward in its training
    # These go into a submission's header, for the site.
    title: str | None = None
    team: str | None = None
    date: str | datetime.date | None = None
    size: str | None = None
    url: str | None = None

    @field_validator("command", mode="before")
    @classmethod
    def _split_words(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @property
    def sealed(self) -> bool:
        return self.format >= 2

    def is_for(self, task: Task) -> bool:
        return task.name in self.tasks or task.kind in self.kinds

    def preferred(self, known: Sequence[Task]) -> list[Task]:
        """Return the known tasks that it names, in its order, or else those of its kinds, with puzzles last."""
        of_kinds = sorted(filter(self.is_for, known), key=lambda task: task.source is not task)
        return [task for name in self.tasks for task in known if task.name == name] or of_kinds


@dataclass(frozen=True)
class SystemFolder:
    path: Path
    manifest: SystemManifest

    @cached_property
    def place(self) -> Path:
        """The folder's absolute path. It is resolved once, since a system may change the working directory."""
        return self.path.resolve()

    @property
    def name(self) -> str:
        return self.place.name

    @property
    def is_shipped(self) -> bool:
        return self.place.parent == paths.shipped("reference_systems").resolve()

    def weights_on(self, task: Task) -> str | None:
        """Shipped, trained or none, under any settings. It goes by the files' names, and so needs no model library."""
        if not self.manifest.weights:
            return None
        places = {"shipped": paths.shipped_weights(), "trained": paths.home() / "checkpoints"}
        return next((state for state, place in places.items() if self._weights_in(place, task)), "none")

    def shipped_seed(self, task: Task) -> int | None:
        """The seed that selects the shipped weights, if there are any."""
        for path in self._weights_in(paths.shipped_weights(), task):
            try:
                with safe_open(path, "numpy") as file:
                    return int(json.loads(file.metadata()["isicbench"])["recipe"]["seed"])
            except (SafetensorError, KeyError, TypeError, ValueError) as error:
                raise MissingResource(f"The checkpoint {path} is damaged. Install isicbench again.") from error
        return None

    def _weights_in(self, place: Path, task: Task) -> list[Path]:
        return sorted(place.glob(f"{task.source.checkpoint_name}/{self.manifest.weights}-*.safetensors"))


def shipped_systems() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(paths.shipped("reference_systems").glob("*/system.toml"))}


def find_system(system: str | Path) -> SystemFolder:
    """The system in that folder, or else the shipped one of that name."""
    path = Path(system)
    folder = path.parent if path.name == "system.toml" else path
    if not (folder / "system.toml").is_file():
        shipped, name = shipped_systems(), folder.as_posix().removeprefix("reference_systems/")
        if name in shipped:
            folder = shipped[name]
        elif folder.is_dir():
            raise InputError(f"{folder} has no system.toml. `isicbench new-system DIR` writes one.")
        elif any(name in spec.controls for spec in task_specs().values()):
            raise InputError(f"{name} is a control, not a system. Use `isicbench control {name} --task TASK`.")
        else:
            raise unknown("system", str(system), shipped)
    return SystemFolder(folder, _read_manifest(folder / "system.toml"))


def _read_manifest(path: Path) -> SystemManifest:
    example = "`isicbench new-system DIR` writes an example."
    manifest = read_manifest(path, SystemManifest, FORMAT, example)
    if (manifest.entry is None) == (manifest.command is None):
        raise InputError(f"{path} needs either `entry` or `command`. {example}")
    if not (manifest.tasks or manifest.kinds):
        raise InputError(f"{path} needs `tasks`, `kinds` or both. {example}")
    return manifest


def write_system(folder: Path, kind: str) -> list[Path]:
    """Write a starter system, and return its files. No existing file is replaced."""
    starter = Path(__file__).with_name("starters") / kind
    targets = {folder / path.name.removesuffix(".txt"): path for path in sorted(starter.iterdir())}
    if taken := [target for target in targets if target.exists()]:
        raise InputError(f"{taken[0]} exists already. Name a new folder.")
    for target, path in targets.items():
        files.write_bytes(target, path.read_bytes())
    return list(targets)
