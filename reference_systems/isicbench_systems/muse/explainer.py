"""What the MuSE systems share: their inputs, their training and their batched prediction."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from isicbench import Context, InputError
from isicbench.support.devices import full_precision
from isicbench.tasks.muse.split import MuseItem, MuseSplit
from isicbench_systems.muse import ocr
from isicbench_systems.muse.model import Example, ExplanationModel
from isicbench_systems.nn.encoders import DINOV2_GRID, VGG19_GRID
from isicbench_systems.training import checkpoints
from isicbench_systems.training.loop import Objective, Precision, Progress, Schedule, bucketed, fit
from isicbench_systems.training.trained_system import TrainedSystem

_ENCODERS = {"dinov2": (DINOV2_GRID, 384), "vgg19": (VGG19_GRID, 512)}  # with their channels
FEW_POSTS = 200  # a smaller train split gets more epochs, of smaller batches
_DECODING = ("beams", "max_tokens", "posts_at_once")  # the settings that the weights do not depend on
RecipeVersion = Annotated[int, Field(ge=1, le=2)]  # stored weights may need recipe 1


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    model: str
    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    warmup_steps: NonNegativeInt
    decay: bool
    patience: NonNegativeInt = 0  # stop after so many epochs without a gain on val; 0 never does
    beams: PositiveInt = 4
    max_tokens: PositiveInt = 64
    posts_at_once: PositiveInt = 16
    precision: Precision = "auto"  # of the training; decoding is in float32


@dataclass(frozen=True, kw_only=True)
class ExplainerSettings(TrainingSettings):
    """Of a model that reads an image as a grid of features."""

    encoder: Literal["dinov2", "vgg19"]


SettingsT = TypeVar("SettingsT", bound=TrainingSettings)


class Explainer(TrainedSystem[MuseItem], Generic[SettingsT]):
    inputs: ClassVar[Mapping[str, tuple[str, ...]]]  # model -> what it reads beside the caption
    mixed_on_cpu: ClassVar[bool] = False
    decoding_settings = _DECODING
    batch_items = 96  # enough to sort by length, and few enough to share a split among workers

    def __init__(self, context: Context, settings: SettingsT, sources: Mapping[str, str | None]) -> None:
        """`sources` has the digests of whatever else the weights start from."""
        self.settings = settings
        self._reads = self.inputs[settings.model]
        recipe = {name: value for name, value in asdict(settings).items() if name not in _DECODING}
        self.grid_channels, recipe["encoder"] = 0, None
        if isinstance(settings, ExplainerSettings) and "image" in self._reads:
            self._encoder, self.grid_channels = _ENCODERS[settings.encoder]
            recipe["encoder"] = self._encoder.signature
        if "ocr" in self._reads:
            recipe["ocr"] = ocr.ocr_signature()
        super().__init__(context, settings.model, {**recipe, **sources})

    @abstractmethod
    def build(self, record: Mapping[str, Any]) -> ExplanationModel:
        """An untrained model, from what `learn` stored beside the weights."""

    def fit_model(
        self,
        model: ExplanationModel,
        groups: Sequence[Mapping[str, Any]],
        train: MuseSplit,
        val: MuseSplit,
        folder: Path,
    ) -> Progress:
        examples = self._with_explanations(train), self._with_explanations(val)
        schedule = self.schedule(self.settings.epochs)
        return fit_explainer(model, groups, self.settings.learning_rate, *examples, schedule, folder, self.context.seed)

    def schedule(self, epochs: int) -> Schedule:
        own = self.settings
        steps = own.batch_size, own.warmup_steps, own.decay
        return Schedule(epochs, *steps, mixed_on_cpu=self.mixed_on_cpu, precision=own.precision, patience=own.patience)

    def examples(self, items: Sequence[MuseItem]) -> list[Example]:
        pictures = [item.image for item in items if item.image]
        if any(item.caption is None for item in items) or (self._reads and not pictures):
            needed = ", ".join(["caption", *self._reads])
            raise InputError(f"{self.settings.model} reads {needed}. Add them to `uses` in its system.toml.")
        grids: Sequence[Tensor | None] = [None] * len(items)
        if self.grid_channels:
            grids = self._encoder.features(pictures, self.device).unbind()
        texts = ocr.read_texts(pictures) if "ocr" in self._reads else [""] * len(items)
        return [Example(item.caption or "", grid, text) for item, grid, text in zip(items, grids, texts, strict=True)]

    def load(self, items: Sequence[MuseItem]) -> None:
        self.model = self.restore(*checkpoints.load(self.weights_path)).to(self.device).eval()
        self._examples = dict(zip((item.id for item in items), self.examples(items), strict=True))

    def restore(self, weights: Mapping[str, Tensor], record: Mapping[str, Any]) -> ExplanationModel:
        """The trained model, from what `learn` gave."""
        model = self.build(record)
        checkpoints.set_weights(model, weights)
        return model

    @torch.inference_mode()
    @full_precision()
    def predict(self, items: Sequence[MuseItem]) -> list[str]:
        settings = self.settings
        order = sorted((item.id for item in items), key=lambda post: self.model.length(self._examples[post]))
        texts: dict[str, str] = {}
        for start in range(0, len(order), settings.posts_at_once):
            posts = order[start : start + settings.posts_at_once]
            batch = [self._examples[post] for post in posts]
            texts.update(zip(posts, self.model.explain(batch, settings.beams, settings.max_tokens), strict=True))
        return [texts[item.id] for item in items]

    def configuration(self) -> dict[str, Any]:
        return super().configuration() | {name: getattr(self.settings, name) for name in _DECODING}

    def _with_explanations(self, split: MuseSplit) -> list[Example]:
        examples = self.examples(split.items(["caption", *self._reads]))
        return [
            replace(example, explanation=reference)
            for example, post in zip(examples, split.posts.values(), strict=True)
            for reference in post.references()
        ]


def fit_explainer(
    model: ExplanationModel,
    groups: Sequence[Mapping[str, Any]],
    learning_rate: float,
    train: Sequence[Example],
    val: Sequence[Example],
    schedule: Schedule,
    folder: Path,
    seed: int,
) -> Progress:
    """Train the parameter `groups`, and keep the epoch with the lowest loss on val."""

    def validate() -> float:
        losses = [model.loss(batch) for batch in bucketed(val, model.length, 16, "val")]
        return sum(float(loss) * tokens for loss, tokens in losses) / sum(tokens for _, tokens in losses)

    optimizer = torch.optim.AdamW(list(map(dict, groups)), learning_rate, fused=model.device.type != "mps")
    objective = Objective(train, model.length, lambda batch: model.loss(batch)[0], validate)
    return fit(model, optimizer, objective, schedule, folder, seed)
