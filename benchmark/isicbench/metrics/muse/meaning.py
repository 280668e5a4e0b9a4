"""`meaning`, which ranks MuSE: does a text say what its reference says, in whatever words?"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from isicbench.cache import Array, ArrayCache
from isicbench.data.hub import HubModel
from isicbench.metrics.base import Floats
from isicbench.metrics.muse.assertions import own_words, readings, repeats
from isicbench.metrics.muse.base import MeanMetric
from isicbench.metrics.muse.nli import NliModel, Verdict
from isicbench.metrics.muse.overlap import fuzzy_overlap, overlap

_Question = tuple[str, str]  # a premise and a hypothesis
_UNPADDED_CHARACTERS = 250


class Meaning(MeanMetric):
    """A text's agreement with its reference, less its agreement with another post's."""

    family = "meaning"
    version = 1
    names = ("meaning",)
    lexical = False
    transformer = NliModel(
        HubModel(
            "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
            "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
            ("tokenizer.json",),
        )
    )
    _cut = 0

    def depends_on(self) -> Sequence[str]:
        return [self.transformer.weights.signature]

    def fetch(self, origin: Path | None) -> None:
        self.transformer.fetch(self.device)

    def rows(self, units: Sequence[str], texts: Mapping[str, str]) -> Floats:
        posts = [self.split.posts[unit] for unit in units]
        said = {post.id: own_words(texts[post.id], post.caption) for post in posts}
        # The caption itself explains nothing, whatever the model makes of its sarcasm.
        copies = {p.id for p in posts if repeats(texts[p.id], p.caption) and not repeats(p.explanation, p.caption)}
        judged = [
            (said[post.id], reference)
            for post in posts
            if said[post.id] and post.id not in copies
            for reference in self._references[post.id]
        ]
        verdicts = self._verdicts([question for pair in judged for question in _questions(*pair)])
        self._cut = len({text for text, reference in judged if verdicts[text, reference].cut})

        def judge(post: str, reference: str) -> tuple[Verdict, Verdict]:
            if post in copies:
                return _OPPOSITE, _OPPOSITE
            there, back, *of_readings = (verdicts[question] for question in _questions(said[post], reference))
            return there, back._replace(contradiction=max(one.contradiction for one in (back, *of_readings)))

        def score(post: str) -> float:
            text, references = self.split.posts[post].caption if post in copies else said[post], self._references[post]
            return _score(text, {reference: judge(post, reference) for reference in references}) if text else 0

        return np.array([(score(post), 1) for post in units])

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        found = []
        if self._cut:
            found.append(f"{self._cut:,} texts were cut at {self.transformer.max_tokens} tokens for meaning.")
        if any(len(references) == 1 for references in self._references.values()):
            found.append("With only one reference, meaning has no chance term, so a vague text can score well.")
        return found

    @cached_property
    def _references(self) -> dict[str, list[str]]:
        """By post: its reference, and the one for its chance term.

        That is the next in a shuffled cycle, so every reference serves once, and texts in random order score 0.
        """
        own = {post.id: own_words(post.explanation, "") or post.explanation for post in self.split.posts.values()}
        cycle = sorted(set(own.values()), key=lambda text: hashlib.sha256(text.encode()).digest())
        following = dict(zip(cycle, [*cycle[1:], *cycle[:1]], strict=True))
        return {post: list(dict.fromkeys([text, following[text]])) for post, text in own.items()}

    def _verdicts(self, questions: Sequence[_Question]) -> dict[_Question, Verdict]:
        def compute(keys: list[str]) -> Iterator[dict[str, Array]]:
            model = self.transformer.load(self.device)
            for batch in self.transformer.verdicts(model, [tuple(json.loads(key)) for key in keys], self.family):
                yield {keys[position]: np.array(verdict) for position, verdict in batch.items()}

        cache = ArrayCache("scores", f"verdicts,{self.transformer.weights.signature}")
        rows = cache.get_or_compute([json.dumps(question) for question in questions], compute)
        return {question: Verdict(*row) for question, row in zip(questions, rows, strict=True)}


_OPPOSITE = Verdict(entailment=0, contradiction=1, cut=0)


def _questions(text: str, reference: str) -> list[_Question]:
    return [(text, reference), *((reference, part) for part in (text, *readings(text)))]


def _score(text: str, verdicts: Mapping[str, tuple[Verdict, Verdict]]) -> float:
    """The verdicts are by reference, the text's own first: with the text as the premise, and then the reference."""
    # Any reference entails a vague or garbled text. So that direction counts only for a text on the topic, and then
    # equally in the chance term.
    specific = min(1, max(0, (max(overlap(text, reference) for reference in verdicts) - 0.15) / 0.35))
    credits, penalties = [], []
    for reference, (there, back) in verdicts.items():
        credits.append((1 - back.contradiction) * (2 * there.entailment + specific * back.entailment) / 3)
        # The model also calls unrelated texts contradictory, which would turn the chance term into a bonus.
        related = min(1, 2 * fuzzy_overlap(text, reference))
        penalties.append(related * (there.contradiction + back.contradiction) / 4)
    # Padding shares words with any reference, and would win that bonus back.
    brevity = min(1, _UNPADDED_CHARACTERS / len(text)) ** 2
    return credits[0] - penalties[0] - (sum(credits[1:]) - brevity * sum(penalties[1:]))
