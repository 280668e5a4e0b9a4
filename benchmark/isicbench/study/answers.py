"""Reading what the forms saved, or a crowd platform's table. Nothing is skipped in silence."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from isicbench.errors import InputError
from isicbench.study.choices import labels, meant
from isicbench.study.crowd_tables import crowd_records
from isicbench.study.key import Key, Trial
from isicbench.study.protocol import Rating
from isicbench.study.studies import study_for
from isicbench.support import console
from isicbench.support.formats import read_text, version_fault

FORMAT = 1
_LISTED_PROBLEMS = 50
# What Windows, macOS, office programs and editors leave in a folder.
_LITTER = re.compile(r"\..*|~\$.*|.*~|(?:eh)?thumbs\.db|desktop\.ini|__macosx|icon\r|.*zone\.identifier", re.IGNORECASE)


class _Place(NamedTuple):
    name: str
    saved_at: float | None  # None in a table, and 0 from a form that recorded no time


def read_ratings(key: Key, paths: Sequence[Path], *, partial: bool = False) -> list[Rating]:
    """Return the ratings in the key's order. An unknown, repeated or (unless `partial`) missing answer is an error.

    A rater may save a form several times, and then the latest answer counts. One with a field left open is missing, but
    is among the ratings.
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
    whole = {trial for trial, rating in ratings.items() if study_for(key.kind).is_whole(rating)}
    if missing := [trial for trial in key.trials if trial.id not in whole]:
        by_rater = [f"{count} from {rater}" for rater, count in Counter(trial.rater for trial in missing).items()]
        raters = console.shorten(", ".join(by_rater), 400)
        report = f"{len(missing):,} of {len(trials):,} answers are missing: {raters}."
        if begun := len(ratings) - len(whole):
            report += f" That includes {begun:,} given in part, whose parts count with --partial."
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
            parts = rating.parts | ratings[trial].parts
            differs, ratings[trial] = not rating.parts.items() <= parts.items(), replace(rating, **parts)
            if None in (place.saved_at, last.saved_at) or (differs and place.saved_at == last.saved_at):
                problems.append(f"{place.name}: {trial} is also answered in {last.name}. Keep one.")
            elif differs:
                replaced[last.name, place.name] += 1
    for (later, first), count in replaced.items():
        console.warn(f"{later} was saved after {first}, and replaces {count} of its answers.")
    return ratings


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            inside = (one for one in sorted(path.rglob("*")) if one.is_file())
            yield from (one for one in inside if not any(map(_LITTER.fullmatch, one.relative_to(path).parts)))
        elif not (paths[1:] and _LITTER.fullmatch(path.name)):  # as the shell gives it for answers/*
            yield path


def _records(path: Path, key: Key) -> Iterator[tuple[_Place, dict[str, Any]]]:
    text = read_text(path)
    if not text.lstrip().startswith("{"):
        rejected = 0
        for line, record in crowd_records(path, text, study_for(key.kind).fields):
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
    """Return a record's rating, or None if all its fields are blank."""
    study = study_for(key.kind)
    answer, *others = ["" if record.get(name) is None else str(record[name]).strip() for name in study.fields]
    if not answer:
        return study.rating(trial, None, others) if any(others) else None
    choices = study.choices_of(key, trial.item)
    if len(found := meant(answer, choices)) != 1:
        fault = "may be any of" if found else "is none of"
        listed = ", ".join(labels(found or choices))
        raise ValueError(f"the {study.fields[0]} {console.shorten(answer)} of {trial.id} {fault}: {listed}.")
    return study.rating(trial, found[0], others)
