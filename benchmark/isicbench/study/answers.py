"""Reading what the forms saved, or a crowd platform's table. Nothing is skipped in silence."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from isicbench.data.csv_files import read_records
from isicbench.errors import InputError
from isicbench.study.key import Key, Trial
from isicbench.study.protocol import Rating
from isicbench.study.studies import study_for
from isicbench.support import console
from isicbench.support.formats import read_text, version_fault

FORMAT = 1
_LISTED_PROBLEMS = 50


class _Place(NamedTuple):
    name: str
    saved_at: float | None  # None in a table, and 0 from a form that recorded no time


def read_ratings(key: Key, paths: Sequence[Path], *, partial: bool = False) -> list[Rating]:
    """Return the ratings in the key's order. An unknown, repeated or (unless `partial`) missing answer is an error.

    A rater may save a form several times, and then the latest answer counts.
    """
    trials = {trial.id: trial for trial in key.trials}
    found: dict[str, list[tuple[_Place, Rating]]] = defaultdict(list)
    problems = []
    for path in _files(paths):
        try:
            for place, record in _records(path, key):
                try:
                    if not (trial := trials.get(str(record.get("trial")).lower())):
                        raise ValueError(f"the trial {console.shorten(str(record.get('trial')))} is not in this study.")
                    if rating := _rating(key, trial, record):
                        found[trial.id].append((place, rating))
                except ValueError as error:
                    problems.append(f"{place.name}: {error}")
        except InputError as error:
            problems.append(str(error))
    ratings = _latest(found, problems)
    if missing := [trial for trial in key.trials if trial.id not in ratings]:
        by_rater = [f"{count} from {rater}" for rater, count in Counter(trial.rater for trial in missing).items()]
        raters = console.shorten(", ".join(by_rater), 400)
        report = f"{len(missing):,} of {len(trials):,} answers are missing: {raters}."
        if partial and ratings:
            console.warn(report)
        else:
            problems.append(report + (" Collect them, or use --partial to analyse what is there." if ratings else ""))
    if problems:
        more = [f"... and {len(problems) - _LISTED_PROBLEMS:,} more."] if problems[_LISTED_PROBLEMS:] else []
        raise InputError("\n".join([*problems[:_LISTED_PROBLEMS], *more]))
    return [ratings[trial.id] for trial in key.trials if trial.id in ratings]


def _latest(found: Mapping[str, Sequence[tuple[_Place, Rating]]], problems: list[str]) -> dict[str, Rating]:
    ratings, replaced = {}, Counter[tuple[str, str]]()
    for trial, answers in found.items():
        (last, ratings[trial]), *earlier = sorted(answers, key=lambda answer: -(answer[0].saved_at or 0))
        for place, rating in earlier:
            differs = rating != ratings[trial]
            if None in (place.saved_at, last.saved_at) or (differs and place.saved_at == last.saved_at):
                problems.append(f"{place.name}: {trial} is also answered in {last.name}. Keep one.")
            elif differs:
                replaced[last.name, place.name] += 1
    for (later, first), count in replaced.items():
        console.warn(f"{later} was saved after {first}, and replaces {count} of its answers.")
    return ratings


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        inside = sorted(path.rglob("*")) if path.is_dir() else None
        yield from [path] if inside is None else (one for one in inside if one.is_file() and one.name[0] != ".")


def _records(path: Path, key: Key) -> Iterator[tuple[_Place, dict[str, Any]]]:
    text = read_text(path)
    if not text.lstrip().startswith("{"):
        fields = ("study", "trial", *study_for(key.kind).fields)
        # Mechanical Turk puts a prefix before each column's name.
        columns = [(name, f"input.{name}" if name in ("study", "trial") else f"answer.{name}") for name in fields]
        rejected = 0
        for line, record in read_records(path, columns, text):
            _check_study(record["study"], key, f"{path}:{line}")
            if record.get("assignmentstatus", "").lower() == "rejected" or record.get("reject"):
                rejected += 1
            else:
                yield _Place(f"{path}:{line}", None), record
        if rejected:
            console.note(f"{path}: rejected assignments are left out, {rejected:,} in all.")
        return
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut off or is not JSON. Ask the rater to save it again.") from error
    match saved:
        case {"isicbench_answers": version, "study": study, "answers": list(answers)}:
            if fault := version_fault(version, FORMAT):
                raise InputError(f"{path}: {fault}")
            _check_study(str(study), key, str(path))
            place = _Place(str(path), time if isinstance(time := saved.get("saved_at"), int | float) else 0)
            yield from ((place, answer if isinstance(answer, dict) else {}) for answer in answers)
        case _:
            raise InputError(f"{path} was not saved by a study's form. Keep only answers in that place.")


def _check_study(study: str, key: Key, place: str) -> None:
    if study.lower() != key.study:
        raise InputError(f"{place} is for {console.shorten(study) or 'no study'}, but the key is for {key.study}.")


def _rating(key: Key, trial: Trial, record: dict[str, Any]) -> Rating | None:
    """Return a record's rating, or None if a field is blank."""
    study = study_for(key.kind)
    choice, *others = ["" if record.get(name) is None else str(record[name]).strip() for name in study.fields]
    if not (choice and all(others)):
        return None
    choices = {_plain(one): one for one in study.choices_of(key, trial.item)}
    if _plain(choice) not in choices:
        raise ValueError(
            f"the {study.fields[0]} {console.shorten(choice)} of {trial.id} is none of: {', '.join(choices)}."
        )
    return study.rating(trial, choices[_plain(choice)], others)


def _plain(choice: str) -> str:
    return " ".join(choice.replace("_", " ").lower().split())
