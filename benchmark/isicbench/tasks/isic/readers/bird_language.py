"""Reading and writing captions about CUB's birds."""

import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from isicbench.support import files
from isicbench.tasks.isic.language import Claims, join_words
from isicbench.tasks.isic.readers.attribution import target
from isicbench.tasks.isic.readers.bird_clauses import statements
from isicbench.tasks.isic.readers.bird_lexicon import Lexicon
from isicbench.tasks.isic.readers.window import WindowClassifier, part_and_aspect

_CACHED_CAPTIONS = 1 << 16  # submissions repeat captions, and two metrics read each


class BirdLanguage:
    def __init__(self, values: Mapping[str, Sequence[str]]) -> None:
        words = tomllib.loads(Path(__file__).with_name("bird_words.toml").read_text(encoding="utf-8"))
        self.mentions_signature, self.claims_signature = (
            f"{name}-{words[name]['version']}-{files.digest(words[name])[:8]}" for name in ("window", "claims")
        )
        self.claims_signature += f"-target-{target.VERSION}"
        self._words = words["claims"]
        self._addressed = lru_cache(_CACHED_CAPTIONS)(WindowClassifier(words["window"], values).addressed)
        self._values, self._lexicon = values, Lexicon(self._words)
        nouns = (noun for own in self._words["parts"].values() for noun in own if not noun.endswith("ed"))
        reader = target.TargetReader(self._read, nouns, "the bird", kinds=set(self._words["roles"]["kind"]))
        self._claims = lru_cache(_CACHED_CAPTIONS)(reader.claims)

    def addressed(self, caption: str) -> frozenset[str]:
        return self._addressed(caption)

    def claims(self, caption: str) -> Claims:
        return self._claims(caption)

    def names_part(self, caption: str) -> bool:
        return bool(self._claims(caption)) or any(word.parts for word in self._lexicon.words(caption))

    def part(self, issue: str) -> str:
        return part_and_aspect(issue)[0].rpartition("_")[2]  # the tail is one part

    def describe(self, values: Mapping[str, Sequence[str]]) -> str:
        phrases = []
        for issue in sorted(issue for issue in values if values[issue]):
            part, aspect = part_and_aspect(issue)
            adjectives = join_words([self._words["values"][aspect][value][0] for value in values[issue]])
            phrases.append(f"{'an' if adjectives[0] in 'aeiou' else 'a'} {adjectives} {self._words['parts'][part][0]}")
        return f"this bird has {join_words(phrases)}" if phrases else "this is a bird"

    def _read(self, text: str) -> Claims:
        found = defaultdict(set)
        for part, aspect, value in statements(self._lexicon.words(text)):
            if value in self._values.get(issue := f"has_{part}_{aspect}", ()):
                found[issue].add(value)
        return {issue: frozenset(values) for issue, values in found.items()}
