"""The paper's five baselines as systems, trained from scratch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import torch
from pydantic import PositiveInt
from torch import Tensor

from isicbench import Context, InputError
from isicbench.tasks.base import TaskFacts
from isicbench.tasks.muse.split import MuseSplit
from isicbench_systems.muse.explainer import FEW_POSTS, Explainer, ExplainerSettings, RecipeVersion
from isicbench_systems.muse.mffg import MffgRnn, MffgTransformer
from isicbench_systems.muse.pointer_generator import PointerGenerator
from isicbench_systems.muse.transformer import MultimodalTransformer, Transformer
from isicbench_systems.muse.word_model import WordConfig, WordModel, tokenise
from isicbench_systems.training import checkpoints
from isicbench_systems.training.loop import Probability
from isicbench_systems.training.trained_system import facts_of
from isicbench_systems.vocabulary import Vocabulary

MODELS: Mapping[str, type[WordModel]] = {
    "pointer_generator": PointerGenerator,
    "transformer": Transformer,
    "m_transf": MultimodalTransformer,
    "mffg_rnn": MffgRnn,
    "mffg_transf": MffgTransformer,
}


@dataclass(frozen=True, kw_only=True)
class BaselineSettings(ExplainerSettings):
    model: Literal["pointer_generator", "transformer", "m_transf", "mffg_rnn", "mffg_transf"]
    width: PositiveInt
    layers: PositiveInt
    heads: PositiveInt
    dropout: Probability
    label_smoothing: Probability
    min_word_count: PositiveInt
    recipe: RecipeVersion = 1


def default_settings(model: str | None, task: str | TaskFacts, profile: str) -> dict[str, Any]:
    recurrent = model in ("pointer_generator", "mffg_rnn")
    common = {"label_smoothing": 0.1, "recipe": 2 if model in ("m_transf", "mffg_transf") else 1}
    if profile == "paper":
        # The paper gives no settings for its baselines: these are ExMore's, with each model's usual size.
        size = {"width": 256 if recurrent else 512, "layers": 1 if recurrent else 6, "heads": 8, "dropout": 0.1}
        steps = {"epochs": 125, "batch_size": 16, "learning_rate": 3e-4, "warmup_steps": 1000, "decay": False}
        return {"encoder": "vgg19", "min_word_count": 2, **common, **size, **steps}
    size = {"width": 128, "layers": 1 if recurrent else 2, "heads": 4, "dropout": 0.2}
    steps = {"epochs": 12, "batch_size": 32, "learning_rate": 3e-3, "warmup_steps": 90, "decay": True}
    if facts_of(task).train_size < FEW_POSTS:
        steps |= {"epochs": 30, "batch_size": 8, "warmup_steps": 10}
    return {"encoder": "dinov2", "min_word_count": 4, **common, **size, **steps}


class Baseline(Explainer[BaselineSettings]):
    inputs = MappingProxyType(
        {"pointer_generator": (), "transformer": ()}
        | dict.fromkeys(("m_transf", "mffg_rnn", "mffg_transf"), ("image",))
    )

    def __init__(self, context: Context) -> None:
        defaults = default_settings(context.settings.get("model"), context.facts, context.profile)
        super().__init__(context, context.parse_settings(BaselineSettings, defaults), {})
        if self.settings.width % 2 or self.settings.width % self.settings.heads:
            raise InputError("The setting width must be even, and a multiple of heads.")

    def build(self, record: Mapping[str, Any]) -> WordModel:
        settings = self.settings
        config = WordConfig(
            settings.width,
            settings.layers,
            settings.heads,
            settings.dropout,
            settings.label_smoothing,
            self.grid_channels,
            settings.recipe,
        )
        return MODELS[settings.model](config, Vocabulary(record["vocabulary"]))

    def learn(self, train: MuseSplit, val: MuseSplit, folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        texts = (tokenise(text) for post in train.posts.values() for text in (post.caption, *post.references()))
        record = {"vocabulary": Vocabulary.build(texts, self.settings.min_word_count).words}
        torch.manual_seed(self.context.seed)
        model = self.build(record).to(self.device)
        progress = self.fit_model(model, [{"params": list(model.parameters())}], train, val, folder)
        return checkpoints.weights_of(model), {**record, "training": progress.summary()}
