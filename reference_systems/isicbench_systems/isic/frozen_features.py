"""What the systems that learn linear probes share: image features that their training leaves as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from isicbench import Context
from isicbench.data.pictures import Picture
from isicbench.tasks.isic.split import IsicItem
from isicbench_systems.isic.s0 import default_recipe, load_s0
from isicbench_systems.isic.speakers import Speaker
from isicbench_systems.nn.encoders import PIXELS, Encoder
from isicbench_systems.training.trained_system import TrainedSystem


class OnFrozenFeatures(TrainedSystem[IsicItem]):
    """The features are those of `encoder`. On tiny drawings they come from the CNN of S0."""

    def __init__(self, context: Context, model: str, recipe: Mapping[str, Any], encoder: Encoder) -> None:
        is_tiny = default_recipe(context.facts, context.profile)["encoder"] == "cnn"
        self._s0, self._encoder = Speaker(replace(context, settings={})) if is_tiny else None, encoder
        features = self._s0.weights_path.stem if self._s0 else encoder.signature
        super().__init__(context, model, {**recipe, "features": features})

    def is_trained(self) -> bool:
        return super().is_trained() and (self._s0 is None or self._s0.is_trained())

    def train(self, train: Any, val: Any) -> None:
        if self._s0 and not self._s0.is_trained():
            self._s0.train(train, val)
        super().train(train, val)

    def features(self, pictures: Sequence[Picture]) -> Tensor:
        if self._s0:
            pixels = PIXELS.features(pictures, self.device).float()
            return load_s0(self._s0.weights_path, torch.device("cpu"))[0].encode(pixels)
        features = self._encoder.features(pictures, self.device)
        return (features[:, 0] if features.ndim == 3 else features).float()  # of regions, the first is the whole image
