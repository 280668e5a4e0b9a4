"""How a pragmatic speaker chose its caption, for `isicbench explain`."""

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
    averaged: bool = False  # whether S0 saw the mean of the cell's features, in place of the target's


@dataclass(frozen=True)
class Hypothesis:
    """What the partition may be about. Each figure is a probability."""

    name: str
    prior: float
    in_cell: float  # that it holds of an image, on average over the cell
    in_distractors: float
    posterior: float


@dataclass(frozen=True)
class Utterance:
    text: str
    relevant: float  # the probability that it is on the issue
    true: float  # that it is true of the target, if so
    base_rate: float  # that it is true of any image
    utility: float
    of_target: float  # that it is true, by the target's picture alone


@dataclass(frozen=True)
class Reasoning:
    """Of a speaker that infers the issue, and then chooses among whole sentences. Both lists have the best first."""

    caption: str
    cell: Sequence[Picture]
    distractors: Sequence[Picture]
    hypotheses: Sequence[Hypothesis]
    utterances: Sequence[Utterance]
