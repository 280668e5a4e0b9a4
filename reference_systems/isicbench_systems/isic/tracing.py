"""How an RSA speaker chose each word, whatever its S0."""

from collections.abc import Callable, Iterable, Sequence

import torch
from torch import Tensor

from isicbench.running.tracing import Candidate, Trace
from isicbench_systems.isic.decoding import Rationality
from isicbench_systems.isic.rsa import speaker_scores, utilities
from isicbench_systems.isic.scenes import Sides

_BY_SCORE, _BY_S0 = 5, 2


def build_trace(
    caption: str,
    said: Sequence[int],
    log_ps: Iterable[Tensor],
    sides: Sides,
    cell_size: int,
    speaker: Rationality,
    spell: Callable[[int], str],
) -> Trace:
    """`log_ps` gives, for each word that was said, what `candidates` takes."""
    steps, so_far = [], None
    for position, (word, log_p) in enumerate(zip(said, log_ps, strict=True)):
        so_far = torch.zeros_like(log_p[:, 0]) if so_far is None else so_far
        scores = speaker.scores(log_p, so_far, cell_size).masked_fill(log_p[0].isinf(), -torch.inf)
        speaker.restrict(scores[None], torch.tensor([said[:position]], dtype=torch.long, device=scores.device))
        steps.append(candidates(log_p, cell_size, speaker.alpha, speaker.beta, word, spell, scores))
        so_far = so_far + log_p[:, word]
    return Trace(caption, speaker.alpha, speaker.beta, *sides, steps, own_scores=bool(speaker.word_scores))


def candidates(
    log_p: Tensor,
    cell_size: int,
    alpha: float,
    beta: float,
    chosen: int,
    spell: Callable[[int], str],
    scores: Tensor | None = None,
) -> list[Candidate]:
    """From log-probabilities (images, V), the target's first. A word that may not be said has -inf there."""
    cell, distractors = log_p[:cell_size], log_p[cell_size:]
    scores = speaker_scores(cell, distractors, alpha, beta) if scores is None else scores
    terms = (log_p[0], *utilities(cell, distractors), scores)
    words = {
        chosen,
        *scores.argsort(descending=True)[:_BY_SCORE].tolist(),
        *log_p[0].argsort(descending=True)[:_BY_S0].tolist(),
    }
    found = []
    for word in sorted((word for word in words if scores[word].isfinite()), key=lambda word: -float(scores[word])):
        literal, informativeness, entropy, score = (float(term[word]) for term in terms)
        found.append(Candidate(spell(word), literal, informativeness, entropy, score, word == chosen))
    return found
