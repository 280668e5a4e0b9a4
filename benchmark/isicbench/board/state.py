"""The submissions and stored results under a root, and which results are out of date. It needs no task's data."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from isicbench.board import provenance, stored, submitted
from isicbench.board.stored import DamagedResult, StoredResult
from isicbench.board.submitted import SubmissionFile, submitted_files
from isicbench.errors import InputError
from isicbench.metrics.registry import Families, families_of
from isicbench.scoring import statistics
from isicbench.scoring.results import Result
from isicbench.scoring.runs import group_seeds
from isicbench.scoring.scorer import OLD_TABLE
from isicbench.scoring.seeds import mean_result
from isicbench.support import paths
from isicbench.tasks import Task, all_tasks


@dataclass(frozen=True)
class Entry:
    source: SubmissionFile
    stored: StoredResult
    other_runs: Sequence["Entry"] = ()  # of the same system, under other seeds

    @property
    def runs(self) -> list["Entry"]:
        return [self, *self.other_runs]

    @cached_property
    def result(self) -> Result:
        """The mean of its runs."""
        return mean_result([run.stored.result for run in self.runs]) if self.other_runs else self.stored.result

    @cached_property
    def texts(self) -> dict[str, str]:
        """The texts by sorted id, as the items' scores are."""
        return self.stored.items.texts or dict(sorted(self.source.texts.items()))


class Board:
    def __init__(self, root: Path, own_tasks: Sequence[Task] = ()) -> None:
        """`own_tasks` are those from folders, beside the built-in and the installed ones."""
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Name the one that holds {submitted.FOLDER}/.")
        self.root = root
        self.own_tasks = own_tasks
        self.tasks = {task.name: task for task in all_tasks(own_tasks)}
        self.entries: dict[str, Entry] = {}  # those that are up to date, by file
        self.controls: dict[tuple[str, str], StoredResult] = {}  # likewise, by task and name
        self.unreadable: list[str] = []  # the errors of files that are no submissions
        self.stale_files: list[tuple[SubmissionFile, str]] = []  # each with the reason
        self.stale_controls: list[tuple[Task, str, str]] = []
        # The results of the stale files and controls whose texts are unchanged.
        self.outdated: dict[str | tuple[str, str], StoredResult] = {}
        self.broken: dict[Path, str] = {}
        self.history: list[StoredResult] = []  # every entry's stored result as it was found, current or not
        self._expected: dict[tuple[str, str], tuple[Families, dict[str, str | None]]] = {}  # by task and split
        self._read_entries()
        for task in self.tasks.values():
            for name in task.spec.controls if task.spec.board_controls else ():
                self._read_control(task, name)

    def entries_of(self, task: str) -> list[Entry]:
        return [entry for _, entry in sorted(self.entries.items()) if entry.result.task == task]

    def systems_of(self, task: str) -> list[Entry]:
        """Return a task's entries, with the seeds of a system joined into one."""
        runs: dict[object, list[Entry]] = {}
        for entry in sorted(self.entries_of(task), key=lambda entry: entry.stored.further_seed is not None):
            result = entry.result
            key = result.system, result.split, result.partial, result.track, result.rankable
            runs.setdefault(key, []).append(entry)
        groups = (group for own in runs.values() for group in group_seeds(own, lambda entry: entry.source.header))
        return [Entry(first.source, first.stored, others) for first, *others in groups]

    def controls_of(self, task: str) -> list[StoredResult]:
        return [self.controls[task, name] for name in self.tasks[task].spec.controls if (task, name) in self.controls]

    def edition(self, result: Result) -> str:
        return self.tasks[result.task].policy.edition(result.split_digest)

    def orphans(self) -> list[Path]:
        """Stored results that belong to no current entry."""
        current = {entry.stored.path(self.root) for entry in self.entries.values()}
        return [path for path in self._entry_paths() if path not in current]

    def _entry_paths(self) -> list[Path]:
        return sorted((self.root / stored.FOLDER).glob("*/entries/*.json"))

    def _read_entries(self) -> None:
        self.history = [result for result in map(self._load, self._entry_paths()) if result]
        by_file = {result.file: result for result in self.history}
        if self.history and not (self.root / submitted.FOLDER).is_dir():
            raise InputError(f"{self.root} has stored results but no {submitted.FOLDER}/. Use a whole checkout.")
        for file in submitted_files(self.root):
            try:
                source = SubmissionFile.read(self.root, file)
            except InputError as error:
                self.unreadable.append(str(error))
                continue
            if not (result := by_file.get(file)):
                self.stale_files.append((source, "it has no stored result"))
            elif result.digest != source.digest:
                self.stale_files.append((source, "the file has changed"))
            elif reason := self._outdated(result.result) or _ranking_change(
                self.tasks[result.result.task], result, source
            ):
                self.stale_files.append((source, reason))
                self.outdated[file] = result
            else:
                self.entries[file] = Entry(source, result)

    def _read_control(self, task: Task, name: str) -> None:
        relative = f"{stored.FOLDER}/{task.name}/controls/{name}.json"
        # Outside a checkout, the results that came with the package serve.
        path = next((path for path in (self.root / relative, paths.shipped(relative)) if path.exists()), None)
        if not (result := self._load(path) if path else None):
            self.stale_controls.append((task, name, "it has no stored result"))
        elif reason := self._outdated(result.result, task.control(name).without):
            self.stale_controls.append((task, name, reason))
            self.outdated[task.name, name] = result
        else:
            self.controls[task.name, name] = result

    def _load(self, path: Path) -> StoredResult | None:
        try:
            return StoredResult.load(path)
        except DamagedResult as error:
            self.broken[path] = str(error)
            return None

    def _outdated(self, result: Result, without: Collection[str] = ()) -> str | None:
        if not (task := self.tasks.get(result.task)):
            return f"there is no task {result.task}, unless --task names its folder"
        if (result.task, result.split) not in self._expected:
            self._expected[result.task, result.split] = families_of(task), _expected_signatures(task, result.split)
        families, signatures = self._expected[result.task, result.split]
        for part, expected in signatures.items():
            found = result.signatures.get(part)
            if part == "split" and expected:
                current = found == expected or self.edition(result) != task.policy.edition(expected.rpartition(",")[2])
            elif part not in families:
                current = found == expected
            elif found is None:
                unwanted = families[part].is_among(without) or not (result.split == "test" or families[part].lexical)
                current = unwanted or (expected is None and part in result.left_out)
            else:
                current = found == expected if expected else found.split(",")[0] == f"v{families[part].version}"
            if not current:
                return f"the signature of {part} has changed"
        if dropped := result.signatures.keys() - {"split", *signatures}:
            return f"the task no longer has the metric {min(dropped)}"
        gained = {*task.spec.added_subsets} - result.subsets.keys()
        if gained and (
            result.split == "test" or (task.can_score() and gained & task.split(result.split).subsets.keys())
        ):
            return f"the task has gained the subset {min(gained)}"
        return None


def _ranking_change(task: Task, stored: StoredResult, source: SubmissionFile) -> str | None:
    """Return why a result no longer fits the task's ranking, or None."""
    ranking = {*task.spec.ranking.values()}
    if stored.result.rankable and not ranking:
        return "the task is no longer ranked"
    if task.spec.folder and provenance.is_wrongly_ranked(stored, source):
        return OLD_TABLE
    if stored.result.split == "test" and not ranking <= stored.items.weights.keys():
        return "the task is ranked by another score"
    return None


def _expected_signatures(task: Task, split_name: str) -> dict[str, str | None]:
    """Today's signature by part. A family's is None where the data to work it out is not here."""
    parts: dict[str, str | None] = {"task": task.signature, "intervals": statistics.SIGNATURE}
    parts |= dict.fromkeys(families := families_of(task))
    if task.can_score():
        split = task.split(split_name)
        metrics = [family(split) for family in families.values()]
        parts |= {"split": split.signature}
        parts |= {metric.family: metric.signature for metric in metrics if not metric.unavailable()}
    return parts
