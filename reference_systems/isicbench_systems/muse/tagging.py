"""What an image shows, in words: those that SigLIP finds closest to it, among the words of the train explanations.

Shapes: N images, W words, E the embeddings' width.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from isicbench.data.pictures import Picture
from isicbench_systems.nn.siglip import SIGLIP_SUMMARY, embed_texts

SIGNATURE = f"{SIGLIP_SUMMARY.signature},tags-1"
_PROMPT = "a photo of {}."
_FEWEST_POSTS, _MOST_CANDIDATES = 3, 2_000
_LEAST_EVIDENCE = 1.0  # in standard deviations: how much closer a word must be to the images of its own posts
_TAGS = 6


@dataclass(frozen=True)
class Tagger:
    words: Sequence[str]
    # Some words are close to every image, so each one's similarity is standardised over the train images.
    weight: Tensor  # (W, E)
    bias: Tensor  # (W,)

    @classmethod
    def learn(cls, explanations: Mapping[Picture, str], device: torch.device) -> "Tagger":
        """It keeps the words that can be seen: "snow" and "pizza", but not "author" or "really"."""
        said = [set(re.findall(r"[^\W\d_]{3,}", text.lower())) for text in explanations.values()]
        counts = Counter(word for words in said for word in sorted(words))
        words = [word for word, count in counts.most_common(_MOST_CANDIDATES) if count >= _FEWEST_POSTS] or [
            "something"
        ]
        texts = normalize(embed_texts([_PROMPT.format(word) for word in words], device).float())
        similarity = _embedded(list(explanations), device) @ texts.T  # (N, W)
        mean, spread = similarity.mean(0), similarity.std(0, correction=0) + 1e-4
        is_said = torch.tensor([[word in own for word in words] for own in said])
        evidence = ((similarity - mean) / spread * is_said).sum(0) / is_said.sum(0)
        kept = (evidence >= _LEAST_EVIDENCE).nonzero()[:, 0]
        weight, bias = texts / spread[:, None], -mean / spread
        return cls([words[number] for number in kept.tolist()], weight[kept].half(), bias[kept])

    def tags(self, pictures: Sequence[Picture], device: torch.device) -> list[str]:
        scores = _embedded(pictures, device) @ self.weight.float().T + self.bias
        best = scores.topk(min(_TAGS, len(self.words))).indices
        return [", ".join(self.words[number] for number in row) for row in best.tolist()]


def _embedded(pictures: Sequence[Picture], device: torch.device) -> Tensor:
    return normalize(SIGLIP_SUMMARY.features(pictures, device).float())
