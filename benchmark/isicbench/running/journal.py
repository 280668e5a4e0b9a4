"""Finished predictions on disk, so that a run resumes after a kill, with any number of workers."""

import json
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from isicbench.running.sources import fingerprint

FORMAT = 3


@dataclass(frozen=True)
class Finished:
    text: str
    seconds: float  # its share of its batch's time
    edited: tuple[str, ...]  # the system's files that have changed since


class Journal:
    """A folder with a JSON Lines file for each process that has worked on the run.

    A line has some texts, and the fingerprints of the system's files that no earlier line has.
    """

    def __init__(self, folder: Path, sources: Mapping[str, str]) -> None:
        self.folder, self._sources = folder, sources
        self._own = folder / f"{uuid.uuid4().hex}.jsonl"
        self._imports: dict[str, str] = {}  # as this process imported them

    def add(self, texts: Mapping[str, str], seconds: float, imports: Mapping[str, str]) -> None:
        line = {
            "texts": dict(texts),
            "seconds": seconds / max(1, len(texts)),
            "sources": {} if self._own.exists() else dict(self._sources),
            "imports": {file: found for file, found in imports.items() if file not in self._imports},
        }
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._own.open("a", encoding="ascii") as file:
            file.write(json.dumps(line) + "\n")
        self._imports.update(imports)

    def read(self) -> list[tuple[str, Finished]]:
        finished = []
        for path in sorted(self.folder.glob("*.jsonl")):
            edited: tuple[str, ...] = ()
            with suppress(ValueError), path.open("rb") as lines:  # a kill truncated this line, so its items are redone
                for line in map(json.loads, lines):
                    edited += tuple(name for name, then in line["sources"].items() if then != self._sources.get(name))
                    edited += tuple(file for file, then in line["imports"].items() if then != self._current(file))
                    finished += [
                        (item, Finished(text, line["seconds"], edited)) for item, text in line["texts"].items()
                    ]
        return finished

    def _current(self, file: str) -> str:
        """Return an import's fingerprint. An edit during the run does not change the code that is running."""
        return self._imports.get(file) or fingerprint(Path(file))

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)  # workers on one machine all try
