"""The Transformer S0: its training, and the RSA decoders over it."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from isicbench.data.pictures import Picture
from isicbench.selftest.case import Case, Outcome, Setup, Timed, Timing
from isicbench.selftest.random_models import known_words, noise, posts
from isicbench_systems.isic.captioned import Captioned
from isicbench_systems.isic.transformer import RegionTransformer
from isicbench_systems.isic.transformer_speakers import CPU, PAPER, config_of
from isicbench_systems.isic.transformer_training import Trainer, TransformerRecipe
from isicbench_systems.selftest.speakers import decode_each_way
from isicbench_systems.selftest.steps import TIMED_STEPS, Train, one_step, randomised, time_steps
from isicbench_systems.training.loop import default_precision
from isicbench_systems.vocabulary import Vocabulary

_REGIONS, _FEATURES = 17, 384
_PAPER_WORDS, _SMALL_WORDS = 9_500, 200  # about COCO's vocabulary


def _recipe(setup: Setup) -> TransformerRecipe:
    precision: Any = setup.precision
    sized = PAPER if setup.paper else replace(CPU, width=32, batch_size=16)
    return replace(sized, epochs=1, warmup_steps=0, feature_dropout=0.0, precision=precision)


def _model(setup: Setup) -> tuple[RegionTransformer, Vocabulary]:
    vocabulary = Vocabulary.build([known_words(_PAPER_WORDS if setup.paper else _SMALL_WORDS)], 1)
    model = RegionTransformer(config_of(_recipe(setup), len(vocabulary), _REGIONS, _FEATURES))
    return randomised(model, but=("feature_",)).to(setup.device), vocabulary


def _training(model: RegionTransformer, vocabulary: Vocabulary, setup: Setup, batches: int) -> Train:
    recipe, texts = _recipe(setup), [post.explanation.split() for post in posts()]
    batch = [Captioned(Picture(Path()), [texts[row % len(texts)]]) for row in range(recipe.batch_size)]
    regions = noise("regions", len(batch), _REGIONS, _FEATURES).half().repeat(batches + 1, 1, 1)
    return partial(Trainer(model, vocabulary, recipe, regions, batch * batches, batch).fit_captions, seed=0)


def _step(setup: Setup) -> Outcome:
    model, vocabulary = _model(setup)
    return one_step(model, _training(model, vocabulary, setup, 1))


@torch.no_grad()
def _decoding(setup: Setup) -> Outcome:
    model = _model(setup)[0].eval()
    model.decoder.norm.weight.mul_(10)  # as sure of its words as a trained model, or every step would be a close call
    return decode_each_way(model, model.encode(noise("regions", 15, _REGIONS, _FEATURES).to(setup.device)))


def _time_step(setup: Setup) -> Timed:
    return time_steps(_training(*_model(setup), setup, TIMED_STEPS), setup.device, f"{PAPER.batch_size} captions")


CASES = [
    Case("s0_transformer: training step", _step, partial(default_precision, mixed_on_cpu=False)),
    Case("RSA decoders over s0_transformer", _decoding),
]
TIMINGS = [Timing("s0_transformer: training step", _time_step)]
