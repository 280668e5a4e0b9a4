"""Telling which files are runs of one system under different seeds, and naming the systems."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TypeVar

from isicbench.errors import InputError
from isicbench.submissions.identity import differences, settings_of, system_of
from isicbench.submissions.reading import name_of
from isicbench.submissions.submission import Header, Submission
from isicbench.support import console, files

RunT = TypeVar("RunT")
_LONGEST_LABEL = 40  # characters of settings; beyond that, systems are named by their files


@dataclass(frozen=True)
class SystemRun:
    submission: Submission
    file: Path | None = None
    name: str | None = None  # one that the user gave; all runs of that name are one system's

    @property
    def seed(self) -> int | None:
        return self.submission.header.seed


def group_runs(runs: Sequence[SystemRun]) -> dict[str, list[SystemRun]]:
    """Return the systems by their names, in the order given."""
    given = [run.file.resolve() for run in runs if run.file]
    if twice := [run for run in runs if run.file and given.count(run.file.resolve()) > 1]:
        raise InputError(f"The table has one file twice, {twice[0].file}, which would count as two runs. Name it once.")
    nameless = [run.file for run in runs if run.file and not (run.name or run.submission.header.system)]
    is_clashing = len(set(map(name_of, nameless))) < len(nameless)
    by_path = dict(zip(nameless, _names_by_path(nameless), strict=True)) if is_clashing else {}
    by_name = defaultdict(list)
    for run in runs:
        by_name[run.name or by_path.get(run.file or Path(), run.submission.system)].append(run)
    systems: dict[str, list[SystemRun]] = {}
    for name, own in by_name.items():
        named = [run for run in own if run.name]
        groups = _seeds_of_each_system([run for run in own if not run.name])
        labels = _labels(name, groups) if named or len(groups) > 1 else [name]
        for label, group in [*([(name, named)] if named else []), *zip(labels, groups, strict=False)]:
            if label in systems or (label != name and label in by_name):
                label = f"{label} ({group[0].file})"
            systems[label] = group
            _check_runs(label, group)
    return systems


def group_seeds(runs: Iterable[RunT], header_of: Callable[[RunT], Header]) -> list[list[RunT]]:
    """Group the runs of one name whose headers differ in the seed and in nothing else. Any other run stands alone."""
    by_system = defaultdict(list)
    for place, run in enumerate(runs):
        by_system[place if header_of(run).seed is None else files.digest(system_of(header_of(run)))].append(run)
    groups = []
    for own in by_system.values():
        groups += [own] if len({header_of(run).seed for run in own}) == len(own) else [[run] for run in own]
    return groups


def _seeds_of_each_system(runs: Sequence[SystemRun]) -> list[list[SystemRun]]:
    groups = group_seeds(runs, lambda run: run.submission.header if run.submission.header.system else Header())
    if len(groups) > 1 and len({run.seed for run in runs} - {None}) == len(runs):
        differing = " and ".join(_differences(groups[0][0], groups[1][0])) or "files"
        name = console.shorten(runs[0].submission.system)
        console.note(f"The runs of {name} differ in their {differing}, so they are not averaged. NAME=FILE joins runs.")
    return groups


def _labels(name: str, groups: Sequence[Sequence[SystemRun]]) -> list[str]:
    """Name systems of one name by the settings in which they differ, or else by their files."""
    runs = [group[0].submission.header.run or {} for group in groups]
    settings = [{"profile": run.get("profile"), **settings_of(run)} for run in runs]
    differing = dict.fromkeys(key for own in settings for key in differences(settings[0], own))
    shown = [", ".join(f"{key}={own.get(key)}" for key in differing) for own in settings]
    if len(set(shown)) == len(shown) and all(0 < len(one) <= _LONGEST_LABEL for one in shown):
        return [f"{name} ({one})" for one in shown]
    return _names_by_path([group[0].file or Path(name) for group in groups])


def _names_by_path(paths: Sequence[Path]) -> list[str]:
    """Return each path without the folders, the name and the suffix that are not needed to tell them apart."""
    stems = [path.with_name(name_of(path)) for path in paths]
    parts = [path.parts for path in (stems if len(set(stems)) == len(stems) else paths)]
    for end in (0, -1):
        while len(parts) > 1 and min(map(len, parts)) > 1 and len({own[end] for own in parts}) == 1:
            parts = [own[:-1] if end else own[1:] for own in parts]
    return [Path(*own).as_posix() for own in parts]


def _check_runs(name: str, runs: Sequence[SystemRun]) -> None:
    if len({run.submission.split.task.track(run.submission.header.uses) for run in runs}) > 1:
        raise InputError(
            f"The runs of {console.shorten(name)} saw different inputs. Give them different names, as NAME=FILE."
        )
    if differing := dict.fromkeys(part for run in runs for part in _differences(runs[0], run)):
        console.warn(
            f"The runs of {console.shorten(name)} differ in more than their seeds: in their {' and '.join(differing)}."
        )
    if any(one.submission.texts == other.submission.texts for one, other in combinations(runs, 2)):
        console.warn(f"Some runs of {console.shorten(name)} have the same texts, so their SD says little about seeds.")


def _differences(first: SystemRun, second: SystemRun) -> list[str]:
    return differences(system_of(first.submission.header), system_of(second.submission.header))
