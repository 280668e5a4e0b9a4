"""Telling which files are runs of one system under different seeds, and naming the systems."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

from isicbench import console
from isicbench.errors import InputError
from isicbench.submissions.reading import name_of
from isicbench.submissions.records import shorten
from isicbench.submissions.submission import Submission

_SEED = re.compile(r"(?:^|(?<=[/._ -]))(?:seed|run)[._= -]?(\d+)(?![^\W_])", re.IGNORECASE)
_LONGEST_LABEL = 40  # characters of settings; beyond that, systems are named by their files
_VARY_BY_SEED = ("seed", "training", "weights_sha256", "features")


@dataclass(frozen=True)
class SystemRun:
    submission: Submission
    file: Path | None = None
    name: str | None = None  # one that the user gave; all runs of that name are one system's

    @property
    def seed(self) -> int | None:
        """From the header, or else the file's path."""
        declared, found = self.submission.header.seed, _SEED.findall(f"{self._place}/{self.submission.system}")
        return int(found[-1]) if found and declared is None else declared

    @property
    def settings(self) -> dict[str, Any]:
        run = self.submission.header.run or {}
        configuration = run.get("configuration")
        own = configuration if isinstance(configuration, Mapping) else {}
        every = {"profile": run.get("profile"), "uses": self.submission.header.uses, **own}
        return {name: value for name, value in every.items() if name not in _VARY_BY_SEED}

    @property
    def system(self) -> str:
        """The header's name, or the file's without the seed. In `mine/seed1.jsonl`, that is the folder's."""
        if self.submission.header.system or not self.file:
            return _without_seed(self.submission.system) or self.submission.system
        return self.place.rpartition("/")[2] or self.submission.system

    @property
    def place(self) -> str:
        return _without_seed(self._place)

    @property
    def _place(self) -> str:
        return self.file.with_name(name_of(self.file)).as_posix() if self.file else ""


def _without_seed(name: str) -> str:
    parts = (re.sub(r"([._ -])[._ -]+", r"\1", _SEED.sub("", part)).strip("._ -") for part in name.split("/"))
    return "/".join(filter(None, parts)) if _SEED.search(name) else name


def group_runs(runs: Sequence[SystemRun]) -> dict[str, list[SystemRun]]:
    """The systems by their names, in the order given."""
    by_name = defaultdict(list)
    for run in runs:
        by_name[run.name or run.system].append(run)
    systems: dict[str, list[SystemRun]] = {}
    for name, own in by_name.items():
        for label, members in ({name: own} if any(run.name for run in own) else _told_apart(name, own)).items():
            systems.setdefault(label, []).extend(members)
    for name, own in systems.items():
        _check_runs(name, own)
    return systems


def _told_apart(name: str, runs: Sequence[SystemRun]) -> dict[str, list[SystemRun]]:
    """Files of one name are several systems where their settings differ, or else where their seeds do not."""
    differing = _differing_settings(runs)
    by_settings = defaultdict(list)
    for run in runs:
        by_settings[json.dumps([run.settings.get(key) for key in differing], sort_keys=True)].append(run)
    groups = list(by_settings.values())
    shown = [", ".join(f"{key}={own[0].settings.get(key)}" for key in differing) for own in groups]
    places, systems = _distinct_parts([run.place for run in runs]), defaultdict(list)
    for own, settings in zip(groups, shown, strict=True):
        seeds = {run.seed for run in own}
        are_seeds = len(own) == 1 or (None not in seeds and len(seeds) == len(own))
        for run in own:
            if not are_seeds or max(map(len, shown)) > _LONGEST_LABEL:
                systems[places[(own[0] if are_seeds else run).place] or name].append(run)
            else:
                systems[f"{name} ({settings})" if settings else name].append(run)
    return systems


def _differing_settings(runs: Sequence[SystemRun]) -> list[str]:
    keys = dict.fromkeys(key for run in runs for key in run.settings)
    return [key for key in keys if any(run.settings.get(key) != runs[0].settings.get(key) for run in runs)]


def _distinct_parts(places: Sequence[str]) -> dict[str, str]:
    """Each path without the folders and the name that all share."""
    parts = [place.split("/") for place in places]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({own[end] for own in parts}) == 1:
            parts = [own[:-1] if end else own[1:] for own in parts]
    return {place: "/".join(own) for place, own in zip(places, parts, strict=True)}


def _check_runs(name: str, runs: Sequence[SystemRun]) -> None:
    files = [run.file.resolve() for run in runs if run.file]
    if len(set(files)) < len(files):
        raise InputError(f"{shorten(name)} has one file twice, which would count as two runs. Name it once.")
    tracks = {run.submission.split.task.track(run.submission.header.uses) for run in runs}
    if len(tracks) > 1:
        raise InputError(f"The runs of {shorten(name)} saw different inputs. Give them different names, as NAME=FILE.")
    if len(runs) == 1:
        return
    listed = ", ".join(str(run.file) for run in runs if run.file)
    if listed and not runs[0].name:
        console.note(f"Taken as {len(runs)} runs of {shorten(name)}: {shorten(listed, 300)}")
    if differing := _differing_settings(runs):
        console.warn(f"The runs of {shorten(name)} differ in more than their seeds: {shorten(', '.join(differing))}.")
    if any(one.submission.texts == other.submission.texts for one, other in combinations(runs, 2)):
        console.warn(f"Some runs of {shorten(name)} have the same texts, so their SD says little about seeds.")
