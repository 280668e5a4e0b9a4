"""Arrays cached by content: image features, embeddings and per-item scores."""

import hashlib
import io
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from isicbench.errors import MissingResource
from isicbench.support import paths

FORMAT = 1

Array = NDArray[Any]


_scratch: ContextVar[Path | None] = ContextVar("scratch", default=None)


@contextmanager
def bypassed() -> Iterator[None]:
    """Use an empty cache, so that code which changed under an unchanged signature is really run."""
    with tempfile.TemporaryDirectory() as folder:
        token = _scratch.set(Path(folder))
        try:
            yield
        finally:
            _scratch.reset(token)


class ArrayCache:
    """Maps texts to arrays under one signature, which must name all else that the arrays depend on."""

    def __init__(self, name: str, signature: str, folder: Path | None = None) -> None:
        self.path = (folder or _scratch.get() or paths.home() / "cache") / f"{name}.v{FORMAT}.sqlite"
        self._signature = signature

    def get(self, keys: Iterable[str]) -> dict[str, Array]:
        """The arrays of those keys that are cached."""
        found = {}
        with self._database() as database:
            for key in keys:
                row = database.execute("SELECT value FROM arrays WHERE key = ?", [self._hash(key)]).fetchone()
                if row:
                    found[key] = np.asarray(np.load(io.BytesIO(row[0]), allow_pickle=False), order="C")
        return found

    def put(self, arrays: Iterable[tuple[str, Array]]) -> None:
        rows = [(self._hash(key), _serialise(array)) for key, array in arrays]
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO arrays VALUES (?, ?)", rows)

    def get_or_compute(
        self, keys: Sequence[str], compute: Callable[[list[str]], Iterable[dict[str, Array]]]
    ) -> list[Array]:
        """One array per key. `compute` yields the missing ones in batches, each stored as it comes."""
        found = self.get(dict.fromkeys(keys))
        if missing := [key for key in dict.fromkeys(keys) if key not in found]:
            for batch in compute(missing):
                # One memory layout, cached or new: strides choose torch's kernels, and so its rounding.
                arrays = {key: np.asarray(array, order="C") for key, array in batch.items()}
                self.put(arrays.items())
                found.update(arrays)
        return [found[key] for key in keys]

    def absorb(self, other: "ArrayCache") -> None:
        """Move in the arrays of another file, under every signature, and delete that file."""
        if other.path.exists():
            with other._database() as source, self._database() as database:
                database.executemany(
                    "INSERT OR IGNORE INTO arrays VALUES (?, ?)", source.execute("SELECT * FROM arrays")
                )
            other.path.unlink()

    def _hash(self, key: str) -> bytes:
        return hashlib.sha256(f"{self._signature}\0{key}".encode()).digest()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=120)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS arrays (key BLOB PRIMARY KEY, value BLOB)")
                yield database
        except sqlite3.DatabaseError as error:
            raise MissingResource(f"The cache {self.path} cannot be used: {error}. {_remedy(error)}") from error


def cached_text(name: str, signature: str, key: str, compute: Callable[[], str]) -> str:
    (text,) = ArrayCache(name, signature).get_or_compute([key], lambda _: [{key: np.array(compute().encode())}])
    return str(text.astype(str))


def _remedy(error: sqlite3.Error) -> str:
    match error.sqlite_errorcode & 0xFF:  # the primary result code
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return "It or its folder is read-only. Set ISICBENCH_HOME to a folder that you can write to."
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return "Free some disk space, or set ISICBENCH_HOME to a folder on another disk."
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return "Another isicbench process holds it. Try again when that has ended."
    return "It is damaged, so delete that file; it is rebuilt when needed."


def _serialise(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
