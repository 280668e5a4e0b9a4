"""A baseline that is told the issue: linear probes on S0's image features, and a template."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveFloat
from torch import Tensor

from isicbench import Context
from isicbench.data.pictures import Picture
from isicbench.support.devices import full_precision
from isicbench.tasks.isic.split import IsicItem, IsicSplit
from isicbench_systems.isic.frozen_features import OnFrozenFeatures
from isicbench_systems.nn.encoders import DINOV2_SUMMARY
from isicbench_systems.training import checkpoints


@dataclass(frozen=True)
class ProbeSettings:
    penalties: tuple[PositiveFloat, ...] = (1e1, 1e2, 3e2, 1e3, 3e3, 1e4)  # val chooses among them


class ProbeTemplate(OnFrozenFeatures):
    """Ridge regression from the features to each (issue, value). It states the issue's likeliest value."""

    def __init__(self, context: Context) -> None:
        self.settings = context.parse_settings(ProbeSettings)
        super().__init__(context, "probe", asdict(self.settings), DINOV2_SUMMARY)

    def learn(self, train: IsicSplit, val: IsicSplit, folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        answers = [(issue, value) for issue, values in train.task.values.items() for value in values]
        issues = [issue for issue, _ in answers]

        def labelled(split: IsicSplit) -> tuple[Tensor, Tensor]:
            truth = [[value in split.true_values(image, issue) for issue, value in answers] for image in split.labels]
            return self._features([split.task.picture(image) for image in split.labels]), torch.tensor(truth).double()

        (features, truth), (val_features, val_truth) = labelled(train), labelled(val)
        mean, scale = features.mean(0), features.std(0) + 1e-6
        standard = (features - mean) / scale

        def probes(penalty: float) -> dict[str, Tensor]:
            gram = standard.T @ standard + penalty * torch.eye(len(mean))
            weight = torch.linalg.solve(gram, standard.T @ (truth - truth.mean(0))) / scale[:, None]
            return {"weight": weight, "bias": truth.mean(0) - mean @ weight}

        def true_answers(weights: dict[str, Tensor]) -> float:
            scores = val_features @ weights["weight"] + weights["bias"]
            chosen = torch.stack([_likeliest(scores, issues, issue) for issue in train.task.values], dim=1)
            return float(val_truth.gather(1, chosen).mean())

        candidates = {penalty: probes(penalty) for penalty in self.settings.penalties}
        penalty = max(candidates, key=lambda penalty: true_answers(candidates[penalty]))
        sentences = [train.task.describe({issue: [value]}) for issue, value in answers]
        training = {"penalty": penalty, "labelled_images": len(features)}
        return candidates[penalty], {"issues": issues, "sentences": sentences, "training": training}

    @full_precision()
    def load(self, items: Sequence[IsicItem]) -> None:
        weights, record = checkpoints.load(self.weights_path)
        pictures = list(dict.fromkeys(item.image for item in items if item.image))
        scores = self._features(pictures) @ weights["weight"] + weights["bias"]
        self._sentences: dict[tuple[Picture | None, str | None], str] = {
            (picture, issue): record["sentences"][answer]
            for issue in set(record["issues"])
            for picture, answer in zip(pictures, _likeliest(scores, record["issues"], issue).tolist(), strict=True)
        }

    def predict(self, items: Sequence[IsicItem]) -> list[str]:
        return [self._sentences[item.image, item.issue] for item in items]

    def _features(self, pictures: Sequence[Picture]) -> Tensor:
        return self.features(pictures).double()


def _likeliest(scores: Tensor, issues: Sequence[str], issue: str) -> Tensor:
    """For each image, the best of the columns of `scores` that answer `issue`."""
    return scores.masked_fill(torch.tensor([other != issue for other in issues]), -torch.inf).argmax(-1)
