"""A submission that is joined to its split, and the file format that we write."""

import gzip
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from isicbench.support import files
from isicbench.support.redaction import redacted, secrets_in_environment
from isicbench.tasks import Split

FORMAT = 1
DISPLAY_KEYS = ("title", "team", "date", "size")  # of a header. Only the site reads them, and no result depends on them


@dataclass(frozen=True)
class Header:
    """The optional first line. Nothing in it is verified."""

    task: str | None = None
    split: str | None = None
    system: str | None = None
    uses: list[str] | None = None
    description: str | None = None
    url: str | None = None
    run: dict[str, Any] | None = None  # what `isicbench run` records
    title: str | None = None
    team: str | None = None
    date: str | None = None
    size: str | None = None
    trained_against: list[str] | None = None  # the scores that were a reward in its training

    @property
    def seed(self) -> int | None:
        seed = (self.run or {}).get("seed")
        return seed if type(seed) is int else None

    @property
    def is_reference_point(self) -> bool:
        """Whether the texts only show what a strong model can reach. Nobody can run them again, so they get no rank."""
        return (self.run or {}).get("reference_point") is True

    @property
    def pool_limit(self) -> int | None:
        """The most images that the system took from either side of a pool, if its settings limit that."""
        settings = (self.run or {}).get("configuration")
        limits = map(settings.get, ("pool_images", "pool_size")) if isinstance(settings, dict) else ()
        return next((limit for limit in limits if type(limit) is int), None)

    def has_unanswered(self, ablation: str) -> bool:
        """Whether a request got no answer, in the run's own pass or in that of an ablation."""
        run = self.run or {}
        passes = run, ablations.get(ablation) if isinstance(ablations := run.get("ablations"), dict) else None
        usages = (one.get("usage") for one in passes if isinstance(one, dict))
        return any(usage.get("unanswered") for usage in usages if isinstance(usage, dict))

    @property
    def split_digest(self) -> str:
        return str((self.run or {}).get("split_digest") or "")


@dataclass(frozen=True, repr=False)
class Submission:
    split: Split
    system: str
    header: Header
    texts: Mapping[str, str]  # by id, in the split's order
    ablated: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # input -> the texts with that one swapped
    # For a stored baseline: metric's family and signature -> unit -> its row.
    stored_rows: Mapping[tuple[str, str], Mapping[str, Sequence[float]]] = field(default_factory=dict, compare=False)

    def __repr__(self) -> str:
        return f"<Submission {self.system!r} on {self.split.task.name} {self.split.name}: {len(self.texts):,} texts>"

    @property
    def partial(self) -> bool:
        return len(self.texts) < len(self.split.ids)

    @property
    def sealed(self) -> bool:
        """Whether the system had opaque ids and paths, going by the header or by the file's ids."""
        return (self.header.run or {}).get("sealed") is True

    def write(self, path: str | Path) -> None:
        files.write_bytes(Path(path), self.encoded(Path(path)))

    def encoded(self, path: Path) -> bytes:
        """Return the file's content. Its header holds no secret and no absolute path."""
        header = asdict(self.header) | {"task": self.split.task.name, "split": self.split.name}
        header = redacted(header | {"system": self.system}, secrets_in_environment())
        first = {"isicbench": FORMAT, **{key: value for key, value in header.items() if value is not None}}
        return json_lines(path, [first, *map(self._record, self.texts)])

    def _record(self, item: str) -> dict[str, Any]:
        ablated = {name: texts[item] for name, texts in self.ablated.items()}
        return {"id": item, "text": self.texts[item], **({"ablated": ablated} if ablated else {})}


def system_name(model: str) -> str:
    """Return the last part of a path, or of "maker/model", in signs that a file's name may have."""
    last_part = re.split(r"[/\\]", model.rstrip("/\\"))[-1]
    return re.sub(r"[^\w.+-]+", "-", last_part).strip("-.")[:80]


def json_lines(path: Path, records: Iterable[Mapping[str, Any]]) -> bytes:
    """Return JSON Lines, compressed if the file's name ends in `.gz`."""
    content = "".join(json.dumps(record) + "\n" for record in records).encode()
    return gzip.compress(content, mtime=0) if path.suffix == ".gz" else content
