"""S0's training, the three RSA decoders, and the shipped S0 on the shapes."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor

from isicbench.running.choosing import choose_items
from isicbench.running.launch import launch, preferred_tasks
from isicbench.running.system_folder import find_system
from isicbench.selftest.case import Case, Outcome, Setup, Timed, Timing, sketch
from isicbench.selftest.random_models import noise
from isicbench.tasks.isic.split import MENTION_POOLS_PER_ISSUE, POOL_SIZE
from isicbench.tasks.sampling import pick, shuffled
from isicbench_systems.isic.beam_decoder import decode_beams
from isicbench_systems.isic.decoding import Captioner, Rationality, Scene
from isicbench_systems.isic.fast.decoder import decode_fast
from isicbench_systems.isic.lrcn import Lrcn, LrcnConfig
from isicbench_systems.isic.plain_decoder import decode_plain
from isicbench_systems.isic.rsa_speaker import BATCHES_ON_A_GPU
from isicbench_systems.isic.s0 import CNN_FEATURES, PAPER, fit_s0, load_s0
from isicbench_systems.selftest.steps import TIMED_STEPS, Train, built_in_task, one_step, randomised, time_steps
from isicbench_systems.training.loop import default_precision
from isicbench_systems.vocabulary import END, START, UNKNOWN

SHAPES_ITEMS = 48
# Full CUB, and the paper's S0.
_ITEMS, _IMAGES, _POOLS = 38_555, 5_794, 17 * MENTION_POOLS_PER_ISSUE
_WIDTH, _WORDS, _FEATURES = 1_000, 3_012, 1_152
_LONGEST_TIMING = 60.0
_S1_C_H = Rationality(alpha=10, beta=0.4, max_words=20)


def _captioner(setup: Setup, from_pixels: bool = False) -> Lrcn:
    words, features, width = (_WORDS, _FEATURES, _WIDTH) if setup.paper else (50, 24, 32)
    config = LrcnConfig(words, CNN_FEATURES if from_pixels else features, width, width, 0.5, 0.0, from_pixels)
    return randomised(Lrcn(config)).to(setup.device)


def _training(model: Lrcn, setup: Setup, batches: int) -> Train:
    config, recipe = model.config, replace(PAPER, epochs=1)
    recipe = recipe if setup.paper else replace(recipe, batch_size=16)
    images = noise("images", recipe.batch_size, *((3, 32, 32) if config.from_pixels else (config.feature_size,)))

    def caption(row: int) -> Tensor:
        words = (pick(range(UNKNOWN, config.vocabulary_size), f"{row}/{place}") for place in range(10 + row % 11))
        return torch.tensor([START, *words, END])

    batch = [(row, caption(row)) for row in range(recipe.batch_size)]
    precision: Any = setup.precision
    return lambda folder: fit_s0(model, recipe, images.to(setup.device), batch * batches, batch, folder, 0, precision)


def _step(from_pixels: bool, setup: Setup) -> Outcome:
    model = _captioner(setup, from_pixels)
    return one_step(model, _training(model, setup, 1))


def _decoding(setup: Setup) -> Outcome:
    model, side = _captioner(setup).eval(), POOL_SIZE if setup.paper else 5
    with torch.no_grad():
        model.output.weight.mul_(20)  # as sure of its words as a trained model, or every step would be a close call
    features = noise("features", 3 * side, model.config.feature_size).to(setup.device)
    with torch.inference_mode():
        logits = model(features, torch.full((len(features), 3), START, device=setup.device))[0]
    return decode_each_way(model, features) | {"the logits": sketch([logits])}


def incremental_scores(log_p: Tensor, so_far: Tensor, cell_size: int) -> Tensor:
    posterior = (so_far[..., None] + log_p.clamp(min=-60)).log_softmax(-2)
    return log_p[..., 0, :] + _S1_C_H.alpha * posterior[..., :cell_size, :].logsumexp(-2)


def decode_each_way(model: Captioner, features: Tensor) -> Outcome:
    side = len(features) // 3
    targets = list(range(side - 3, side + 3))  # in the cell, and outside it
    scene = Scene(features, targets, list(range(side)), list(range(2 * side, 3 * side)))
    small = [Scene(features, [first, first + 1], [first + 1, first + 2], [first + 3]) for first in (0, 4, 8)]
    speaker = replace(_S1_C_H, max_words=8)
    captions = {
        "the fast decoder": decode_fast(model, [scene], speaker),
        "the plain decoder": decode_plain(model, scene, speaker),
        "the beam decoder": decode_beams(model, scene, replace(speaker, beams=3)),
        "the fast decoder with beams": decode_fast(model, [scene], replace(speaker, beams=3)),
        "several pools at once": decode_fast(model, small, replace(speaker, beams=2, repeats=False)),
        "a variant": decode_fast(model, small, replace(speaker, word_scores=incremental_scores)),
        "a variant with beams": decode_fast(model, small, replace(speaker, beams=2, word_scores=incremental_scores)),
    }
    return {name: [" ".join(map(str, words)) for words in said] for name, said in captions.items()}


def _shapes(setup: Setup) -> Outcome:
    """The board's own run, from drawing the images on."""
    launched = launch("s1_c_h", built_in_task("s1_c_h"), "cpu", setup.device_name, 1, {})
    items = choose_items(launched.task.split(), launched.uses, SHAPES_ITEMS)
    launched.system.load(items)
    return {"the board's captions": list(launched.system.predict(items))}


def _widened_s0(device: torch.device) -> Lrcn:
    """The shipped S0 for birds, padded with zeros to the paper's size.

    It costs what the paper's S0 does. Random weights would not do: their captions share no prefixes and never end.
    """
    speaker: Any = launch("s0", preferred_tasks(find_system("s0"))[0], "cpu", "cpu", 0, {}).system
    small = load_s0(speaker.weights_path, torch.device("cpu"))[0]
    wide = Lrcn(LrcnConfig(_WORDS, _FEATURES, _WIDTH, _WIDTH)).requires_grad_(False)
    for name, weight in wide.named_parameters():
        own = small.get_parameter(name)
        weight.fill_(-30 if name == "output.bias" else 0)  # the added words are never said
        if "lstm" in name:  # a block of rows for each gate, and for the second LSTM a block of columns for each input
            weight, own = weight.unflatten(0, (4, -1)), own.unflatten(0, (4, -1))
        if name == "fusion_lstm.weight_ih_l0":
            weight, own = weight.unflatten(-1, (2, -1)), own.unflatten(-1, (2, -1))
        weight[tuple(map(slice, own.shape))] = own
    return wide.to(device).eval()


def _time_full_cub(setup: Setup) -> Timed:
    # The time goes by the captions' distinct prefixes. At this spread, noise gives as many as real birds do.
    model, features = _widened_s0(setup.device), 2 * noise("birds", _IMAGES, _FEATURES).to(setup.device)
    decode_fast(model, [Scene(features, [0, 1], [2], [3])], _S1_C_H)  # loads the device's kernels

    def scene(pool: int) -> Scene:
        images = [int(image) for image in shuffled(map(str, range(_IMAGES)), f"pool/{pool}")]
        targets = images[POOL_SIZE:][: len(range(pool, _ITEMS, _POOLS))]
        return Scene(features, targets, targets[:POOL_SIZE], images[:POOL_SIZE])

    seconds, done, together = 0.0, 0, 1 if features.is_cpu else BATCHES_ON_A_GPU  # as a run does; a pool is a batch
    for first in range(0, _POOLS, together):
        scenes = list(map(scene, range(_POOLS)[first : first + together]))
        start = time.perf_counter()
        done += len(decode_fast(model, scenes, _S1_C_H))
        if (seconds := seconds + time.perf_counter() - start) > _LONGEST_TIMING:
            break
    sample = "" if done == _ITEMS else f", extrapolated from {done:,}"
    return Timed(seconds * _ITEMS / done, "float32", f"for {_ITEMS:,} items{sample}")


def _time_step(setup: Setup) -> Timed:
    batch = f"{PAPER.batch_size} captions"
    return time_steps(_training(_captioner(setup), setup, TIMED_STEPS), setup.device, batch)


_precision = partial(default_precision, mixed_on_cpu=False)
CASES = [
    Case("s0: training step", partial(_step, False), _precision),
    Case("s0 with its CNN: training step", partial(_step, True), _precision),
    Case("RSA decoders", _decoding),
    Case("s1_c_h on drawn shapes", _shapes),
]
TIMINGS = [Timing("s1_c_h at the size of full CUB", _time_full_cub), Timing("s0: training step", _time_step)]
