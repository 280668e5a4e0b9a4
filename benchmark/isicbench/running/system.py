"""What a system implements, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic

from typing_extensions import TypeVar

from isicbench.errors import InputError, SystemFailure
from isicbench.running.tracing import Reasoning, Trace
from isicbench.support.settings import SettingsT, parse_settings
from isicbench.tasks import Item, Task
from isicbench.tasks.base import TaskFacts

PROFILES = ("cpu", "paper")

ItemT = TypeVar("ItemT", bound=Item, default=Any)


@dataclass(frozen=True)
class Context:
    """All that a system knows before it sees items. It holds no gold."""

    task: str
    profile: str
    device: str  # as `--device` gave it; see `isicbench.support.devices.resolve_device`
    seed: int
    settings: Mapping[str, Any]  # `[settings]` of its system.toml, then `--set`
    checkpoints: Path  # the task's folder in the cache, for whatever training makes
    facts: TaskFacts
    _parsed: set[str] = field(default_factory=set, repr=False, compare=False)  # the settings that were checked

    def parse_settings(self, kind: type[SettingsT], defaults: Mapping[str, Any] | None = None) -> SettingsT:
        """The settings as the dataclass `kind`, converted and checked by its annotations."""
        self._parsed.update(self.settings)
        return parse_settings(kind, self.settings, defaults)


class System(ABC, Generic[ItemT]):
    """The class that `entry` in a system.toml names. Only `predict` is required."""

    batch_items: ClassVar[int] = 256  # a batch is saved, and given to a worker, as a whole
    operational_settings: ClassVar[tuple[str, ...]] = ()  # they do not affect the texts, so a run may resume
    decoding_settings: ClassVar[tuple[str, ...]] = ()  # `load` does not read them, so a sweep over them loads once
    learns_from_source: ClassVar[bool] = False  # on puzzles, it trains on their source task and shares its weights

    def __init__(self, context: Context) -> None:
        """Check the settings here, and leave slow work to `load`."""
        self.context = context

    def adopt_settings(self, other: "System[ItemT]") -> None:
        """Decode as `other` would. A sweep over `decoding_settings` calls this, in place of loading again."""
        self.context = other.context
        if hasattr(other, "settings"):
            self.settings: Any = other.settings

    def is_trained(self) -> bool:
        return True

    def own_training_data(self, task: Task) -> tuple[Any, Any] | None:
        """What `train` gets in place of the task's train and val, for a system that learns from other data."""
        return None

    def train(self, train: Any, val: Any) -> None:
        """Learn from the task's train and val `Split`, gold included. Called again after a kill."""

    def load(self, items: Sequence[ItemT]) -> None:
        """Load the weights, and whatever is cached for the items to come."""

    @abstractmethod
    def predict(self, items: Sequence[ItemT]) -> Sequence[str]:
        """One text per item, in order. Called batch by batch."""

    def configuration(self) -> dict[str, Any]:
        """Return all else that the texts depend on, as JSON. It is called after `load`. A resumed run must match."""
        return dict(self.context.settings)

    def stream(self, work: Sequence[Sequence[ItemT]]) -> Iterator[Mapping[str, str]]:
        """Texts by id, as they are finished. Each is saved before the next is asked for."""
        for batch in work:
            returned = self.predict(batch)
            if isinstance(returned, str | Mapping | Set) or not isinstance(returned, Iterable):
                raise SystemFailure(
                    f"{type(self).__name__} returned a value of type {type(returned).__name__}. "
                    "`predict` must give a list with one string per item. Finished batches are kept."
                )
            texts = list(returned)
            strings = sum(isinstance(text, str) for text in texts)
            if not len(texts) == strings == len(batch):
                raise SystemFailure(
                    f"{type(self).__name__} returned {len(texts)} values, {strings} of them strings, for "
                    f"{len(batch)} items. `predict` must give one string per item. Finished batches are kept."
                )
            yield {item.id: text for item, text in zip(batch, texts, strict=True)}

    def trace(self, item: ItemT) -> Trace | Reasoning:
        """Return how the text for an item is chosen. It is called after `load`."""
        raise InputError("Only an RSA speaker can show how it chose its words. Try s1_c_h or vlm_s1_c_h.")


class StreamingSystem(System[ItemT]):
    """A system so slow that every text is worth saving as it comes."""

    batch_items = 8

    @abstractmethod
    def stream(self, work: Sequence[Sequence[ItemT]]) -> Iterator[Mapping[str, str]]: ...

    def predict(self, items: Sequence[ItemT]) -> list[str]:
        texts = {item: text for finished in self.stream([items]) for item, text in finished.items()}
        return [texts[item.id] for item in items]
