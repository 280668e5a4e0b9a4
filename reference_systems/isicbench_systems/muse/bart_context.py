"""BART with a LoRA adapter (Hu et al., 2022). It reads the caption, the text in the image and what the image shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import torch
from pydantic import PositiveInt
from torch import Tensor

from isicbench import Context
from isicbench.tasks.muse.split import MuseItem, MuseSplit
from isicbench_systems.muse import ocr, tagging
from isicbench_systems.muse.bart_systems import bart_folder, bart_sources
from isicbench_systems.muse.exmore import BartText
from isicbench_systems.muse.explainer import FEW_POSTS, Explainer, TrainingSettings
from isicbench_systems.muse.model import Example
from isicbench_systems.muse.tagging import Tagger

_ADAPTED = ["q_proj", "k_proj", "v_proj", "out_proj", "fc1", "fc2"]
_OCR_CHARACTERS = 160


@dataclass(frozen=True, kw_only=True)
class ContextSettings(TrainingSettings):
    model: Literal["bart_context", "bart_context_no_image"]
    rank: PositiveInt = 16
    bart_folder: str = ""  # another BART, with model.safetensors and tokenizer.json


class AdaptedBart(BartText):
    def __init__(self, folder: Path, rank: int) -> None:
        from peft import LoraConfig, inject_adapter_in_model

        super().__init__(folder, 0, new_head=False)
        inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=_ADAPTED), self.bart)

    def source(self, example: Example) -> str:
        parts = {"The image shows": example.shown, "It reads": example.ocr[:_OCR_CHARACTERS]}
        return example.caption + "".join(f"</s> {label}: {text}" for label, text in parts.items() if text)

    def adapter(self) -> dict[str, Tensor]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}


class ContextExplainer(Explainer[ContextSettings]):
    inputs = MappingProxyType({"bart_context": ("image", "ocr"), "bart_context_no_image": ()})
    mixed_on_cpu = True

    def __init__(self, context: Context) -> None:
        steps = {"epochs": 5, "patience": 1, "batch_size": 16, "warmup_steps": 40}
        if context.facts.train_size < FEW_POSTS:
            steps = {"epochs": 8, "batch_size": 8, "warmup_steps": 2}
        settings = context.parse_settings(ContextSettings, {"learning_rate": 6e-4, "decay": True, **steps})
        # RapidOCR's version is no part of the weights' name, so that the shipped adapter serves with any.
        image = {"encoder": tagging.SIGNATURE if self.inputs[settings.model] else None, "ocr": None}
        super().__init__(context, settings, bart_sources(settings.bart_folder) | image)
        self._tagger: Tagger | None = None

    def build(self, record: Mapping[str, Any]) -> AdaptedBart:
        return AdaptedBart(bart_folder(self.settings.bart_folder), self.settings.rank)

    def learn(self, train: MuseSplit, val: MuseSplit, folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        if self._reads:
            explanations = {train.picture_of(post): " ".join(train.references(post)) for post in train.posts}
            self._tagger = Tagger.learn(explanations, self.device)
        torch.manual_seed(self.context.seed)
        model = self.build({}).to(self.device)
        progress = self.fit_model(model, [{"params": list(model.adapter().values())}], train, val, folder)
        weights = {name: parameter.half() for name, parameter in model.adapter().items()}
        record: dict[str, Any] = {"training": progress.summary()}
        if self._tagger:
            weights |= {"tagger.weight": self._tagger.weight, "tagger.bias": self._tagger.bias}
            record["tags"] = self._tagger.words
        return weights, record

    def restore(self, weights: Mapping[str, Tensor], record: Mapping[str, Any]) -> AdaptedBart:
        if self._reads:
            self._tagger = Tagger(record["tags"], weights["tagger.weight"], weights["tagger.bias"])
        model = self.build(record)
        with torch.no_grad():
            for name, parameter in model.adapter().items():
                parameter.copy_(weights[name])
        return model

    def examples(self, items: Sequence[MuseItem]) -> list[Example]:
        examples = super().examples(items)
        if not self._tagger:
            return examples
        tags = self._tagger.tags([item.image for item in items if item.image], self.device)
        return [replace(example, shown=shown) for example, shown in zip(examples, tags, strict=True)]

    def configuration(self) -> dict[str, Any]:
        return super().configuration() | {"ocr": ocr.ocr_signature() if self._reads else None}
