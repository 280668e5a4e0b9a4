"""A stored result: a result's JSON, with its source, its items' scores, and a checksum that shows edits."""

import base64
import json
import os
import re
import zlib
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from isicbench.errors import InputError
from isicbench.scoring.results import Result
from isicbench.support import files
from isicbench.support.formats import from_fields, read_text

FOLDER = "leaderboard/results"
_OPTIONAL = ("further_seed", "predicted_on", "texts_digest")


def locked_results(root: Path) -> AbstractContextManager[None]:
    """Keep other builds away from a root's results. Those of a read-only root cannot change."""
    return files.locked(root / FOLDER) if root.is_dir() and os.access(root, os.W_OK) else nullcontext()


class DamagedResult(InputError):
    pass


@dataclass(frozen=True)
class ItemScores:
    """What ranks and the example browser need. Every list is in the order of the sorted ids."""

    values: dict[str, list[float]] = field(default_factory=dict)  # score -> the items' own
    weights: dict[str, list[float]] = field(default_factory=dict)  # a ranking score is the mean under these
    subsets: dict[str, list[bool]] = field(default_factory=dict)
    texts: dict[str, str] | None = None  # only where the file's ids need the task's data to be understood
    rows: dict[str, list[list[float]]] = field(default_factory=dict)  # of a baseline: family -> a row per sorted unit


@dataclass(frozen=True)
class StoredResult:
    result: Result
    file: str | None = None  # None for a control
    digest: str | None = None
    items: ItemScores = field(default_factory=ItemScores)
    further_seed: int | None = None  # where another run of the system has the plain slug
    # For a task from a folder: the start of the split's digest when these texts were made, and their own digest.
    predicted_on: str | None = None
    texts_digest: str | None = None

    @property
    def slug(self) -> str:
        """The system's name, safe for a file name and a URL."""
        name = self.result.system
        plain = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:60].strip("-")
        slug = name if plain and plain == name else f"{plain or 'entry'}-{files.digest(name.casefold())[:6]}"
        slug += "" if self.further_seed is None else f".seed{self.further_seed}"
        return slug if self.result.split == "test" else f"{slug}.{self.result.split}"

    def path(self, root: Path) -> Path:
        return root / FOLDER / self.result.task / ("entries" if self.file else "controls") / f"{self.slug}.json"

    def save(self, root: Path) -> None:
        content = self.result.to_json()
        if self.file:
            packed = base64.b64encode(zlib.compress(json.dumps(asdict(self.items)).encode(), 9)).decode()
            content |= {"file": self.file, "digest": self.digest, "per_item": packed}
        content |= {name: getattr(self, name) for name in _OPTIONAL if getattr(self, name) is not None}
        with_checksum = {**content, "seal": files.digest(content)}
        files.write_bytes(self.path(root), json.dumps(with_checksum, indent=1).encode() + b"\n")

    @classmethod
    def load(cls, path: Path) -> "StoredResult":
        try:
            content: dict[str, Any] = json.loads(read_text(path))
            result = Result.from_json(content, str(path))
            if content.pop("seal") != files.digest(content):
                raise ValueError("the checksum does not match")
            if "file" not in content:
                return cls(result)
            items = from_fields(ItemScores, json.loads(zlib.decompress(base64.b64decode(content["per_item"]))))
            optional = {key: content.get(key) for key in _OPTIONAL}
            return cls(result, content["file"], content["digest"], items, **optional)
        except (ValueError, KeyError, TypeError, AttributeError, zlib.error) as error:
            raise DamagedResult(f"{path} was edited by hand, or is damaged.") from error
