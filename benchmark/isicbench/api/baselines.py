"""Telling a stored baseline's name from a file, where `compare` and `table` take either."""

import os
import re
from collections.abc import Iterable

from isicbench.board.baselines import baseline_submission, stored_baselines
from isicbench.errors import InputError, unknown
from isicbench.submissions.submission import Submission
from isicbench.tasks import Split


def is_name(given: object) -> bool:
    """Return whether it is a plain word that names no file. A system's own folder may have that name."""
    is_word = isinstance(given, str | os.PathLike) and bool(re.fullmatch(r"[\w-]+", str(given)))
    return is_word and not os.path.isfile(str(given))  # noqa: PTH113 (pathlib raises on a long text)


def baseline_runs(name: str, split: Split, others: Iterable[str] = ()) -> list[Submission]:
    """Return a stored baseline's runs. `others` are further names that the error offers."""
    known = stored_baselines(split)
    if name in known:
        return [baseline_submission(one, split) for one in known[name]]
    if name in split.task.spec.controls:
        command = f"isicbench control {name} --task {split.task.spec.folder or split.task.name} --split {split.name}"
        raise InputError(f"{name} is a control, whose texts are not stored. Write them with `{command} --out FILE`.")
    error = unknown(f"file or baseline for {split.task.name} {split.name}", name, dict.fromkeys([*others, *known]))
    is_on_test = split.name != "test" and name in stored_baselines(split.task.split("test"))
    raise InputError(f"{error} {name} is stored for test only; for {split.name}, run it.") if is_on_test else error
