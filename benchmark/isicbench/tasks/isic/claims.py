"""The claim reader: which of CUB's values does a caption assert, and of which part?"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from isicbench.tasks.isic.attribution.target import TargetReader
from isicbench.tasks.isic.clauses import statements
from isicbench.tasks.isic.language import Claims
from isicbench.tasks.isic.lexicon import Lexicon


class ClaimReader:
    def __init__(self, words: Mapping[str, Any], values: Mapping[str, Sequence[str]]) -> None:
        self._values = values
        self._lexicon = Lexicon(words)
        nouns = (noun for own in words["parts"].values() for noun in own if not noun.endswith("ed"))
        self._of_target = TargetReader(self._read, nouns, "the bird", kinds=set(words["roles"]["kind"]))

    def claims(self, caption: str) -> Claims:
        return self._of_target.claims(caption)

    def _read(self, text: str) -> Claims:
        found = defaultdict(set)
        for part, aspect, value in statements(self._lexicon.words(text)):
            if value in self._values.get(issue := f"has_{part}_{aspect}", ()):
                found[issue].add(value)
        return {issue: frozenset(values) for issue, values in found.items()}

    def names_part(self, caption: str) -> bool:
        return any(word.parts for word in self._lexicon.words(caption))
