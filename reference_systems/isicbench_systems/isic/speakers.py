"""The paper's speakers: one S0, decoded under different settings."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from isicbench import Context
from isicbench.data.pictures import Picture
from isicbench.tasks.isic.split import IsicItem, IsicSplit
from isicbench_systems.isic.lrcn import Lrcn
from isicbench_systems.isic.rsa_speaker import RsaSettings, RsaSpeaker
from isicbench_systems.isic.s0 import ENCODERS, LrcnRecipe, default_recipe, load_s0, train_s0
from isicbench_systems.training.loop import Precision
from isicbench_systems.training.trained_system import TrainedSystem


@dataclass(frozen=True)
class Settings(RsaSettings, LrcnRecipe):
    precision: Precision = "auto"  # of the training; decoding is in float32


class Speaker(TrainedSystem[IsicItem], RsaSpeaker):
    settings_class = Settings
    thread_safe = True
    settings: Settings
    model: Lrcn

    def __init__(self, context: Context) -> None:
        self.context = context
        settings = self.parse_settings()
        recipe = {field.name: getattr(settings, field.name) for field in fields(LrcnRecipe)}
        super().__init__(context, "s0", {**recipe, "precision": settings.precision})

    def parse_settings(self) -> Settings:
        defaults = default_recipe(self.context.facts, self.context.profile)
        settings: Settings = self.context.parse_settings(self.settings_class, defaults)
        return settings

    def learn(self, train: IsicSplit, val: IsicSplit, folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        return train_s0(self.settings, train, val, folder, self.device, self.context.seed, self.settings.precision)

    def load_captioner(self) -> Lrcn:
        model, self.vocabulary = load_s0(self.weights_path, self.device)
        return model

    def encode(self, pictures: Sequence[Picture]) -> Tensor:
        images = ENCODERS[self.settings.encoder].features(pictures, self.device)
        return torch.cat([self.model.encode(part.float().to(self.device)) for part in images.split(512)])

    def spell(self, words: Sequence[int]) -> str:
        return " ".join(self.vocabulary.decode(words))

    def configuration(self) -> dict[str, Any]:
        encoder = {"image_encoder": ENCODERS[self.settings.encoder].signature}
        return asdict(self.settings) | encoder | super().configuration()
