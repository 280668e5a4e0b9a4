"""Items with their references: all that a text metric reads. A task's split is a corpus, and so is any list."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar


class Corpus:
    references_in_digest: ClassVar[bool] = True  # where they are optional, metrics sign them instead

    def __init__(self, units: Mapping[str, Sequence[str]], name: str) -> None:
        self.units = units  # a post or an image -> the ids of its items
        self.ids = [item for items in units.values() for item in items]
        self.corpus_name = name  # for messages

    def listing(self) -> Sequence[str]:
        """Return all the images or posts, including any that have no item."""
        return list(self.units)

    def unit_of(self, item: str) -> str:
        return item

    def references(self, item: str) -> Sequence[str]:
        """Return the human texts that a prediction is compared with, for an item or its unit."""
        return ()

    def source(self, item: str) -> str | None:
        """Return the text that a prediction is about, such as a sarcastic caption."""
        return None

    def item_record(self, item: str, text: str) -> dict[str, Any]:
        """Return an item's inputs and gold beside a prediction, as JSON."""
        return {"references": list(self.references(item)), "prediction": text}


class TextCorpus(Corpus):
    """Texts that belong to no task. An item's id is its position."""

    def __init__(self, references: Sequence[Sequence[str]], sources: Sequence[str] | None = None) -> None:
        super().__init__({item: [item] for item in map(str, range(len(references)))}, "the list")
        self._references, self._sources = references, sources

    def references(self, item: str) -> Sequence[str]:
        return self._references[int(item)]

    def source(self, item: str) -> str | None:
        return self._sources[int(item)] if self._sources else None
