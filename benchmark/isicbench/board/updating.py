"""Scoring what is new or changed on a board, and storing the results."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from isicbench.board import provenance
from isicbench.board.baselines import rows_to_store
from isicbench.board.item_scores import check_rankable, score_items
from isicbench.board.names import Names
from isicbench.board.state import Board, Entry
from isicbench.board.stored import StoredResult
from isicbench.board.submitted import REFERENCE, SubmissionFile
from isicbench.errors import InputError, IsicbenchError, MissingResource
from isicbench.metrics.base import Metric
from isicbench.metrics.selection import Selection, select
from isicbench.scoring import scorer
from isicbench.scoring.scorer import OLD_TABLE, control_selection, control_submission, score_submission, score_with_rows
from isicbench.submissions.submission import Submission
from isicbench.support import console
from isicbench.tasks import Split


def score_file(
    source: SubmissionFile,
    submission: Submission,
    metrics: str = "all",
    device: str = "auto",
    earlier: StoredResult | None = None,
    history: Iterable[StoredResult] = (),
) -> StoredResult:
    """Score a submission for storing. `history` may show which table the texts were made for.

    Predictions for train or val only record how a model was chosen, so they get the lexical metrics.
    """

    def score(selection: Selection) -> StoredResult:
        result, rows = score_with_rows(submission, selection)
        items = score_items(submission, selection, source.texts)
        if source.file.startswith(REFERENCE) and split.name == "test":
            items = replace(items, rows=rows_to_store(submission, selection, rows))
        check_rankable(result, items)
        return StoredResult(result, source.file, source.digest, items)

    split = submission.split
    selection = select(split, metrics if split.name == "test" else "lexical", device)
    return provenance.with_provenance(_rescore(earlier, split, selection, score), source, split, history)


def score_stored_control(
    texts: Submission, metrics: str, device: str, earlier: StoredResult | None = None
) -> StoredResult:
    selection = control_selection(texts, metrics, device)
    return _rescore(earlier, texts.split, selection, lambda rest: StoredResult(score_submission(texts, rest)))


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
            earlier = board.outdated.get((task.name, name))
            board.controls[task.name, name] = score_stored_control(texts, "all", device, earlier)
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


def _rescore(
    earlier: StoredResult | None, split: Split, selection: Selection, score: Callable[[Selection], StoredResult]
) -> StoredResult:
    """Return `score(selection)`, with the slow scores that still hold taken from an outdated result of the texts."""
    parts = scorer.signatures(split, selection)
    kept = [metric for metric in selection.metrics if earlier and _still_holds(earlier, metric, parts)]
    if not earlier or not kept or len(kept) == len(selection.metrics):
        return score(selection)
    rest = [metric for metric in selection.metrics if metric not in kept]
    fresh = score(selection.only(rest))

    def merged(then: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
        both = {name: then[name] for metric in kept for name in metric.names if name in then} | now
        return {name: both[name] for name in selection.names if name in both}

    subsets = {
        name: replace(subset, scores=merged(earlier.result.subsets[name].scores, subset.scores))
        for name, subset in fresh.result.subsets.items()
    }
    result = replace(fresh.result, scores=merged(earlier.result.scores, fresh.result.scores), subsets=subsets)
    ablations = {name: merged(earlier.result.ablations[name], own) for name, own in fresh.result.ablations.items()}
    result = replace(result, signature=scorer.join_signature(parts), signatures=parts, ablations=ablations)
    values = merged(earlier.items.values, fresh.items.values)
    weights = merged(earlier.items.weights, fresh.items.weights)
    rows = {one.family: own for one in kept if (own := earlier.items.rows.get(one.family))} | fresh.items.rows
    return replace(fresh, result=result, items=replace(fresh.items, values=values, weights=weights, rows=rows))


def _still_holds(earlier: StoredResult, metric: Metric, parts: dict[str, str]) -> bool:
    spec, names = metric.split.task.spec, set(metric.names)
    has_items = names & {*spec.per_item} <= earlier.items.values.keys()
    has_weights = names & {*spec.ranking.values()} <= earlier.items.weights.keys()
    return (
        not metric.lexical
        and metric.split.subsets.keys() <= earlier.result.subsets.keys()
        and all(
            earlier.result.signatures.get(part) == parts[part] for part in ("task", "split", "intervals", metric.family)
        )
        and (not earlier.file or (has_items and has_weights))  # a control stores no items
    )
