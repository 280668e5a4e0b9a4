"""RSA decoding of many pools' targets at once, in batches that fit the device's memory, for any `Captioner`.

The captions are those of the plain and the beam decoder, up to rounding.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch

from isicbench.support import devices
from isicbench_systems.isic.decoding import Captioner, Rationality, Scene
from isicbench_systems.isic.fast.hypotheses import Hypotheses
from isicbench_systems.isic.fast.pools import Footprint, PoolCaptioner, with_pool_states
from isicbench_systems.isic.fast.search import search

_CPU_BYTES = 1 << 30  # for each thread's states
_CPU_BLOCK_ROWS = 3200  # chosen by timing
_GPU_SHARE_FOR_STATES, _GPU_SHARE_FOR_A_BLOCK = 0.6, 0.2


@dataclass(frozen=True)
class Room:
    """What a batch may take."""

    numbers: int  # in its states
    block_rows: int  # a row is one image after one prefix

    @classmethod
    def on(cls, device: torch.device, footprint: Footprint) -> "Room":
        if device.type == "cpu":
            return cls(_CPU_BYTES // torch.float32.itemsize, _CPU_BLOCK_ROWS)
        free = devices.free_memory(device) // torch.float32.itemsize
        return cls(int(free * _GPU_SHARE_FOR_STATES), int(free * _GPU_SHARE_FOR_A_BLOCK / footprint.working))


@torch.inference_mode()
def decode_fast(model: Captioner, scenes: Sequence[Scene], speaker: Rationality) -> list[list[int]]:
    """A caption for each target of each scene."""
    if not (speaker.alpha or speaker.word_scores):
        scenes = [replace(scene, cell=[], distractors=[]) for scene in scenes]
    by_shape: dict[tuple[int, int], list[int]] = defaultdict(list)
    for number, scene in enumerate(scenes):
        by_shape[len(scene.cell), len(scene.distractors)].append(number)
    captions: dict[tuple[int, int], list[int]] = {}
    for numbers in by_shape.values():
        distinct = [replace(scenes[number], targets=[*dict.fromkeys(scenes[number].targets)]) for number in numbers]
        keys = [(number, target) for number, scene in zip(numbers, distinct, strict=True) for target in scene.targets]
        captions.update(zip(keys, _decode_alike(with_pool_states(model), distinct, speaker), strict=True))
    return [captions[number, target] for number, scene in enumerate(scenes) for target in scene.targets]


def _decode_alike(model: PoolCaptioner, scenes: Sequence[Scene], speaker: Rationality) -> Iterator[list[int]]:
    """Decode scenes whose cells have one size, as have their distractors."""
    footprint = model.footprint(speaker.max_words)
    room, waiting = Room.on(scenes[0].features.device, footprint), list(scenes)
    while waiting:
        batch, later = _next_batch(waiting, footprint, speaker, room)
        targets = sum(len(scene.targets) for scene in batch)
        try:
            yield from search(Hypotheses(model, batch, speaker, room.block_rows), targets, speaker, model.special)
            waiting = later
        except torch.OutOfMemoryError:  # a footprint is an estimate, and another process may have taken memory
            if targets == 1:
                raise
            room = Room(room.numbers // 2, room.block_rows // 2)


def _next_batch(
    scenes: list[Scene], footprint: Footprint, speaker: Rationality, room: Room
) -> tuple[list[Scene], list[Scene]]:
    """The targets that fit, and the rest. Only a scene too large for any batch is split, since it then shares less."""
    images = len(scenes[0].pool)
    row = footprint.kept + (footprint.working if speaker.word_scores else 0)  # a variant's logits are kept for a step
    own = 2 * (footprint.image + footprint.kept) + 4 * footprint.working  # `select` copies the target's state
    per_pool, per_target = images * footprint.image, speaker.beams * (images * row + own)
    left = room.numbers
    for number, scene in enumerate(scenes):
        if (needed := per_pool + per_target * len(scene.targets)) <= left:
            left -= needed
            continue
        if needed <= room.numbers:  # it fits the next batch whole
            return scenes[:number], scenes[number:]
        fewest = 0 if number else 1  # so that no batch is empty
        count = max((left - per_pool) // per_target, fewest)
        parts = scene.targets[:count], scene.targets[count:]
        taken, rest = ([replace(scene, targets=part)] if part else [] for part in parts)
        return scenes[:number] + taken, rest + scenes[number + 1 :]
    return scenes, []
