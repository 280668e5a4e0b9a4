"""Scoring what is new or changed on a board, and storing the results."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from isicbench.board import provenance
from isicbench.board.item_scores import check_rankable, score_items
from isicbench.board.names import Names
from isicbench.board.reusing import reusing
from isicbench.board.state import Board, Entry
from isicbench.board.stored import StoredResult
from isicbench.board.submitted import SubmissionFile
from isicbench.errors import InputError, IsicbenchError, MissingResource
from isicbench.metrics.selection import Selection, select
from isicbench.scoring.scorer import OLD_TABLE, control_submission, score_control, score_submission
from isicbench.submissions.submission import Submission
from isicbench.support import console
from isicbench.tasks import Task


def score_file(
    source: SubmissionFile,
    submission: Submission,
    metrics: str = "all",
    device: str = "auto",
    earlier: StoredResult | None = None,
    history: Iterable[StoredResult] = (),
) -> StoredResult:
    """The result to store. `history` holds the stored results that may show which table the texts were made for.

    Predictions for train or val only record how a model was chosen, so they get the lexical metrics.
    """

    def score(selection: Selection) -> StoredResult:
        result = score_submission(submission, selection)
        items = score_items(submission, selection, source.texts)
        check_rankable(result, items)
        return StoredResult(result, source.file, source.digest, items)

    split = submission.split
    stored = reusing(earlier, split, select(split, metrics if split.name == "test" else "lexical", device), score)
    return provenance.with_provenance(stored, source, split, history)


def score_named_control(task: Task[Any], name: str, metrics: str = "all", device: str = "auto") -> StoredResult:
    return StoredResult(score_control(control_submission(task.split("test"), name), metrics, device))


def _update_control(texts: Submission, device: str, earlier: StoredResult | None) -> StoredResult:
    selection = select(texts.split, "all", device, without=texts.split.task.control(texts.system).without)
    return reusing(earlier, texts.split, selection, lambda rest: StoredResult(score_submission(texts, rest)))


def update(board: Board, device: str = "auto", *, rescore: bool = False) -> None:
    """Bring every result up to date. Each is stored as it is made, and every failure is reported by name."""
    if rescore:
        board.outdated.clear()
        board.stale_files += [(board.entries.pop(file).source, "asked for") for file in list(board.entries)]
        # Those that came with the package are not this board's, and would need every data set.
        here = (key for key, control in board.controls.items() if control.path(board.root).exists())
        board.stale_controls += [(board.tasks[task], name, "asked for") for task, name in here]
    failures: list[IsicbenchError] = [InputError(message) for message in board.unreadable]

    @contextmanager
    def attempt(label: str) -> Iterator[None]:
        try:
            yield
        except (InputError, MissingResource) as error:
            failures.append(error if label in str(error) else type(error)(f"{label}: {error}"))

    names = Names(board)
    failures += map(InputError, names.problems)
    valid = []
    for source, reason in board.stale_files:
        with attempt(source.file):
            submission = source.submission(board.own_tasks)
            _check_digest(submission, source.file)
            place = submission.split.task.name, submission.split.name
            if problem := names.claim(source.file, *place, submission.system, submission.header):
                raise InputError(problem)
            valid.append((source, submission, reason))
    _raise_all(failures)  # before minutes of scoring

    for source, submission, reason in valid:
        with attempt(source.file):
            console.note(f"Scoring {source.file}: {reason}.")
            stored = score_file(source, submission, "all", device, board.outdated.get(source.file), board.history)
            if any(entry.stored.path(board.root) == stored.path(board.root) for entry in board.entries.values()):
                stored = replace(stored, further_seed=source.header.seed)
            stored.save(board.root)
            board.entries[source.file] = Entry(source, stored)
    for task, name, reason in board.stale_controls:
        with attempt(f"the control {name} of {task.name}"):
            console.note(f"Scoring the control {name} of {task.name}: {reason}.")
            split = task.split("test")
            try:
                texts = control_submission(split, name)
            except MissingResource as error:  # `human` is made from captions, which are optional
                console.warn(f"The control {name} of {task.name} is left out. {error}")
                continue
            board.controls[task.name, name] = _update_control(texts, device, board.outdated.get((task.name, name)))
            board.controls[task.name, name].save(board.root)
    _raise_all(failures or [InputError(message) for message in incomparable(board)])
    for path in board.orphans():
        console.note(f"Removing {path}, whose submission is gone.")
        path.unlink()
    for file, entry in sorted(board.entries.items()):
        if entry.result.unranked_because == OLD_TABLE:
            console.note(provenance.way_forward(file, board.tasks[entry.result.task].split(entry.result.split)))


def incomparable(board: Board) -> Iterator[str]:
    """An error for each entry whose signature differs from the others'. That happens only where data is missing."""
    for task in board.tasks:
        firsts = {board.edition(stored.result): stored.result for stored in board.controls_of(task)[:1]}
        for entry in (entry for entry in board.entries_of(task) if entry.result.split == "test"):
            first = firsts.setdefault(board.edition(entry.result), entry.result)
            if entry.result.comparable_with(first):
                continue
            yield (
                f"{entry.source.file} has another signature than {first.system}. "
                f"Run `isicbench data prepare {task}`, then `isicbench leaderboard build`."
            )


def _check_digest(submission: Submission, file: str) -> None:
    split, made_on = submission.split, submission.header.split_digest
    if made_on and split.task.policy.edition(made_on) != split.task.policy.edition(split.digest):
        raise InputError(f"{file} is for another digest of {split.task.name}. Prepare that task from the same files.")


def _raise_all(failures: list[IsicbenchError]) -> None:
    if failures:
        kind = InputError if any(isinstance(failure, InputError) for failure in failures) else MissingResource
        raise kind("\n".join([*map(str, failures), "The site was not built."]))
