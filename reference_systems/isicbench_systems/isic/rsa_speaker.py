"""An RSA speaker over any `Captioner`."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Annotated, Any, ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from isicbench import Context, InputError, System
from isicbench.data.pictures import Picture
from isicbench.running.tracing import Trace
from isicbench.support.devices import full_precision
from isicbench.tasks.isic.split import IsicItem, Pool
from isicbench_systems.isic.beam_decoder import decode_beams
from isicbench_systems.isic.decoding import Captioner, Rationality, Scene
from isicbench_systems.isic.fast.decoder import decode_fast
from isicbench_systems.isic.plain_decoder import decode_plain
from isicbench_systems.isic.scenes import pool_of, sides_of, target_of
from isicbench_systems.isic.tracing import build_trace
from isicbench_systems.threads import map_on_threads

BATCHES_ON_A_GPU = 16  # decoded and saved together, since one would leave it idle


@dataclass(frozen=True, kw_only=True)
class RsaSettings:
    alpha: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    beta: Annotated[float, Field(ge=0, le=1)] = 0.0
    # pool: the target and the pool's cell. target: the target alone. average: S0 on the cell's mean features.
    cell: Literal["pool", "target", "average"] = "pool"
    beams: PositiveInt = 1
    max_words: PositiveInt = 20
    repeats: bool = True  # False: no word follows itself, and no bigram comes twice
    decoder: Literal["fast", "plain"] = "fast"


class RsaSpeaker(System[IsicItem]):
    settings_class: ClassVar[Any] = RsaSettings  # subclass that for settings of your own
    thread_safe: ClassVar[bool] = False  # whether its captioner may decode several batches at once
    decoding_settings = tuple(field.name for field in fields(RsaSettings))

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.settings = self.parse_settings()
        if self.settings.cell == "average" and self.settings.alpha:
            raise InputError("cell=average is a literal speaker, so alpha must be 0.")

    def parse_settings(self) -> RsaSettings:
        settings: RsaSettings = self.context.parse_settings(self.settings_class)
        return settings

    @abstractmethod
    def load_captioner(self) -> Captioner: ...

    @abstractmethod
    def encode(self, pictures: Sequence[Picture]) -> Tensor:
        """What the captioner's `start` takes, with a row for each picture."""

    @abstractmethod
    def spell(self, words: Sequence[int]) -> str: ...

    def word_scores(self, log_p: Tensor, so_far: Tensor, cell_size: int) -> Tensor:
        """The paper's scores. Override it for a variant of RSA; `WordScores` gives the shapes."""
        return replace(self.rationality, word_scores=None).scores(log_p, so_far, cell_size)

    @property
    def rationality(self) -> Rationality:
        settings, is_overridden = self.settings, type(self).word_scores is not RsaSpeaker.word_scores
        own = self.word_scores if is_overridden else None
        return Rationality(settings.alpha, settings.beta, settings.max_words, settings.beams, own, settings.repeats)

    def decode(self, scenes: Sequence[Scene]) -> list[list[int]]:
        """A caption for each target of each scene."""
        speaker = self.rationality
        if self.settings.decoder == "fast":
            return decode_fast(self.model, scenes, speaker)
        decode = decode_beams if speaker.beams > 1 else decode_plain
        return [caption for scene in scenes for caption in decode(self.model, scene, speaker)]

    @full_precision()
    def load(self, items: Sequence[IsicItem]) -> None:
        self._check_inputs(items)
        self.model = self.load_captioner()
        pictures = list(dict.fromkeys(picture for item in items for picture in item.pictures()))
        self._rows: dict[Picture | None, int] = {picture: row for row, picture in enumerate(pictures)}
        with torch.no_grad():
            self._features = self.encode(pictures)

    @full_precision()
    def predict(self, items: Sequence[IsicItem]) -> list[str]:
        self._check_inputs(items)  # a sweep changes the settings after `load`
        by_pool: dict[Pool | None, list[IsicItem]] = defaultdict(list)
        for item in items:
            by_pool[item.pool].append(item)
        said = self.decode([self.scene(pool, members) for pool, members in by_pool.items()])
        captions = {item.id: self.spell(words) for item, words in zip(chain(*by_pool.values()), said, strict=True)}
        return [captions[item.id] for item in items]

    def stream(self, work: Sequence[Sequence[IsicItem]]) -> Iterator[Mapping[str, str]]:
        if not self._features.is_cpu and self.settings.decoder == "fast":
            starts = range(0, len(work), BATCHES_ON_A_GPU)
            yield from super().stream([[*chain(*work[start : start + BATCHES_ON_A_GPU])] for start in starts])
        elif self._features.is_cpu and self.thread_safe:
            with full_precision():  # some of its settings are global, so the threads must all find them the same
                yield from map_on_threads(lambda batch: next(System.stream(self, [batch])), work)
        else:
            yield from super().stream(work)

    @torch.inference_mode()
    @full_precision()
    def trace(self, item: IsicItem) -> Trace:
        scene, special = self.scene(item.pool, [item]), self.model.special
        (words,), (features, cell_size) = self.decode([scene]), scene.around(scene.targets[0])
        said = [*words, special.end][: self.settings.max_words]

        def log_ps() -> Iterator[Tensor]:
            state = self.model.start(features)
            for position, word in enumerate([special.start, *said[:-1]]):
                log_p, state = self.model.step(torch.full((len(features),), word, device=features.device), state)
                log_p = log_p.clone()
                log_p[0, special.banned_at(position)] = -torch.inf
                yield log_p

        sides = sides_of(item, item.pool)
        sides = sides._replace(cell=sides.cell[:1]) if self.settings.cell == "target" else sides
        sides = sides if scene.distractors else sides._replace(distractors=[])
        caption = self.spell(words)
        trace = build_trace(caption, said, log_ps(), sides, cell_size, self.rationality, lambda one: self.spell([one]))
        return replace(trace, averaged=self.settings.cell == "average")

    def scene(self, pool: Pool | None, items: Sequence[IsicItem]) -> Scene:
        targets = [self._rows[item.image] for item in items]
        if pool is None:
            return Scene(self._features, targets, [], [])
        cell, distractors = ([self._rows[picture] for picture in side] for side in (pool.cell, pool.distractors))
        if self.settings.cell == "average":
            means = [self._features[sorted({target, *cell})].mean(0) for target in targets]
            return Scene(torch.stack(means), list(range(len(targets))), [], [])
        return Scene(self._features, targets, cell if self.settings.cell == "pool" else [], distractors)

    def _check_inputs(self, items: Sequence[IsicItem]) -> None:
        for item in items:
            target_of(item)
            if self.settings.alpha or self.settings.cell == "average":
                pool_of(item)
