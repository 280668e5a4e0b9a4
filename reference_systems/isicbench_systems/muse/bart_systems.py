"""ExMore, its OCR variant and its text-only ablation as systems."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from isicbench import Context, InputError
from isicbench.data.hub import HubModel
from isicbench.tasks.muse.split import MuseItem, MuseSplit
from isicbench_systems.muse.exmore import BartText, ExMore, ExMoreOcr
from isicbench_systems.muse.explainer import FEW_POSTS, Explainer, ExplainerSettings, RecipeVersion
from isicbench_systems.muse.pretraining import pretrain, read_detection_data
from isicbench_systems.training import checkpoints
from isicbench_systems.training.trained_system import file_signature

BART = HubModel(
    "facebook/bart-base",
    "aadd2ab0ae0c8268c7c9693540e9904811f36177",
    {
        "config.json": "c4022c931216afcb778991477332e5312aca8be478027ee3a8bf34b7004c44e2",
        "model.safetensors": "1bd3ac8e5b3ac71c77cf18fbcd8b113e0bfceced94c5cfbbb9a2b4bb4781190b",
        "tokenizer.json": "847bbeab6174d66a88898f729d52fa8d355fafe1bea101cf960dd404581df70e",
    },
)
MODELS = {"bart_text": BartText, "exmore": ExMore, "exmore_ocr": ExMoreOcr}


@dataclass(frozen=True, kw_only=True)
class BartSettings(ExplainerSettings):
    model: Literal["exmore", "exmore_ocr", "bart_text"]
    # whole: every weight, as the paper's text says. released: what its code optimises, which is the
    # cross-modal layers and a newly initialised LM head.
    trained: Literal["whole", "released"]
    cross_modal_learning_rate: PositiveFloat
    head_learning_rate: PositiveFloat = 3e-4  # under `released`; otherwise the head is BART's embedding
    bart_folder: str = ""  # another BART, with model.safetensors and tokenizer.json
    pretraining_data: str = ""  # a JSON file in MMSD2.0's format
    pretraining_images: str = ""  # the folder with its <image_id>.jpg
    pretraining_epochs: PositiveInt = 1
    recipe: RecipeVersion = 2  # it only chooses the defaults of the other settings


def bart_folder(setting: str) -> Path:
    return Path(setting).expanduser() if setting else BART.verified_folder()


def bart_sources(setting: str) -> dict[str, str | None]:
    """What names the BART that weights start from."""
    return {"bart_folder": file_signature(setting, "model.safetensors"), "bart": None if setting else BART.signature}


def _defaults(context: Context) -> dict[str, Any]:
    if context.profile == "paper":
        steps = {"epochs": 125, "batch_size": 16, "warmup_steps": 0, "decay": False}
        return {
            "encoder": "vgg19",
            "trained": "whole",
            "learning_rate": 1e-5,
            "cross_modal_learning_rate": 1e-5,
            **steps,
        }
    rate, steps = 5e-5, {"epochs": 5, "patience": 1, "batch_size": 16, "warmup_steps": 40, "decay": True}
    if context.facts.train_size < FEW_POSTS:
        rate, steps = 1e-4, {"epochs": 8, "batch_size": 8, "warmup_steps": 2, "decay": True}
    elif str(context.settings.get("recipe")) == "1":
        rate, steps = 1e-4, {"epochs": 1, "batch_size": 16, "warmup_steps": 15, "decay": True}
    return {"encoder": "dinov2", "trained": "whole", "learning_rate": rate, "cross_modal_learning_rate": rate, **steps}


class BartExplainer(Explainer[BartSettings]):
    inputs = MappingProxyType({"bart_text": (), "exmore": ("image",), "exmore_ocr": ("image", "ocr")})
    mixed_on_cpu = True

    def __init__(self, context: Context) -> None:
        settings = context.parse_settings(BartSettings, _defaults(context))
        if bool(settings.pretraining_data) != bool(settings.pretraining_images):
            raise InputError("Pre-training needs both settings: pretraining_data and pretraining_images.")
        pretraining = {"pretraining_data": file_signature(settings.pretraining_data), "pretraining_images": None}
        sources = bart_sources(settings.bart_folder) | pretraining
        super().__init__(context, replace(settings, recipe=1), sources)

    def build(self, record: Mapping[str, Any]) -> BartText:
        folder = bart_folder(self.settings.bart_folder)
        return MODELS[self.settings.model](folder, self.grid_channels, new_head=self.settings.trained == "released")

    def learn(self, train: MuseSplit, val: MuseSplit, folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        torch.manual_seed(self.context.seed)
        model = self.build({}).to(self.device)
        training = {"pretraining": self._pretrain(model, val, folder)} if self.settings.pretraining_data else {}
        training |= self.fit_model(model, self._parameter_groups(model), train, val, folder).summary()
        return checkpoints.weights_of(model), {"training": training}

    def _parameter_groups(self, model: BartText) -> list[dict[str, Any]]:
        settings = self.settings
        pretrained: nn.Module = model.bart
        added = [parameter for name, parameter in model.named_parameters() if not name.startswith("bart.")]
        groups = [{"params": added, "lr": settings.cross_modal_learning_rate}] if added else []
        if settings.trained == "whole":
            return [*groups, {"params": list(pretrained.parameters())}]
        model.bart.model.requires_grad_(False)
        return [*groups, {"params": list(model.bart.lm_head.parameters()), "lr": settings.head_learning_rate}]

    def _pretrain(self, model: BartText, val: MuseSplit, folder: Path) -> dict[str, Any]:
        settings = self.settings
        # Most of MORE's test posts are in the usual detection set.
        excluded = {*val.ids, *val.task.units("test")}
        paths = Path(settings.pretraining_data).expanduser(), Path(settings.pretraining_images).expanduser()
        posts = read_detection_data(*paths, excluded)
        examples = self.examples([MuseItem("", post.image, post.caption) for post in posts])
        labelled = [(example, post.sarcastic) for example, post in zip(examples, posts, strict=True)]
        schedule = self.schedule(settings.pretraining_epochs)
        progress = pretrain(
            model, labelled, schedule, settings.learning_rate, folder / "pretraining", self.context.seed
        )
        return {"posts": len(posts), **progress.summary()}
