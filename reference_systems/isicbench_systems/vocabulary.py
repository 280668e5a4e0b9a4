"""A word-level vocabulary, for the models that are trained from scratch."""

import copy
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

PAD, START, END, UNKNOWN = range(4)
_SPECIAL = ("<pad>", "<start>", "<end>", "<unknown>")


@dataclass(frozen=True)
class SpecialTokens:
    start: int
    end: int
    banned: tuple[int, ...] = ()  # never said

    def banned_at(self, position: int) -> list[int]:
        """A text may not be empty."""
        return [*self.banned, *([self.end] if position == 0 else [])]


SPECIAL_TOKENS = SpecialTokens(START, END, (PAD, START, UNKNOWN))


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` starts with the four special tokens."""
        self.words = list(words)
        self._numbers = {word: number for number, word in enumerate(self.words) if number >= len(_SPECIAL)}

    @classmethod
    def build(cls, texts: Iterable[Sequence[str]], min_count: int) -> "Vocabulary":
        counts = Counter(word for text in texts for word in text)
        kept = sorted((word for word in counts if counts[word] >= min_count), key=lambda w: (-counts[w], w))
        return cls([*_SPECIAL, *kept])

    def extended(self, text: Iterable[str]) -> "Vocabulary":
        """A copy with the unknown words of `text` at its end."""
        new = [word for word in dict.fromkeys(text) if word not in self._numbers]
        longer = copy.copy(self)
        longer.words = self.words + new
        longer._numbers = self._numbers | {word: number for number, word in enumerate(new, len(self))}
        return longer

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, text: Iterable[str]) -> list[int]:
        return [self._numbers.get(word, UNKNOWN) for word in text]

    def decode(self, numbers: Iterable[int]) -> list[str]:
        return [self.words[number] for number in numbers]
