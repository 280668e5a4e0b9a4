"""Training S0 on a task's captions, and loading it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from isicbench.tasks.base import TaskFacts
from isicbench.tasks.isic.split import IsicSplit
from isicbench_systems.isic.lrcn import Lrcn, LrcnConfig
from isicbench_systems.nn.encoders import DINOV2_SUMMARY, PIXELS
from isicbench_systems.training import checkpoints
from isicbench_systems.training.loop import Objective, Precision, Probability, Progress, Schedule, bucketed, fit
from isicbench_systems.training.trained_system import facts_of
from isicbench_systems.vocabulary import END, PAD, START, Vocabulary

ENCODERS = {"dinov2": DINOV2_SUMMARY, "cnn": PIXELS}
CNN_FEATURES = 64
_LONGEST_CAPTION = 30

_Example = tuple[int, Tensor]  # an image's row, and a caption from START to END


@dataclass(frozen=True)
class LrcnRecipe:
    """All that S0's weights depend on, beside the task and the seed."""

    encoder: Literal["dinov2", "cnn"]
    word_width: PositiveInt
    width: PositiveInt
    dropout: Probability
    feature_dropout: Probability
    label_smoothing: Probability
    captions_per_image: PositiveInt
    min_word_count: PositiveInt
    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    decay: bool


PAPER = LrcnRecipe(
    encoder="dinov2",
    word_width=1000,
    width=1000,
    dropout=0.5,
    feature_dropout=0.0,
    label_smoothing=0.0,
    captions_per_image=5,
    min_word_count=5,
    epochs=50,
    batch_size=128,
    learning_rate=1e-3,
    decay=False,
)
_CPU = LrcnRecipe(
    encoder="dinov2",
    word_width=192,
    width=160,
    dropout=0.25,
    feature_dropout=0.5,
    label_smoothing=0.05,
    captions_per_image=5,  # the other five are mostly templates, and make the speakers less varied
    min_word_count=8,
    epochs=22,
    batch_size=64,
    learning_rate=3e-3,
    decay=True,
)
_CPU_DRAWINGS = replace(
    _CPU, word_width=64, width=64, dropout=0.0, feature_dropout=0.0, label_smoothing=0.0, epochs=8, learning_rate=8e-3
)
_CPU_FEW_IMAGES = replace(_CPU, feature_dropout=0.2, min_word_count=1, epochs=30, batch_size=16)
FEW_IMAGES = 300  # a smaller train split gets smaller batches, and keeps its rare words


def default_recipe(task: str | TaskFacts, profile: str) -> dict[str, Any]:
    facts = facts_of(task)
    if facts.image_side and facts.image_side <= PIXELS.side:  # too small for a pretrained encoder
        return asdict(replace(PAPER if profile == "paper" else _CPU_DRAWINGS, encoder="cnn"))
    return asdict(PAPER if profile == "paper" else _CPU_FEW_IMAGES if facts.train_size < FEW_IMAGES else _CPU)


def train_s0(
    recipe: LrcnRecipe,
    train: IsicSplit,
    val: IsicSplit,
    folder: Path,
    device: torch.device,
    seed: int,
    precision: Precision = "auto",
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The weights of the epoch with the lowest loss on val, and the record that `load_s0` needs."""
    captions = [
        [words[:_LONGEST_CAPTION] for words in split.task.training_captions(image, recipe.captions_per_image)]
        for split in (train, val)
        for image in split.images
    ]
    images = ENCODERS[recipe.encoder].features([*train.pictures(), *val.pictures()], device).float().to(device)
    first_val = len(train.images)
    vocabulary = Vocabulary.build((text for texts in captions[:first_val] for text in texts), recipe.min_word_count)
    examples = [
        (row, torch.tensor([START, *vocabulary.encode(text), END]))
        for row, texts in enumerate(captions)
        for text in texts
    ]

    torch.manual_seed(seed)
    from_pixels = recipe.encoder == "cnn"
    sizes = len(vocabulary), CNN_FEATURES if from_pixels else images.shape[1], recipe.word_width, recipe.width
    model = Lrcn(LrcnConfig(*sizes, recipe.dropout, recipe.feature_dropout, from_pixels)).to(device)
    if not from_pixels:
        model.standardise_on(images[:first_val])
    trained_on = [example for example in examples if example[0] < first_val]
    progress = fit_s0(model, recipe, images, trained_on, examples[len(trained_on) :], folder, seed, precision)
    record = {"config": asdict(model.config), "vocabulary": vocabulary.words, "training": progress.summary()}
    return checkpoints.weights_of(model), record


def fit_s0(
    model: Lrcn,
    recipe: LrcnRecipe,
    images: Tensor,
    train: Sequence[_Example],
    val: Sequence[_Example],
    folder: Path,
    seed: int,
    precision: Precision,
) -> Progress:
    device = images.device

    def loss(batch: Sequence[_Example], smoothing: float = recipe.label_smoothing) -> Tensor:
        words = pad_sequence([caption for _, caption in batch], batch_first=True, padding_value=PAD).to(device)
        logits, _ = model(model.encode(images[[row for row, _ in batch]]), words[:, :-1])
        return cross_entropy(logits.flatten(0, 1), words[:, 1:].flatten(), ignore_index=PAD, label_smoothing=smoothing)

    def predicted_words(example: _Example) -> int:
        return len(example[1]) - 1

    def validate() -> float:
        batches = bucketed(val, predicted_words, 128, "val")
        total = sum(float(loss(batch, 0.0)) * sum(map(predicted_words, batch)) for batch in batches)
        return total / sum(map(predicted_words, val))

    optimizer = torch.optim.Adam(model.parameters(), recipe.learning_rate, fused=device.type != "mps")
    schedule = Schedule(recipe.epochs, recipe.batch_size, 50 if recipe.decay else 0, recipe.decay, precision=precision)
    return fit(model, optimizer, Objective(train, predicted_words, loss, validate), schedule, folder, seed)


def load_s0(path: Path, device: torch.device) -> tuple[Lrcn, Vocabulary]:
    weights, record = checkpoints.load(path)
    model = Lrcn(LrcnConfig(**record["config"]))
    checkpoints.set_weights(model, weights)
    return model.to(device).eval().requires_grad_(False), Vocabulary(record["vocabulary"])
