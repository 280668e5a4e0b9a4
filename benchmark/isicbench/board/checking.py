"""The regression gate: are the stored numbers what today's code gives?"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from isicbench.board.names import Names
from isicbench.board.state import Board, Entry
from isicbench.board.stored import FOLDER as RESULTS, StoredResult
from isicbench.board.submitted import FOLDER as SUBMISSIONS, REFERENCE, submitted_files
from isicbench.board.updating import incomparable, score_file, score_stored_control
from isicbench.errors import IsicbenchError, MissingResource, Regression
from isicbench.metrics.selection import select
from isicbench.running.launch import image_fingerprint, launch
from isicbench.running.runner import batches
from isicbench.scoring.scorer import control_submission, units_with
from isicbench.support import cache, console, paths
from isicbench.tasks import Task, TaskArgument, all_tasks, load_task

_LEXICAL_TOLERANCE = 1e-5  # results are stored with six decimals
_NEURAL_TOLERANCE = 1e-3  # float32 differs between processors
_ITEM_TOLERANCE = 0.011  # some items' scores are stored with two decimals
_REBUILD = "Run `isicbench leaderboard build`."
_SAME_SHARE = 0.98  # another processor's rounding may tip a close call
_FLOOR_SHARE = 2 / 3  # of the stored predictions' score on the same items
_FEWEST_TO_SCORE = 50  # on fewer items, chance alone can take a score below its floor


@dataclass
class Findings:
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)  # for lack of data or a model
    elsewhere: list[str] = field(default_factory=list)  # results for another edition of a task than the prepared one

    @contextmanager
    def about(self, label: str) -> Iterator[None]:
        """Record an expected error, and continue with the next check."""
        try:
            yield
        except MissingResource as error:
            self.unchecked.append(f"{label}: {error}")
        except IsicbenchError as error:
            self.failed.append(f"{label}: {error}")


@cache.bypassed()
def check(root: Path, only: Collection[TaskArgument] = (), *, full: bool = False, device: str = "auto") -> Findings:
    findings, ready = Findings(), []
    named = [load_task(task) for task in only]
    for task in named or all_tasks():
        if not (task.spec.board_controls or any((root / RESULTS / task.name).glob("entries/*"))):
            continue  # a board has no result for it
        with findings.about(task.name):
            _verify_splits(task)
            findings.passed.append(f"{task.name}: the splits are {'as pinned' if task.spec.pinned else 'ready'}")
            ready.append(task.name)
    if findings.failed:
        return findings  # every score on a changed split would move
    board = Board(root, named)
    if not submitted_files(root):
        findings.unchecked.append(f"{root / SUBMISSIONS} holds no submission, so only the controls are recomputed.")
    findings.failed += [*board.unreadable, *incomparable(board), *Names(board).problems]
    findings.failed += [f"{message} {_REBUILD}" for message in board.broken.values()]
    findings.failed += [f"{source.file} is stale: {why}. {_REBUILD}" for source, why in board.stale_files]
    for task, name, why in board.stale_controls:
        findings.failed.append(f"The control {name} of {task.name} is stale: {why}. {_REBUILD}")
    if not findings.failed:
        findings.failed += [f"{path} has no submission. {_REBUILD}" for path in board.orphans()]
    for name in (name for name in ready if full or only or not board.tasks[name].spec.check.full_only):
        _recompute(board, board.tasks[name], findings, full, device)
        _rerun_systems(board, board.tasks[name], findings)
    return findings


def _verify_splits(task: Task) -> None:
    needs_images = bool(task.spec.check.systems)
    if paths.mirror() and not task.is_ready(needs_images):
        task.with_settings(task.spec.check.settings).prepare(images=needs_images)
    if not task.can_score():
        raise MissingResource(f"nothing is recomputed without its data. Run `isicbench data prepare {task.name}`.")
    for name in task.spec.splits:
        task.split(name)


def _recompute(board: Board, task: Task, findings: Findings, full: bool, device: str) -> None:
    console.note(f"Recomputing the results of {task.name}.")
    with findings.about(task.name):
        lexical = select(task.split("test"), "lexical")
        findings.unchecked += [f"{task.name}: {family}: {reason}" for family, reason in lexical.left_out.items()]
        sources = {entry.source.file: entry.source for entry in board.entries_of(task.name)}
        for stored in [*(entry.stored for entry in board.entries_of(task.name)), *board.controls_of(task.name)]:
            label = stored.file or f"the control {stored.slug} of {task.name}"
            if not (full or stored.file) and task.control(stored.slug).runs_a_system:
                continue
            wanted = full or stored.slug == task.spec.check.entry
            metrics = "all" if wanted and _has_models(task, label, findings) else "lexical"
            if stored.result.signatures["split"] != task.split(stored.result.split).signature:
                findings.elsewhere.append(f"{label}: it is for another digest of {task.name} than the prepared one.")
                continue
            with findings.about(label):
                if stored.file:
                    source = sources[stored.file]
                    fresh = score_file(source, source.submission([task]), metrics, device, history=[stored])
                else:
                    texts = control_submission(task.split("test"), stored.slug)
                    fresh = score_stored_control(texts, metrics, device)
                if moved := list(_movements(stored, fresh, lexical.names)):
                    raise Regression("; ".join(moved[:8]) + (f"; and {len(moved) - 8} more" if moved[8:] else ""))
                findings.passed.append(f"{label}: {len(fresh.result.scores)} scores are as stored")


def _has_models(task: Task, label: str, findings: Findings) -> bool:
    with findings.about(label):
        select(task.split("test"))
        return True
    return False


def _movements(stored: StoredResult, fresh: StoredResult, lexical: Collection[str]) -> Iterator[str]:
    for fact in ("system", "track", "items", "rankable", "sealed"):
        if getattr(stored.result, fact) != getattr(fresh.result, fact):
            yield f"{fact} was {getattr(stored.result, fact)}, and is {getattr(fresh.result, fact)}"
    if fresh.result.signatures.keys() >= stored.result.signatures.keys():
        for subset, scores in stored.result.by_subset().items():
            gone = scores.keys() - fresh.result.by_subset().get(subset, {}).keys()
            yield from (f"{name} ({subset}) is stored, but no longer computed" for name in sorted(gone))
    for subset, scores in fresh.result.by_subset().items():
        for name, now in scores.items():
            tolerance = _LEXICAL_TOLERANCE if name in lexical else _NEURAL_TOLERANCE
            if not (then := stored.result.by_subset().get(subset, {}).get(name)):
                yield f"{name} ({subset}) is not stored"
            elif ends := [end for end in vars(now) if abs(getattr(now, end) - getattr(then, end)) > tolerance]:
                what = f"{name} ({subset})" if ends[0] == "value" else f"the {ends[0]} end of {name} ({subset})"
                yield f"{what} moved from {getattr(then, ends[0])} to {getattr(now, ends[0])}"
    for ablation, gains in fresh.result.ablations.items():
        for name, gain in gains.items():
            before = stored.result.ablations.get(ablation, {}).get(name)
            tolerance = _LEXICAL_TOLERANCE if name in lexical else _NEURAL_TOLERANCE
            if not before or abs(gain.value - before.value) > tolerance:
                yield f"the gain in {name} from the {ablation} moved from {before and before.value} to {gain.value}"
    for part in ("values", "weights", "subsets", *(["rows"] if stored.items.rows else [])):
        for name, items in getattr(fresh.items, part).items():
            kept = getattr(stored.items, part).get(name, [])
            if np.shape(kept) != np.shape(items) or not np.allclose(kept, items, rtol=0, atol=_ITEM_TOLERANCE):
                yield f"the items' {part} of {name} moved"


def _rerun_systems(board: Board, task: Task, findings: Findings) -> None:
    entries = [entry for entry in board.entries_of(task.name) if entry.source.file.startswith(REFERENCE)]
    if (board.root / "submissions" / "reference" / task.name).is_dir():
        named = {*task.spec.check.systems, *filter(None, [task.spec.check.entry])} - {*task.spec.controls}
        for name in sorted(named - {entry.stored.slug for entry in entries}):
            findings.failed.append(f"tasks.toml names {name} for checking {task.name}, but it has no current entry.")
    if task.built_in and entries:
        task.prepare()  # draws the images again; the cached ones would hide a change to that code
    for entry in entries:
        if entry.stored.slug in task.spec.check.systems:
            label = f"{entry.result.system} on {task.name}"
            console.note(f"Running {label} again.")
            with findings.about(label):
                findings.passed.append(f"{label}: {rerun(entry)}")


def rerun(entry: Entry) -> str:
    """A summary of the comparison. Raises a Regression if the predictions have changed."""
    result, record = entry.result, entry.source.header.run or {}
    launched = launch(result.system, result.task, record.get("profile", "cpu"), "cpu", record.get("seed", 0), {})
    task, split = launched.task, launched.task.split(result.split)
    items = list(split.items(launched.uses))
    task.image_files.require(split.pictures(), download=False)
    same_images = image_fingerprint(items) == record.get("image_fingerprint")
    if size := task.spec.check.items:
        # One pool's items share their images, and the largest pool's issue is one that speakers do address.
        sizes = Counter(item.batch_key for item in items)
        items = sorted(items, key=lambda item: (-sizes[item.batch_key], item.batch_key))[:size]
    if not launched.system.is_trained():
        raise Regression("no shipped weights fit its recipe any more")
    inputs = launched.inputs(split, items)
    with launched.guarded("predicting"):
        launched.system.load(list(inputs.values()))
        finished = launched.system.stream(batches(list(inputs.values())))
        said = {item: text for batch in finished for item, text in batch.items()}
    texts = {item.id: said[inputs[item.id].id] for item in items}

    stored = entry.texts
    changed = [item for item, text in texts.items() if text != stored[item]]
    finding = f"{len(texts) - len(changed):,} of {len(texts):,} predictions are as stored"
    if same_images:
        if len(changed) > (1 - _SAME_SHARE) * len(texts):
            raise Regression(f"only {finding}; {changed[0]} was {stored[changed[0]]!r}, and is {texts[changed[0]]!r}")
        return finding

    if len(texts) < _FEWEST_TO_SCORE:
        if 2 * len(changed) > len(texts):
            raise MissingResource(f"only {finding}, on another copy of the images. So few cannot be judged by a score.")
        return f"on another copy of the images, {finding}"

    name = task.spec.ranking[result.track]
    (metric,) = select(split, name).metrics

    def score(predictions: Mapping[str, str]) -> float:
        return float(metric.reduce(metric.rows(units_with(split, predictions), predictions).sum(0))[name])

    value, floor = score(texts), _FLOOR_SHARE * score({item: stored[item] for item in texts})
    finding = f"on another copy of the images, {name} is {value:.2f} on {len(texts):,} items; the floor is {floor:.2f}"
    if value < floor:
        raise Regression(finding)
    return finding
