"""A listener that is a model of its own, as in Ou, Krojer and Fried (2023), and its inference over issues.

An answer is an issue with one of its values. A hypothesis h says what the partition is about: under `value` an answer,
and under `mention` an issue. A probe gives q_h(i), the probability that image i belongs in h's cell, and r_h is that
rate on train. By Bayes' rule,

    P(h | partition) ∝ P(h) · Π_cell q_h(i) / r_h · Π_distractors (1 − q_h(i)) / (1 − r_h)

The speaker states the answer a with the highest P(a's issue is asked, and a is true) − P(a's issue is asked) · r_a:
the one that is likeliest to be relevant, true and news. Shapes: I images, H hypotheses, A answers, Q issues.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from isicbench_systems.isic.logistic import Probes


class Posteriors(NamedTuple):
    prior: Tensor  # (H,)
    posterior: Tensor  # (H,)
    in_cell: Tensor  # (I, H) q_h(i)
    relevant: Tensor  # (A,) that the answer's issue is asked
    true: Tensor  # (A,) that the answer is true, given that its issue is asked
    utility: Tensor  # (A,)
    of_target: Tensor  # (A,) that the answer is true, by the target's picture alone


@dataclass(frozen=True)
class Listener:
    answers: Probes  # whether each answer is true of an image
    mentions: Probes  # whether an image's captions mention each issue
    issue_of: Tensor  # (A,)
    asked: Tensor  # (A,) each answer's share of the train items

    def tensors(self) -> dict[str, Tensor]:
        both = {"answers": self.answers, "mentions": self.mentions}
        parts = {f"{name}.{part}": one for name, probes in both.items() for part, one in probes._asdict().items()}
        return parts | {"issue_of": self.issue_of, "asked": self.asked}

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> "Listener":
        answers, mentions = (
            Probes(*(tensors[f"{name}.{part}"] for part in Probes._fields)) for name in ("answers", "mentions")
        )
        return cls(answers, mentions, tensors["issue_of"], tensors["asked"])

    def infer(self, features: Tensor, cell_size: int, by_value: bool) -> Posteriors:
        """`features` (I, F) are the target's, the rest of its cell's, and the distractors'."""
        probes, prior = (self.answers, self.asked) if by_value else (self.mentions, self._by_issue(self.asked))
        logits = probes.logits(features)
        for_cell = logsigmoid(logits[:cell_size]) - probes.rates.log()
        for_distractors = logsigmoid(-logits[cell_size:]) - (1 - probes.rates).log()
        posterior = (prior.log() + for_cell.sum(0) + for_distractors.sum(0)).softmax(0)

        relevant = (self._by_issue(posterior) if by_value else posterior)[self.issue_of]
        # The answer that a value partition is about is true of its whole cell.
        certain = posterior / relevant.clamp(min=torch.finfo().tiny) if by_value else torch.zeros_like(relevant)
        of_target = self.answers.logits(features[0]).sigmoid()
        true = certain + (1 - certain) * of_target
        utility = relevant * (true - self.answers.rates)
        return Posteriors(prior, posterior, logits.sigmoid(), relevant, true, utility, of_target)

    def _by_issue(self, of_answers: Tensor) -> Tensor:
        return torch.zeros_like(self.mentions.bias).index_add(0, self.issue_of, of_answers)
