"""The paper's speakers over the Transformer S0."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from isicbench import Context, InputError
from isicbench.data.pictures import Picture
from isicbench.tasks import Task
from isicbench.tasks.isic.split import IsicItem, IsicSplit
from isicbench_systems.isic import captioned
from isicbench_systems.isic.captioned import Captioned
from isicbench_systems.isic.rsa_speaker import RsaSettings, RsaSpeaker
from isicbench_systems.isic.s0 import FEW_IMAGES
from isicbench_systems.isic.transformer import RegionTransformer, TransformerConfig
from isicbench_systems.isic.transformer_training import Trainer, TransformerRecipe
from isicbench_systems.nn.encoders import DINOV2_REGIONS
from isicbench_systems.training import checkpoints
from isicbench_systems.training.trained_system import TrainedSystem, file_signature
from isicbench_systems.vocabulary import Vocabulary

# The paper gives the sizes only. The schedule is the usual one for this model on COCO.
PAPER = TransformerRecipe(
    width=512,
    heads=8,
    encoder_layers=6,
    layers=6,
    dropout=0.1,
    feature_dropout=0.0,
    captions_per_image=5,
    min_word_count=5,
    epochs=15,
    batch_size=50,
    learning_rate=3e-4,
    warmup_steps=20_000,
    self_critical_epochs=10,
    self_critical_learning_rate=1e-5,
    cross_entropy_weight=0.0,
    precision="auto",
)
CPU = TransformerRecipe(
    width=128,
    heads=4,
    encoder_layers=1,
    layers=2,
    dropout=0.1,
    feature_dropout=0.5,
    captions_per_image=10,
    min_word_count=2,
    epochs=12,
    batch_size=64,
    learning_rate=2e-3,
    warmup_steps=100,
    self_critical_epochs=4,
    self_critical_learning_rate=4e-4,
    cross_entropy_weight=0.15,
    precision="auto",
)
_CPU_FEW_IMAGES = replace(CPU, feature_dropout=0.2, min_word_count=1, batch_size=16, warmup_steps=10)
_STANDARDISED_ON = 5_000  # images; all of COCO's would not fit in memory as float32


@dataclass(frozen=True)
class TransformerSettings(RsaSettings, TransformerRecipe):
    coco_captions: str = ""  # COCO's caption files, with commas between, to train on in place of the task's splits
    coco_images: str = ""  # a folder with their images, at any depth


class TransformerSpeaker(TrainedSystem[IsicItem], RsaSpeaker):
    settings_class = TransformerSettings
    thread_safe = True
    settings: TransformerSettings
    model: RegionTransformer

    def __init__(self, context: Context) -> None:
        self.context = context
        settings = self.parse_settings()
        if bool(settings.coco_captions) != bool(settings.coco_images):
            raise InputError("Training on COCO needs both settings: coco_captions and coco_images.")
        if settings.width % 2 or settings.width % settings.heads:
            raise InputError("The setting width must be even, and a multiple of heads.")
        recipe = {field.name: getattr(settings, field.name) for field in fields(TransformerRecipe)}
        self._coco_files = list(filter(None, settings.coco_captions.split(",")))
        sources = {"encoder": DINOV2_REGIONS.signature, "coco_captions": list(map(file_signature, self._coco_files))}
        super().__init__(context, "s0_transformer", recipe | sources)

    def parse_settings(self) -> TransformerSettings:
        is_small = 0 < self.context.facts.train_size < FEW_IMAGES
        defaults = PAPER if self.context.profile == "paper" else _CPU_FEW_IMAGES if is_small else CPU
        settings: TransformerSettings = self.context.parse_settings(self.settings_class, asdict(defaults))
        return settings

    def own_training_data(self, task: Task) -> tuple[list[Captioned], list[Captioned]] | None:
        if paths := [Path(name).expanduser() for name in self._coco_files]:
            tested = {picture.path.name for picture in task.split("test").pictures()}
            return captioned.of_coco(paths, Path(self.settings.coco_images).expanduser(), tested)
        if "train" not in task.spec.splits:
            raise InputError(f"{task.name} has no train split. To train on COCO, set coco_captions and coco_images.")
        return None

    def learn(
        self, train: IsicSplit | list[Captioned], val: IsicSplit | list[Captioned], folder: Path
    ) -> tuple[Mapping[str, Tensor], dict[str, Any]]:
        recipe = self.settings
        train, val = (
            captioned.of_split(part, recipe.captions_per_image) if isinstance(part, IsicSplit) else part
            for part in (train, val)
        )
        vocabulary = Vocabulary.build((words for image in train for words in image.captions), recipe.min_word_count)
        regions = DINOV2_REGIONS.features([image.picture for image in (*train, *val)], self.device)
        torch.manual_seed(self.context.seed)
        model = RegionTransformer(config_of(recipe, len(vocabulary), *regions.shape[1:]))
        model.standardise_on(regions[: min(len(train), _STANDARDISED_ON)].float())
        training = Trainer(model.to(self.device), vocabulary, recipe, regions, train, val).run(
            folder, self.context.seed
        )
        record = {"config": asdict(model.config), "vocabulary": vocabulary.words, "training": training}
        return checkpoints.weights_of(model), record

    def load_captioner(self) -> RegionTransformer:
        weights, record = checkpoints.load(self.weights_path)
        model, self.vocabulary = (
            RegionTransformer(TransformerConfig(**record["config"])),
            Vocabulary(record["vocabulary"]),
        )
        checkpoints.set_weights(model, weights)
        return model.to(self.device).eval().requires_grad_(False)

    def encode(self, pictures: Sequence[Picture]) -> Tensor:
        regions = DINOV2_REGIONS.features(pictures, self.device)
        return torch.cat([self.model.encode(part.to(self.device)) for part in regions.split(256)])

    def spell(self, words: Sequence[int]) -> str:
        return " ".join(self.vocabulary.decode(words))

    def configuration(self) -> dict[str, Any]:
        decoding = {field.name: getattr(self.settings, field.name) for field in fields(RsaSettings)}
        return decoding | super().configuration()


def config_of(recipe: TransformerRecipe, words: int, regions: int, feature_size: int) -> TransformerConfig:
    sizes = recipe.width, recipe.heads, recipe.encoder_layers, recipe.layers
    return TransformerConfig(words, regions, feature_size, *sizes, recipe.dropout, recipe.feature_dropout)
