"""RSA decoding with beams. Shapes: K beams, I images, V words."""

import torch
from torch import Tensor

from isicbench_systems.isic.decoding import Captioner, Rationality, Scene
from isicbench_systems.nn.beam_search import State, beam_search


@torch.inference_mode()
def decode_beams(model: Captioner, scene: Scene, speaker: Rationality) -> list[list[int]]:
    return [_caption(model, *scene.around(target), speaker) for target in scene.targets]


def _caption(model: Captioner, features: Tensor, cell_size: int, speaker: Rationality) -> list[int]:
    images = torch.arange(len(features), device=features.device)
    state = model.start(features)
    log_p: Tensor | None = None

    def step(words: Tensor, beams: State) -> Tensor:
        nonlocal state, log_p
        parents = beams["parent"]  # (K,), since the search reorders its beams
        if log_p is not None:
            beams["so_far"] = beams["so_far"] + log_p[parents, :, words[:, 0]]
        state = model.select(state, (parents[:, None] * len(images) + images).flatten())
        flat, state = model.step(words[:, 0].repeat_interleave(len(images)), state)
        log_p = flat.unflatten(0, (-1, len(images))).clone()  # (K, I, V)
        log_p[:, 0, list(model.special.banned)] = -torch.inf  # or a beam would lose the share that goes to these
        beams["parent"] = torch.arange(len(parents), device=parents.device)
        return speaker.scores(log_p, beams["so_far"], cell_size).log_softmax(-1)[:, None]

    start = {"parent": images[:1], "so_far": torch.zeros(1, len(images), device=features.device)}
    limits = speaker.beams, speaker.max_words
    return beam_search(step, start, *limits, repeats=True, special=model.special, restrict=speaker.restrict)[0]
