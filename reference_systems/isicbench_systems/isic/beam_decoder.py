"""RSA decoding with beams. Shapes: K beams, I images, V words."""

import torch
from torch import Tensor

from isicbench_systems.beam_search import State, beam_search
from isicbench_systems.isic.captioner import Captioner
from isicbench_systems.isic.decoding import Rationality, Scene
from isicbench_systems.isic.rsa import speaker_log_p
from isicbench_systems.vocabulary import PAD, START, UNKNOWN


@torch.inference_mode()
def decode_beams(model: Captioner, scene: Scene, speaker: Rationality) -> list[list[int]]:
    return [_caption(model, *scene.around(target), speaker) for target in scene.targets]


def _caption(model: Captioner, features: Tensor, cell_size: int, speaker: Rationality) -> list[int]:
    images, config = len(features), model.config

    def step(words: Tensor, state: State) -> Tensor:
        a, b, c, d = (tensor.flatten(0, 1)[None] for tensor in state.values())
        logits, states = model(features.repeat(len(words), 1), words.repeat_interleave(images, 0), ((a, b), (c, d)))
        for name, tensor in zip(state, (*states[0], *states[1]), strict=True):
            state[name] = tensor[0].unflatten(0, (-1, images))
        log_p = logits[:, 0].log_softmax(-1).unflatten(0, (-1, images))  # (K, I, V)
        log_p[:, 0, [PAD, START, UNKNOWN]] = -torch.inf  # or a beam would lose the share that goes to these
        return speaker_log_p(log_p, cell_size, speaker.alpha, speaker.beta)[:, None]

    widths = {"word_hidden": config.word_width, "word_memory": config.word_width}
    widths |= {"hidden": config.width, "memory": config.width}
    start = {name: features.new_zeros(1, images, width) for name, width in widths.items()}
    return beam_search(step, start, speaker.beams, speaker.max_words, repeats=True)[0]
