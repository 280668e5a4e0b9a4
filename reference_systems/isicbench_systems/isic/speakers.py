"""The paper's speakers: one S0, decoded under different settings."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from isicbench import Context, InputError
from isicbench.data.pictures import Picture
from isicbench.devices import full_precision
from isicbench.running.tracing import Trace
from isicbench.tasks.isic.split import IsicItem, IsicSplit, Pool
from isicbench_systems.isic.beam_decoder import decode_beams
from isicbench_systems.isic.decoding import Rationality, Scene, banned_words
from isicbench_systems.isic.fast_decoder import decode_fast
from isicbench_systems.isic.plain_decoder import decode_plain
from isicbench_systems.isic.s0 import ENCODERS, Recipe, default_recipe, load_s0, train_s0
from isicbench_systems.isic.tracing import candidates
from isicbench_systems.trained import TrainedSystem
from isicbench_systems.training import Precision
from isicbench_systems.vocabulary import END, START


@dataclass(frozen=True)
class Settings(Recipe):
    alpha: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.0
    beta: Annotated[float, Field(ge=0, le=1)] = 0.0
    # pool: the target and the pool's cell. target: the target alone. average: S0 on the cell's mean features.
    cell: Literal["pool", "target", "average"] = "pool"
    decoder: Literal["fast", "plain"] = "fast"  # for one beam
    beams: PositiveInt = 1
    max_words: PositiveInt = 20
    precision: Precision = "auto"  # of the training; decoding is in float32


class Speaker(TrainedSystem[IsicItem]):
    def __init__(self, context: Context) -> None:
        self.settings = context.parse_settings(Settings, default_recipe(context.task, context.profile))
        recipe = {field.name: getattr(self.settings, field.name) for field in fields(Recipe)}
        super().__init__(context, "s0", {**recipe, "precision": self.settings.precision})
        if self.settings.cell == "average" and self.settings.alpha:
            raise InputError("cell=average is a literal speaker, so alpha must be 0.")

    def learn(self, train: IsicSplit, val: IsicSplit, folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        return train_s0(self.settings, train, val, folder, self.device, self.context.seed, self.settings.precision)

    @full_precision()
    def load(self, items: Sequence[IsicItem]) -> None:
        if (self.settings.alpha or self.settings.cell == "average") and not all(item.pool for item in items):
            raise InputError("This speaker needs a partition. Add mention-partition or value-partition to `uses`.")
        self.model, self.vocabulary = load_s0(self.weights_path, self.device)
        pictures = list(dict.fromkeys(picture for item in items for picture in item.pictures()))
        self._rows: dict[Picture | None, int] = {picture: row for row, picture in enumerate(pictures)}
        images = ENCODERS[self.settings.encoder].features(pictures, self.device)
        self._features = torch.cat([self.model.encode(part.float().to(self.device)) for part in images.split(512)])

    @full_precision()
    def predict(self, items: Sequence[IsicItem]) -> list[str]:
        by_pool: dict[Pool | None, list[IsicItem]] = defaultdict(list)
        for item in items:
            by_pool[item.pool].append(item)
        settings = self.settings
        decode = decode_beams if settings.beams > 1 else decode_fast if settings.decoder == "fast" else decode_plain
        speaker = Rationality(settings.alpha, settings.beta, settings.max_words, settings.beams)
        captions = {}
        for pool, members in by_pool.items():
            for item, words in zip(members, decode(self.model, self.scene(pool, members), speaker), strict=True):
                captions[item.id] = " ".join(self.vocabulary.decode(words))
        return [captions[item.id] for item in items]

    @torch.inference_mode()
    @full_precision()
    def trace(self, item: IsicItem) -> Trace:
        settings, (caption,) = self.settings, self.predict([item])
        scene, pool = self.scene(item.pool, [item]), item.pool or Pool("", (), ())
        features, cell_size = scene.around(scene.targets[0])
        said = [*self.vocabulary.encode(caption.split()), END][: settings.max_words]
        before = torch.tensor([START, *said[:-1]], device=features.device).expand(len(features), -1)
        steps = []
        for step, log_p in enumerate(self.model(features, before)[0].log_softmax(-1).unbind(1)):
            log_p[0, banned_words(step)] = -torch.inf
            spell = self.vocabulary.words.__getitem__
            steps.append(candidates(log_p, cell_size, settings.alpha, settings.beta, said[step], spell))
        cell = dict.fromkeys(filter(None, [item.image, *(() if settings.cell == "target" else pool.cell)]))
        distractors = pool.distractors if scene.distractors else ()
        return Trace(caption, settings.alpha, settings.beta, list(cell), distractors, steps)

    def scene(self, pool: Pool | None, items: Sequence[IsicItem]) -> Scene:
        targets = [self._rows[item.image] for item in items]
        if pool is None:
            return Scene(self._features, targets, [], [])
        cell, distractors = ([self._rows[picture] for picture in side] for side in (pool.cell, pool.distractors))
        if self.settings.cell == "average":
            means = [self._features[sorted({target, *cell})].mean(0) for target in targets]
            return Scene(torch.stack(means), list(range(len(targets))), [], [])
        return Scene(self._features, targets, cell if self.settings.cell == "pool" else [], distractors)

    def configuration(self) -> dict[str, Any]:
        encoder = {"image_encoder": ENCODERS[self.settings.encoder].signature}
        return asdict(self.settings) | encoder | super().configuration()
