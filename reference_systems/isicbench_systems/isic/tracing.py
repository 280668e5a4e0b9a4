"""The candidates at one step of an RSA speaker, whatever its S0."""

from collections.abc import Callable

from torch import Tensor

from isicbench.running.tracing import Candidate
from isicbench_systems.isic.rsa import speaker_scores, utilities

_BY_SCORE, _BY_S0 = 5, 2


def candidates(
    log_p: Tensor, cell_size: int, alpha: float, beta: float, chosen: int, spell: Callable[[int], str]
) -> list[Candidate]:
    """From log-probabilities (images, V), the target's first. A word that may not be said has -inf there."""
    cell, distractors = log_p[:cell_size], log_p[cell_size:]
    scores = speaker_scores(cell, distractors, alpha, beta)
    terms = (log_p[0], *utilities(cell, distractors), scores)
    words = {chosen, *scores.topk(_BY_SCORE).indices.tolist(), *log_p[0].topk(_BY_S0).indices.tolist()}
    found = []
    for word in sorted((word for word in words if scores[word].isfinite()), key=lambda word: -float(scores[word])):
        literal, informativeness, entropy, score = (float(term[word]) for term in terms)
        found.append(Candidate(spell(word), literal, informativeness, entropy, score, word == chosen))
    return found
