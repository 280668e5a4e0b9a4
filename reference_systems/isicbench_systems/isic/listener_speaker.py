"""The speaker over a listener of its own: it infers what the partition is about, and says that of the target."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import PositiveFloat
from torch import Tensor

from isicbench import Context
from isicbench.data.pictures import Picture
from isicbench.running.tracing import Hypothesis, Reasoning, Utterance
from isicbench.support import console
from isicbench.support.devices import full_precision
from isicbench.tasks.isic.split import IsicItem, IsicSplit
from isicbench_systems.isic.frozen_features import OnFrozenFeatures
from isicbench_systems.isic.listener import Listener, Posteriors
from isicbench_systems.isic.logistic import Labelled, fit_probes
from isicbench_systems.isic.scenes import Sides, pool_of, sides_of
from isicbench_systems.nn.encoders import DINOV2_REGIONS
from isicbench_systems.training import checkpoints

_SHOWN = 6  # hypotheses and sentences, in a trace


@dataclass(frozen=True)
class ListenerSettings:
    penalties: tuple[PositiveFloat, ...] = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)  # val chooses among them


class ListenerSpeaker(OnFrozenFeatures):
    def __init__(self, context: Context) -> None:
        self.settings = context.parse_settings(ListenerSettings)
        super().__init__(context, "listener", asdict(self.settings), DINOV2_REGIONS)

    def learn(self, train: IsicSplit, val: IsicSplit, folder: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
        task = train.task
        issues, answers = list(task.values), [(issue, value) for issue, own in task.values.items() for value in own]
        features = self.features([*train.pictures(), *val.pictures()])
        mean, spread = features[: len(train.images)].mean(0), features[: len(train.images)].std(0, correction=0)
        scale = (spread + 1e-6) * len(mean) ** 0.5
        of_train, of_val = ((features - mean) / scale).split([len(train.images), len(val.images)])
        of_answers, penalty = fit_probes(
            _answers(train, of_train, answers), _answers(val, of_val, answers), self.settings.penalties
        )
        of_mentions, mention_penalty = fit_probes(
            _mentions(train, of_train, issues), _mentions(val, of_val, issues), self.settings.penalties
        )

        items = Counter((issue, train.picked_value(image, issue)) for _, image, issue in train.pairs())
        asked = torch.tensor([items[answer] + 0.1 for answer in answers])
        issue_of = torch.tensor([issues.index(issue) for issue, _ in answers])
        listener = Listener(of_answers, of_mentions, issue_of, asked / asked.sum())
        record = {
            "issues": list(map(task.issue_title, issues)),
            "answers": [f"{task.issue_title(issue)}: {task.value_title(issue, value)}" for issue, value in answers],
            "sentences": [task.describe({issue: [value]}) for issue, value in answers],
            "training": {"penalty": penalty, "mention_penalty": mention_penalty, "labelled_images": len(train.labels)},
        }
        return listener.tensors() | {"mean": mean, "scale": scale}, record

    @full_precision()
    def load(self, items: Sequence[IsicItem]) -> None:
        tensors, self._record = checkpoints.load(self.weights_path)
        self._listener = Listener.from_tensors(tensors)
        pictures = list(dict.fromkeys(picture for item in items for picture in _sides(item).pictures))
        self._rows: dict[Picture, int] = {picture: row for row, picture in enumerate(pictures)}
        self._features = (self.features(pictures) - tensors["mean"]) / tensors["scale"]

    def predict(self, items: Sequence[IsicItem]) -> list[str]:
        return [self._record["sentences"][int(self._infer(item).utility.argmax())] for item in items]

    def trace(self, item: IsicItem) -> Reasoning:
        found, sides = self._infer(item), _sides(item)
        names, cell_size = self._record["issues" if item.mention else "answers"], len(sides.cell)
        by_side = found.in_cell[:cell_size].mean(0), found.in_cell[cell_size:].mean(0).nan_to_num()
        hypotheses = [
            Hypothesis(names[number], *(float(term[number]) for term in (found.prior, *by_side, found.posterior)))
            for number in _best(found.posterior)
        ]
        terms = found.relevant, found.true, self._listener.answers.rates, found.utility, found.of_target
        utterances = [
            Utterance(self._record["sentences"][number], *(float(term[number]) for term in terms))
            for number in _best(found.utility)
        ]
        return Reasoning(utterances[0].text, *sides, hypotheses, utterances)

    @full_precision()
    def _infer(self, item: IsicItem) -> Posteriors:
        sides = _sides(item)
        features = self._features[[self._rows[picture] for picture in sides.pictures]]
        found = self._listener.infer(features, len(sides.cell), by_value=not item.mention)
        if item.value and not item.value.key:  # a user's own pictures; a task's target always belongs in its cell
            _warn_of_misfit(found.in_cell[: len(sides.cell), found.utility.argmax()])
        return found


def _warn_of_misfit(true_in_cell: Tensor) -> None:
    """`true_in_cell` is the caption's probability for each image of the cell, the target first."""
    target, rest = true_in_cell[0], true_in_cell[1:]
    if len(rest) and target < rest.mean() / 2:
        console.warn(
            f"The caption seems truer of the pictures in --cell ({rest.mean():.0%}) than of the target ({target:.0%}). "
            "Check that the target belongs with them."
        )


def _sides(item: IsicItem) -> Sides:
    return sides_of(item, pool_of(item))


def _best(scores: Tensor) -> list[int]:
    return scores.argsort(descending=True, stable=True)[:_SHOWN].tolist()


def _answers(split: IsicSplit, features: Tensor, answers: Sequence[tuple[str, str]]) -> Labelled:
    truth = [[value in split.true_values(image, issue) for issue, value in answers] for image in split.images]
    known = [[bool(split.true_values(image, issue)) for issue, _ in answers] for image in split.images]
    return Labelled(features, torch.tensor(truth).float(), torch.tensor(known).float())


def _mentions(split: IsicSplit, features: Tensor, issues: Sequence[str]) -> Labelled:
    """An image has an item for each issue that its captions mention."""
    truth = torch.tensor([[issue in split.issues[image] for issue in issues] for image in split.images]).float()
    return Labelled(features, truth, torch.ones_like(truth))
