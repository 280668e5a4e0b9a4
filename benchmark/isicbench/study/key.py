"""A study's key: who rates which system's text, under which blind name."""

import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from isicbench.errors import InputError
from isicbench.support import files
from isicbench.support.formats import from_fields, read_text, version_fault
from isicbench.tasks import named_task

FORMAT = 1


@dataclass(frozen=True)
class Trial:
    id: str  # the rater, and its place in that rater's form
    rater: str
    item: str
    condition: str


@dataclass(frozen=True)
class Key:
    task: str
    split: str
    split_digest: str
    seed: int
    texts: dict[str, dict[str, str]]  # condition -> item -> text
    choices: dict[str, list[str]] | None  # each item's possible answers, where they differ by item
    trials: list[Trial]
    controls: list[str] = field(default_factory=list)  # the conditions that are controls
    kind: str = ""  # of the task

    @cached_property
    def study(self) -> str:
        return f"study-{files.digest(asdict(self))[:10]}"

    def save(self, path: Path) -> None:
        files.write_json(path, {"isicbench_key": FORMAT, "study": self.study, **asdict(self)})

    @classmethod
    def load(cls, path: Path) -> "Key":
        try:
            stored = json.loads(read_text(path))
            if fault := version_fault(stored["isicbench_key"], FORMAT):
                raise InputError(f"{path}: {fault}")
            stored["kind"] = stored.get("kind") or named_task(stored["task"]).kind  # an older key has none
            key = from_fields(cls, stored | {"trials": [from_fields(Trial, trial) for trial in stored["trials"]]})
            # The raters' answers carry the stored name. Today's fields may give another digest.
            vars(key)["study"] = stored.get("study") or key.study
            return key
        except (ValueError, KeyError, TypeError, IsADirectoryError) as error:
            raise InputError(f"{path} is not a key. Name the .key.json that `isicbench study design` wrote.") from error
