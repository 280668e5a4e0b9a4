"""Greedy RSA decoding as the equations read: every image through the whole network, for each word."""

import torch

from isicbench_systems.isic.decoding import Captioner, Rationality, Scene, best_words


@torch.inference_mode()
def decode_plain(model: Captioner, scene: Scene, speaker: Rationality) -> list[list[int]]:
    return [_caption(model, scene, target, speaker) for target in scene.targets]


def _caption(model: Captioner, scene: Scene, target: int, speaker: Rationality) -> list[int]:
    features, cell_size = scene.around(target)
    caption: list[int] = []
    word, state, so_far = model.special.start, model.start(features), torch.zeros(len(features), device=features.device)
    for step in range(speaker.max_words):
        log_p, state = model.step(torch.full((len(features),), word, device=features.device), state)  # (I, V)
        scores = speaker.scores(log_p, so_far, cell_size)
        speaker.restrict(scores[None], torch.tensor([caption], dtype=torch.long, device=features.device))
        word = int(best_words(scores, step, model.special))
        if word == model.special.end:
            break
        caption.append(word)
        so_far = so_far + log_p[:, word]
    return caption
