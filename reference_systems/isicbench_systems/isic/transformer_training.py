"""Training the Transformer S0: by cross-entropy, and then self-critically on CIDEr (Rennie et al., 2017).

Shapes: B images, K samples of each, T words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from isicbench_systems.isic.captioned import Captioned
from isicbench_systems.isic.cider_reward import CiderReward
from isicbench_systems.isic.transformer import RegionTransformer
from isicbench_systems.training.loop import Objective, Precision, Probability, Progress, Schedule, bucketed, fit
from isicbench_systems.vocabulary import END, PAD, START, Vocabulary

_LONGEST_CAPTION, _LONGEST_SAMPLE = 30, 20
_SAMPLES = 5
_VAL_AT_ONCE = 128


@dataclass(frozen=True)
class TransformerRecipe:
    """All that the weights depend on, beside the data and the seed."""

    width: PositiveInt
    heads: PositiveInt
    encoder_layers: PositiveInt
    layers: PositiveInt
    dropout: Probability
    feature_dropout: Probability
    captions_per_image: PositiveInt
    min_word_count: PositiveInt
    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    warmup_steps: NonNegativeInt
    self_critical_epochs: NonNegativeInt
    self_critical_learning_rate: PositiveFloat
    cross_entropy_weight: NonNegativeFloat  # kept beside the self-critical loss, so that S0 forgets no words
    precision: Precision


class Trainer:
    """An image is known by its row of `regions`: those of `train`, and then those of `val`."""

    def __init__(
        self,
        model: RegionTransformer,
        vocabulary: Vocabulary,
        recipe: TransformerRecipe,
        regions: Tensor,
        train: Sequence[Captioned],
        val: Sequence[Captioned],
    ) -> None:
        self._model, self._vocabulary, self._recipe, self._regions = model, vocabulary, recipe, regions
        self._device = model.word_bias.device
        self._train, self._val = range(len(train)), range(len(train), len(regions))
        self._captions = [
            [torch.tensor([START, *vocabulary.encode(words[:_LONGEST_CAPTION]), END]) for words in image.captions]
            for image in (*train, *val)
        ]
        self._reward, self._val_cider = (CiderReward([image.references for image in part]) for part in (train, val))

    def run(self, folder: Path, seed: int) -> dict[str, Any]:
        """Both stages. Gives their record."""
        record = self.fit_captions(folder, seed).summary() | {"val_cider": round(self.val_cider(), 4)}
        if self._recipe.self_critical_epochs:
            second = self.fit_cider(folder / "self-critical", seed).summary()
            record["self_critical"] = second | {"val_cider": round(self.val_cider(), 4)}
        return record

    def fit_captions(self, folder: Path, seed: int) -> Progress:
        """Keeps the epoch with the lowest loss on val."""
        train, val = ([(row, own) for row in part for own in self._captions[row]] for part in (self._train, self._val))

        def predicted_words(example: tuple[int, Tensor]) -> int:
            return len(example[1]) - 1

        def loss(batch: Sequence[tuple[int, Tensor]]) -> Tensor:
            rows, captions = zip(*batch, strict=True)
            return self._word_losses(self._encode(rows), captions)[0].mean()

        def validate() -> float:
            batches = bucketed(val, predicted_words, _VAL_AT_ONCE, "val")
            total = sum(float(loss(batch)) * sum(map(predicted_words, batch)) for batch in batches)
            return total / sum(map(predicted_words, val))

        recipe = self._recipe
        schedule = Schedule(recipe.epochs, recipe.batch_size, recipe.warmup_steps, True, precision=recipe.precision)
        objective = Objective(train, predicted_words, loss, validate)
        return fit(self._model, self._optimizer(recipe.learning_rate), objective, schedule, folder, seed)

    def fit_cider(self, folder: Path, seed: int) -> Progress:
        """Keeps the epoch with the highest CIDEr on val."""
        recipe = self._recipe
        images = max(1, recipe.batch_size // _SAMPLES)
        schedule = Schedule(recipe.self_critical_epochs, images, decay=True, precision=recipe.precision)
        objective = Objective(self._train, lambda row: 0, self._self_critical_loss, lambda: -self.val_cider())
        return fit(self._model, self._optimizer(recipe.self_critical_learning_rate), objective, schedule, folder, seed)

    @torch.no_grad()
    def val_cider(self) -> float:
        """Of the greedy captions."""
        parts = (self._val[start : start + _VAL_AT_ONCE] for start in range(0, len(self._val), _VAL_AT_ONCE))
        captions = [caption for rows in parts for caption in self._speak(self._encode(rows), sample=False)]
        return sum(self._val_cider(image, self._text(words)) for image, words in enumerate(captions)) / len(captions)

    def _self_critical_loss(self, rows: Sequence[int]) -> Tensor:
        """Each sample is reinforced by how far its CIDEr is above the mean of its image's samples (Luo, 2020).

        Against the greedy caption, nearly every sample of a small model is worse, and the training diverges.
        """
        repeated = self._encode(rows).repeat(_SAMPLES, 1, 1)
        said = self._speak(repeated, sample=True)
        rewards = [self._reward(row, self._text(words)) for row, words in zip([*rows] * _SAMPLES, said, strict=True)]
        by_sample = torch.tensor(rewards, device=self._device).view(_SAMPLES, -1)  # (K, B)
        losses, sample_of = self._word_losses(repeated, said)
        loss = (losses * (by_sample - by_sample.mean(0)).flatten()[sample_of]).mean()
        if weight := self._recipe.cross_entropy_weight:
            human = [own[int(torch.randint(len(own), ()))] for own in [self._captions[row] for row in rows] * _SAMPLES]
            loss = loss + weight * self._word_losses(repeated, human)[0].mean()
        return loss

    def _word_losses(self, features: Tensor, captions: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The negative log-probability of each word after START, and the number of its caption."""
        words = pad_sequence(list(captions), batch_first=True, padding_value=PAD).to(self._device)
        real = words[:, 1:] != PAD
        logits = self._model.logits(self._model(features, words[:, :-1])[real])
        return cross_entropy(logits.float(), words[:, 1:][real], reduction="none"), real.nonzero()[:, 0]

    @torch.no_grad()
    def _speak(self, features: Tensor, sample: bool) -> list[Tensor]:
        """A caption for each row, from START on."""
        model, was_training = self._model, self._model.training
        model.eval()
        state, words = model.start(features), torch.full((len(features), 1), START, device=self._device)
        for position in range(_LONGEST_SAMPLE):
            log_p, state = model.step(words[:, -1], state)
            log_p[:, model.special.banned_at(position)] = -torch.inf
            chosen = _drawn(log_p) if sample else log_p.argmax(-1)
            ended = (words == END).any(1)
            if ended.all():
                break
            words = torch.cat([words, chosen.masked_fill(ended, PAD)[:, None]], dim=1)
        model.train(was_training)
        return [row[row != PAD] for row in words.cpu()]

    def _encode(self, rows: Sequence[int]) -> Tensor:
        return self._model.encode(self._regions[list(rows)].to(self._device))

    def _text(self, caption: Tensor) -> str:
        return " ".join(self._vocabulary.decode(word for word in caption.tolist() if word not in (START, END)))

    def _optimizer(self, rate: float) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self._model.parameters(), rate, (0.9, 0.98), fused=self._device.type != "mps")


def _drawn(log_p: Tensor) -> Tensor:
    """A word for each row. On a CPU, this is several times as fast as torch.multinomial."""
    cumulative = log_p.float().softmax(-1).cumsum(-1)
    return torch.searchsorted(cumulative, (1 - torch.rand_like(cumulative[:, :1])) * cumulative[:, -1:])[:, 0]
