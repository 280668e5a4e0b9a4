"""The facts in `tasks.toml`, typed."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from isicbench.support import paths


@dataclass(frozen=True)
class Source:
    file: str
    url: str
    licence: str
    citation: str
    sha256: str | None = None
    other_names: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SplitPins:
    """What a split must look like. `listing` covers its images or posts; `digest`, all that is scored."""

    size: int = 0
    listing: str | None = None  # None where nothing is pinned
    items: int | None = None
    digest: str | None = None


@dataclass(frozen=True)
class CheckSpec:
    """What `isicbench check` does beyond the lexical metrics."""

    entry: str | None = None  # the one whose other metrics are recomputed too
    systems: list[str] = field(default_factory=list)  # run again, against their stored predictions
    items: int | None = None  # the size of their slice; otherwise the whole split
    settings: dict[str, Any] = field(default_factory=dict)  # for preparing an unpinned task from the mirror
    full_only: bool = False  # without --full, only its splits are verified


@dataclass(frozen=True)
class TaskSpec:
    name: str
    kind: str  # a system may name it in place of the task
    version: int
    title: str
    splits: Mapping[str, SplitPins]
    id_pattern: str = ""  # tells which task a file may be for, before any data is there
    metrics: list[str] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    ranking: dict[str, str] = field(default_factory=dict)  # track -> the score that ranks it; empty if never ranked
    sources: list[str] = field(default_factory=list)
    subsets: dict[str, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    per_item: list[str] = field(default_factory=list)  # the scores that the board keeps for every item
    check: CheckSpec = field(default_factory=CheckSpec)
    entry: str = ""  # its class, as module:Class
    folder: Path | None = None  # the one with its task.toml
    board_controls: bool = True  # whether a board scores and shows its controls
    summary: list[str] = field(default_factory=list)  # the default columns of a table; a sweep plots first by last
    featured: str = ""  # its short name, if the site's front page leads with it
    paper_scores: list[str] = field(default_factory=list)  # its paper's; the site plots the first against ours
    about_subsets: dict[str, str] = field(default_factory=dict)
    added_subsets: list[str] = field(default_factory=list)  # by our own labels, which no split's digest covers
    # A task.toml's own wording. No digest and no signature covers it.
    prompt: str = ""  # the default template of a prompted model
    questions: dict[str, str] = field(default_factory=dict)  # issue -> how it is asked
    instructions: str = ""  # for a study's raters

    @property
    def pinned(self) -> bool:
        return self.splits["test"].listing is not None


@cache
def _document() -> dict[str, Any]:
    return tomllib.loads(paths.shipped("tasks.toml").read_text(encoding="utf-8"))


def source(name: str) -> Source:
    return Source(**_document()["sources"][name])


def task_specs() -> dict[str, TaskSpec]:
    specs = {}
    for name, table in _document()["tasks"].items():
        splits = {split: SplitPins(**pins) for split, pins in table["splits"].items()}
        specs[name] = TaskSpec(name, **{**table, "splits": splits, "check": CheckSpec(**table.get("check", {}))})
    return specs
