"""An RSA speaker and a prompted model, over any image-to-text model.

The speaker puts the target, its cell and the distractors into one batch of the model's own `generate`, and gives
every row the same RSA scores. All rows then say the same words, so caches and beams need no code of ours.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Generic, TypeVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from isicbench import Context, InputError
from isicbench.data.pictures import Picture
from isicbench.devices import resolve_device
from isicbench.running.prompts import DESCRIBE, prompt_for
from isicbench.running.system import ItemT, StreamingSystem
from isicbench.running.tracing import Trace
from isicbench.tasks import Item
from isicbench.tasks.isic.split import IsicItem
from isicbench_systems.isic.rsa import speaker_log_p
from isicbench_systems.isic.tracing import candidates
from isicbench_systems.vlm.model import DEFAULT_MODEL, ImageToText


@dataclass(frozen=True)
class Settings:
    model: str = DEFAULT_MODEL
    revision: str = ""
    prompt: str = ""
    beams: PositiveInt = 1
    max_tokens: PositiveInt = 32
    cache: bool = True  # False recomputes everything for each token: the tests' oracle and the benchmark's baseline


@dataclass(frozen=True)
class SpeakerSettings(Settings):
    alpha: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    beta: Annotated[float, Field(ge=0, le=1)] = 0.0
    pool_size: PositiveInt = 3  # how many of a task's pool to use, on each side


SettingsT = TypeVar("SettingsT", bound=Settings)


class _ModelSystem(StreamingSystem[ItemT], Generic[ItemT, SettingsT]):
    settings: SettingsT

    def load(self, items: Sequence[ItemT]) -> None:
        if not all(item.image for item in items):
            raise InputError("This system reads the image. Add image to `uses` in its system.toml.")
        settings = self.settings
        self.model = ImageToText(settings.model, settings.revision, resolve_device(self.context.device), settings.cache)

    def configuration(self) -> dict[str, Any]:
        return asdict(self.settings) | {"model": self.model.signature}


class Prompted(_ModelSystem[Item, Settings]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.settings = context.parse_settings(Settings)

    def stream(self, work: Sequence[Sequence[Item]]) -> Iterator[Mapping[str, str]]:
        settings, model = self.settings, self.model
        if not model.takes_prompts:
            raise InputError(f"{settings.model} has no chat template, so it cannot be prompted. Set another model.")
        for batch in work:
            prompts = [prompt_for(item, settings.prompt) for item in batch]
            inputs = model.inputs([item.image for item in batch if item.image], prompts)
            found = model.generate(inputs, settings.beams, settings.max_tokens)
            yield {item.id: model.text(tokens) for item, tokens in zip(batch, found, strict=True)}


class Speaker(_ModelSystem[IsicItem, SpeakerSettings]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        paper = {"beams": 5, "pool_size": 40} if context.profile == "paper" else {}
        self.settings = context.parse_settings(SpeakerSettings, paper)

    def stream(self, work: Sequence[Sequence[IsicItem]]) -> Iterator[Mapping[str, str]]:
        for item in (item for batch in work for item in batch):
            yield {item.id: self.model.text(self._speak(*self._scene(item)))}

    def trace(self, item: IsicItem) -> Trace:
        settings, (cell, distractors) = self.settings, self._scene(item)
        tokens, steps = self._speak(cell, distractors), []

        def spell(token: int) -> str:
            return str(self.model.tokenizer.decode([token])).strip() or "␣"

        def replay(_: Tensor, logits: Tensor) -> Tensor:
            said = tokens[len(steps)]
            steps.append(candidates(logits.log_softmax(-1), len(cell), settings.alpha, settings.beta, said, spell))
            return torch.full_like(logits, -torch.inf).index_fill(1, torch.tensor([said], device=logits.device), 0)

        self.model.generate(self._inputs([*cell, *distractors]), 1, len(tokens), replay)
        return Trace(self.model.text(tokens), settings.alpha, settings.beta, cell, distractors, steps)

    def _scene(self, item: IsicItem) -> tuple[list[Picture], list[Picture]]:
        """The cell, with the target first, and the distractors. A user's own pool is used whole."""
        target, pool = [item.image] if item.image else [], item.pool
        if not self.settings.alpha:
            return target, []
        if not pool:
            raise InputError("This speaker needs a partition. Add mention-partition or value-partition to `uses`.")
        size = self.settings.pool_size if pool.key else None
        return target + [one for one in pool.cell if one != item.image][:size], list(pool.distractors[:size])

    def _inputs(self, pictures: Sequence[Picture]) -> Any:
        return self.model.inputs(pictures, [self.settings.prompt or DESCRIBE] * len(pictures))

    def _speak(self, cell: Sequence[Picture], distractors: Sequence[Picture]) -> list[int]:
        settings, images = self.settings, len(cell) + len(distractors)

        def steer(_: Tensor, logits: Tensor) -> Tensor:
            log_p = logits.log_softmax(-1).unflatten(0, (images, -1)).transpose(0, 1)  # (beams, images, V)
            return speaker_log_p(log_p, len(cell), settings.alpha, settings.beta).repeat(images, 1)

        inputs = self._inputs([*cell, *distractors])
        return self.model.generate(inputs, settings.beams, settings.max_tokens, steer if settings.alpha else None)[0]
