"""Faults of generation that no other metric shows, for any task: texts that loop, and one text for many items."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from isicbench.metrics.base import Floats, MeanMetric
from isicbench.metrics.columns import Score, Section
from isicbench.tasks.corpus import Corpus

_SECTION = Section("Diversity")
_WORD = re.compile(r"\w+(?:['’-]\w+)*")
_PHRASE = 4  # words
_NEAR = 12  # words; a long answer may well come back to a phrase later


class Diversity(MeanMetric[Corpus]):
    """A text that n items share counts 1/n for each, so the rows of all items add up to the number of texts."""

    family = "diversity"
    of_several_texts = ("distinct",)
    columns = (
        Score("repetition", meaning="The share of texts that loop.", lower_is_better=True, section=_SECTION),
        Score("distinct", meaning="The number of different texts for every 100 items.", section=_SECTION),
    )

    def item_rows(self, texts: Mapping[str, str]) -> Floats:
        plain = {text: " ".join(_WORD.findall(text.casefold())) for text in set(texts.values())}
        counts = Counter(plain[text] for text in texts.values())
        loops = {text: _loops(text.split()) for text in counts}
        own = (plain[text] for text in texts.values())
        return np.array([(loops[text], 1 / counts[text] if text else 0, 1) for text in own], dtype=float)


def _loops(words: Sequence[str]) -> bool:
    last_seen: dict[tuple[str, ...], int] = {}
    for position in range(len(words) - _PHRASE + 1):
        phrase = tuple(words[position : position + _PHRASE])
        if phrase in last_seen and position - last_seen[phrase] <= _NEAR:
            return True
        last_seen[phrase] = position
    return False
