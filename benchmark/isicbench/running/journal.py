"""Finished predictions on disk, so that a run resumes after a kill, with any number of workers."""

import json
import shutil
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

FORMAT = 1


class Journal:
    """A folder with a JSON Lines file for each process that has worked on the run."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._own = folder / f"{uuid.uuid4().hex}.jsonl"

    def add(self, texts: Mapping[str, str], seconds: float) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self._own.open("a", encoding="ascii") as file:
            file.write(json.dumps({"texts": dict(texts), "seconds": seconds / max(1, len(texts))}) + "\n")

    def read(self) -> dict[str, tuple[str, float]]:
        """By id, the text and its share of the time."""
        finished: dict[str, tuple[str, float]] = {}
        for path in sorted(self.folder.glob("*.jsonl")):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):  # a kill tore this line, so its items are predicted again
                    record = json.loads(line)
                    finished |= {item: (text, record["seconds"]) for item, text in record["texts"].items()}
        return finished

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)  # workers on one machine all try
