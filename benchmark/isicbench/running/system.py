"""What a system implements, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from isicbench.errors import InputError, unknown
from isicbench.tasks import Item

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

PROFILES = ("cpu", "paper")

ItemT = TypeVar("ItemT", bound=Item)
SettingsT = TypeVar("SettingsT", bound="DataclassInstance")


@dataclass(frozen=True)
class Context:
    """All that a system knows before it sees items. It holds no gold."""

    task: str
    profile: str
    device: str  # as `--device` gave it; see `isicbench.devices.resolve_device`
    seed: int
    settings: Mapping[str, Any]  # `[settings]` of its system.toml, then `--set`
    checkpoints: Path  # the task's folder in the cache, for whatever training makes

    def parse_settings(self, kind: type[SettingsT], defaults: Mapping[str, Any] | None = None) -> SettingsT:
        """The settings as the dataclass `kind`, converted and checked by its annotations."""
        from pydantic import TypeAdapter, ValidationError

        names = [field.name for field in fields(kind)]
        for name in self.settings:
            if name not in names:
                raise unknown("setting", name, names)
        try:
            return TypeAdapter(kind).validate_python({**(defaults or {}), **self.settings})
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(map(str, fault["loc"]))
            raise InputError(f"The setting {name} cannot be {fault['input']!r}. {fault['msg']}.") from error


class System(ABC, Generic[ItemT]):
    """The class that `entry` in a system.toml names. Only `predict` is required."""

    def __init__(self, context: Context) -> None:
        """Check the settings here, and leave slow work to `load`."""
        self.context = context

    def is_trained(self) -> bool:
        return True

    def train(self, train: Any, val: Any) -> None:
        """Learn from the task's train and val `Split`, gold included. Called again after a kill."""

    def load(self, items: Sequence[ItemT]) -> None:
        """Load the weights, and whatever is cached for the items to come."""

    @abstractmethod
    def predict(self, items: Sequence[ItemT]) -> Sequence[str]:
        """One text per item, in order. Called batch by batch."""

    def configuration(self) -> dict[str, Any]:
        """After `load`: all else that the predictions depend on, as JSON. A run resumes only under the same."""
        return dict(self.context.settings)
