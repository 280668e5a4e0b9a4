"""Finished predictions on disk, so that a run resumes after a kill, with any number of workers."""

import json
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FORMAT = 2


@dataclass(frozen=True)
class Finished:
    text: str
    seconds: float  # its share of its batch's time
    edited: tuple[str, ...]  # the parts of the system that have changed since


class Journal:
    """A folder with a JSON Lines file for each process that has worked on the run.

    A file's first line has the fingerprints of the system's parts, as that process found them.
    """

    def __init__(self, folder: Path, fingerprints: Mapping[str, str]) -> None:
        self.folder, self._fingerprints = folder, fingerprints
        self._own = folder / f"{uuid.uuid4().hex}.jsonl"

    def add(self, texts: Mapping[str, str], seconds: float) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._own.open("a", encoding="ascii") as file:
            if not file.tell():
                file.write(json.dumps(dict(self._fingerprints)) + "\n")
            file.write(json.dumps({"texts": dict(texts), "seconds": seconds / max(1, len(texts))}) + "\n")

    def read(self) -> list[tuple[str, Finished]]:
        finished = []
        for path in sorted(self.folder.glob("*.jsonl")):
            with suppress(ValueError), path.open("rb") as lines:  # a kill truncated this line, so its items are redone
                then = json.loads(lines.readline())
                edited = tuple(part for part in then if then[part] != self._fingerprints.get(part))
                for record in map(json.loads, lines):
                    texts = record["texts"].items()
                    finished += [(item, Finished(text, record["seconds"], edited)) for item, text in texts]
        return finished

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)  # workers on one machine all try
