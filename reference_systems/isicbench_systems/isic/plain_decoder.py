"""Greedy RSA decoding as the equations read: every image through the whole network, for each word."""

import torch

from isicbench_systems.isic.captioner import Captioner
from isicbench_systems.isic.decoding import Rationality, Scene, best_words
from isicbench_systems.isic.rsa import speaker_scores
from isicbench_systems.vocabulary import END, START


@torch.inference_mode()
def decode_plain(model: Captioner, scene: Scene, speaker: Rationality) -> list[list[int]]:
    return [_caption(model, scene, target, speaker) for target in scene.targets]


def _caption(model: Captioner, scene: Scene, target: int, speaker: Rationality) -> list[int]:
    features, cell_size = scene.around(target)
    caption: list[int] = []
    word, states = START, None
    for step in range(speaker.max_words):
        logits, states = model(features, torch.full((len(features), 1), word, device=features.device), states)
        log_p = logits[:, 0].log_softmax(-1)
        scores = speaker_scores(log_p[:cell_size], log_p[cell_size:], speaker.alpha, speaker.beta)
        word = int(best_words(scores, step))
        if word == END:
            break
        caption.append(word)
    return caption
