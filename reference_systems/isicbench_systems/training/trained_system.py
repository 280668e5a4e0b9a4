"""What every trained system shares: a recipe that names its weights, and a record of their training."""

import shutil
from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from torch import Tensor

from isicbench import Context, InputError, System, workers
from isicbench.support import console, files
from isicbench.support.devices import describe_hardware, full_precision, resolve_device
from isicbench.tasks import Item, load_task
from isicbench.tasks.base import TaskFacts
from isicbench_systems.training import checkpoints

ItemT = TypeVar("ItemT", bound=Item)

# Later settings, each at the value that stands for its absence, so that older weights keep their names.
_AS_RELEASED = (("precision", "auto"), ("patience", 0), ("recipe", 1))


def facts_of(task: str | TaskFacts) -> TaskFacts:
    return load_task(task).facts if isinstance(task, str) else task


def file_signature(setting: str, member: str = "") -> str | None:
    """The digest of the file that a setting names, if it is set. Files count by content, not by where they lie."""
    if not setting:
        return None
    path = Path(setting, member).expanduser()
    if not path.is_file():
        raise InputError(f"A setting names {path}, which is not a file. Check the path.")
    return files.file_digest(path)


class TrainedSystem(System[ItemT]):
    """Systems with the same model, recipe and seed share one set of weights."""

    learns_from_source = True

    def __init__(self, context: Context, model: str, recipe: Mapping[str, Any]) -> None:
        super().__init__(context)
        self.device = resolve_device(context.device)
        whole = {"model": model, **recipe, "seed": context.seed}
        self._recipe = {name: value for name, value in whole.items() if (name, value) not in _AS_RELEASED}
        self._name = f"{model}-{files.digest(self._recipe)[:12]}"

    @abstractmethod
    def learn(self, train: Any, val: Any, folder: Path) -> tuple[Mapping[str, Tensor], dict[str, Any]]:
        """Train, keeping what a resumption needs in `folder`. Gives the weights, and a record to store."""

    @property
    def weights_path(self) -> Path:
        shipped = checkpoints.SHIPPED / self.context.checkpoints.name / f"{self._name}.safetensors"
        return shipped if shipped.exists() else self.context.checkpoints / shipped.name

    def is_trained(self) -> bool:
        """Damaged weights are an error, and are not trained over unasked."""
        return self.weights_path.exists() and bool(checkpoints.load(self.weights_path))

    def train(self, train: Any, val: Any) -> None:
        folder = self.context.checkpoints / f"{self._name}{checkpoints.UNFINISHED}"
        with files.locked_for_workers(folder):
            if workers.on_rank_zero(self.is_trained):  # by the process that we waited for
                return
            workers.on_rank_zero(lambda: folder.mkdir(exist_ok=True))
            if not all(workers.gather(folder.exists())):
                raise InputError("To train on several machines, set ISICBENCH_HOME to a folder that they share.")
            with full_precision():
                weights, record = self.learn(train, val, folder)
            record["training"] |= {"hardware": describe_hardware(self.context.device)}
            workers.gather(None)  # until every worker has read what is in the folder
            workers.on_rank_zero(lambda: self._finish(weights, record, folder))

    def _finish(self, weights: Mapping[str, Tensor], record: Mapping[str, Any], folder: Path) -> None:
        checkpoints.save(self.weights_path, weights, {"recipe": self._recipe, **record})
        shutil.rmtree(folder, ignore_errors=True)
        console.note(f"Saved the weights to {self.weights_path}.")

    def configuration(self) -> dict[str, Any]:
        return {**self._recipe, **self._provenance}

    @cached_property
    def _provenance(self) -> dict[str, Any]:
        training = checkpoints.load_record(self.weights_path)["training"]
        return {"training": training, "weights_sha256": files.file_digest(self.weights_path)}
