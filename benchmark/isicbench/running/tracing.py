"""How a pragmatic speaker chose its words, for `isicbench explain`."""

from collections.abc import Sequence
from dataclasses import dataclass

from isicbench.data.pictures import Picture


@dataclass(frozen=True)
class Candidate:
    word: str
    literal: float  # log p of S0 for the target
    informativeness: float  # U1
    entropy: float  # U2
    score: float
    chosen: bool


@dataclass(frozen=True)
class Trace:
    caption: str
    alpha: float
    beta: float
    cell: Sequence[Picture]  # those that the speaker used, the target first
    distractors: Sequence[Picture]
    steps: Sequence[Sequence[Candidate]]  # for each word, the best by score and by S0
    own_scores: bool = False  # whether the speaker scores words in its own way, and not by U1 and U2
