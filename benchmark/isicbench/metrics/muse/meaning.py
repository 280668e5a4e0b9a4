"""`meaning`, which ranks MuSE: does a text say what its reference says, in whatever words?"""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from isicbench.cache import Array, ArrayCache
from isicbench.console import counted
from isicbench.data.hub import HubModel
from isicbench.metrics.base import Floats
from isicbench.metrics.columns import Score
from isicbench.metrics.muse.assertions import own_words, readings, repeats
from isicbench.metrics.muse.base import ADDED, MeanMetric
from isicbench.metrics.muse.nli import NliModel, Verdict
from isicbench.metrics.muse.overlap import fuzzy_overlap, overlap
from isicbench.tasks import Task

_Question = tuple[str, str]  # a premise and a hypothesis
_References = tuple[str, ...]
_Judged = Mapping[str, tuple[Verdict, Verdict]]  # by reference: with the text as the premise, and then the reference
_UNPADDED_CHARACTERS = 250


class Meaning(MeanMetric):
    """A text's agreement with its reference, less its agreement with another post's."""

    family = "meaning"
    version = 1
    columns = (
        Score(
            "meaning",
            "meaning",
            "Whether the text says what the reference says, in any words: 0 is chance, and below 0 the opposite.",
            section=ADDED,
        ),
    )
    lexical = False
    transformer = NliModel(
        HubModel(
            "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
            "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
            {
                "config.json": "a6c616d6dabeacf90fd0e776c741d3f0f30a05533ccf0bd3b5b62e94cfaa8d57",
                "model.safetensors": "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
                "tokenizer.json": "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202",
            },
        )
    )
    _cut = 0

    @classmethod
    def validation(cls, task: Task[Any], name: str) -> Path:
        return Path(__file__).with_name("meaning.html")

    def depends_on(self) -> Sequence[str]:
        return [self.transformer.weights.signature]

    def fetch(self, origin: Path | None) -> None:
        self.transformer.fetch(self.device)

    def item_rows(self, texts: Mapping[str, str]) -> Floats:
        sources = {item: self.split.source(item) or "" for item in texts}
        # The caption itself explains nothing, whatever the model makes of its sarcasm.
        copies = {item for item, text in texts.items() if self._is_copy(item, text)}
        said = {item: sources[item] if item in copies else own_words(texts[item], sources[item]) for item in texts}
        judged = [
            (text, reference)
            for item, text in said.items()
            if text and item not in copies
            for reference in chain(*self._compared[item])
        ]
        verdicts = self._verdicts([question for pair in judged for question in _questions(*pair)])
        self._cut = len({text for text, reference in judged if verdicts[text, reference].cut})

        def judge(item: str, reference: str) -> tuple[Verdict, Verdict]:
            if item in copies:
                return _OPPOSITE, _OPPOSITE
            there, back, *of_readings = (verdicts[question] for question in _questions(said[item], reference))
            return there, back._replace(contradiction=max(one.contradiction for one in (back, *of_readings)))

        def score(item: str) -> float:
            own, other = ({reference: judge(item, reference) for reference in side} for side in self._compared[item])
            return _score(said[item], own, other)

        return np.array([(score(item) if text else 0, 1) for item, text in said.items()])

    def _is_copy(self, item: str, text: str) -> bool:
        source = self.split.source(item) or ""
        return repeats(text, source) and not any(
            repeats(reference, source) for reference in self.split.references(item)
        )

    def warnings(self, texts: Mapping[str, str]) -> list[str]:
        found = []
        if self._cut:
            found.append(f"Cut {counted(self._cut, 'text')} at {self.transformer.max_tokens} tokens for meaning.")
        if not all(other for _, other in self._compared.values()):
            found.append("With only one reference, meaning has no chance term, so a vague text can score well.")
        return found

    @cached_property
    def _compared(self) -> dict[str, tuple[_References, _References]]:
        """By item: its references, and those for its chance term.

        These are the next item's in a shuffled cycle, so each serves once, and texts in random order score 0.
        """
        split = self.split
        own = {item: tuple(own_words(text, "") or text for text in split.references(item)) for item in split.ids}
        cycle = sorted(set(own.values()), key=lambda texts: hashlib.sha256("\n".join(texts).encode()).digest())
        following = dict(zip(cycle, [*cycle[1:], *cycle[:1]], strict=True))
        return {item: (texts, following[texts] if len(cycle) > 1 else ()) for item, texts in own.items()}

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


def _score(text: str, own: _Judged, other: _Judged) -> float:
    """On each side, the reference that the text agrees with most counts."""
    # Any reference entails a vague or garbled text. So that direction counts only for a text on the topic, and then
    # equally in the chance term.
    specific = min(1, max(0, (max(overlap(text, reference) for reference in (*own, *other)) - 0.15) / 0.35))

    def agreements(judged: _Judged, penalty_weight: float) -> Iterator[float]:
        for reference, (there, back) in judged.items():
            credit = (1 - back.contradiction) * (2 * there.entailment + specific * back.entailment) / 3
            # The model also calls unrelated texts contradictory, which would turn the chance term into a bonus.
            related = min(1, 2 * fuzzy_overlap(text, reference))
            yield credit - penalty_weight * related * (there.contradiction + back.contradiction) / 4

    # Padding shares words with any reference, and would win that bonus back.
    brevity = min(1, _UNPADDED_CHARACTERS / len(text)) ** 2
    return max(agreements(own, 1)) - max(agreements(other, brevity), default=0)
