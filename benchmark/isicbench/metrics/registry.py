"""Finding metric families: built in, installed by another package, or in a Python file."""

import inspect
import pkgutil
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from isicbench.errors import InputError, unknown
from isicbench.metrics.base import Metric
from isicbench.metrics.columns import Columns, Score
from isicbench.metrics.guarding import guarded
from isicbench.tasks import Task
from isicbench.user_code import loading, signing

ENTRY_POINTS = "isicbench.metrics"  # each is named after its family, and names a subclass of Metric

FAMILIES = {
    "alignment": "isicbench.metrics.isic.mentions:Alignment",
    "coverage": "isicbench.metrics.isic.mentions:Coverage",
    "claims": "isicbench.metrics.isic.truth:ClaimTruth",
    "answers": "isicbench.metrics.isic.truth:StatedAnswers",
    "puzzles": "isicbench.metrics.isic.solved:Solved",
    "cider": "isicbench.metrics.lexical.cider:Cider",
    "bleu": "isicbench.metrics.lexical.bleu:SentenceBleu",
    "corpus_bleu": "isicbench.metrics.lexical.bleu:CorpusBleu",
    "coco": "isicbench.metrics.lexical.coco:CocoScores",
    "rouge": "isicbench.metrics.lexical.rouge:Rouge",
    "meteor": "isicbench.metrics.lexical.meteor:Meteor",
    "bertscore": "isicbench.metrics.neural.embeddings:BertScore",
    "sentbert": "isicbench.metrics.neural.embeddings:SentBert",
    "pos": "isicbench.metrics.neural.pos:PartsOfSpeech",
    "meaning": "isicbench.metrics.neural.meaning:Meaning",
    "rewrite": "isicbench.metrics.muse.rewrite:Rewrite",
    "copy_rate": "isicbench.metrics.muse.rewrite:CopyRate",
    "nli": "isicbench.metrics.neural.nli:Inference",
    "diversity": "isicbench.metrics.lexical.diversity:Diversity",
}

_RESERVED = ("all", "lexical", "none", "task", "split", "intervals", "references")  # they mean something else

Families = dict[str, type[Metric]]


def family_names() -> list[str]:
    return list(dict.fromkeys([*FAMILIES, *loading.installed(ENTRY_POINTS)]))


def metric_class(family: str) -> type[Metric]:
    if family in FAMILIES:
        return _checked(pkgutil.resolve_name(FAMILIES[family]), FAMILIES[family])
    if not (point := loading.installed(ENTRY_POINTS).get(family)):
        raise unknown("metric family", family, family_names())
    found = _checked(loading.load(point), point.value)
    if found.family != family:
        raise InputError(f"The entry point {family} names a metric of the family {found.family}. Use one name.")
    return found


def classes_in(path: Path) -> Families:
    module = loading.import_file(path)
    defined = [one for one in vars(module).values() if inspect.isclass(one) and one.__module__ == module.__name__]
    found = [
        _checked(one, f"{path}: {one.__name__}") for one in defined if issubclass(one, Metric) and "family" in vars(one)
    ]
    if not found:
        raise InputError(f"{path} defines no subclass of isicbench.Metric with a `family`. See docs/extending.md.")
    if taken := [one.family for one in found if one.family in (*FAMILIES, *_RESERVED)]:
        raise InputError(f"{path}: the name {taken[0]} is taken. Give the metric another `family`.")
    families: Families = {}
    for one in found:
        add_families(families, {one.family: one})
    return families


def add_families(families: Families, more: Families) -> None:
    """Add `more`, and refuse a second metric under one name."""
    for name, family in more.items():
        first = families.setdefault(name, family)
        if (first.__name__, signing.signature(first)) != (family.__name__, signing.signature(family)):
            raise InputError(f"Two metrics have the family {name}. Give one another `family`.")


def families_of(task: Task) -> Families:
    """Return the families that `all` means on this task."""
    families: Families = {}
    for name in task.spec.metrics:
        named = classes_in(Path(task.spec.folder or "", name)) if name.endswith(".py") else {name: metric_class(name)}
        add_families(families, named)
    if unfit := [name for name, family in families.items() if not fits(family, task)]:
        raise InputError(f"{unfit[0]} is not for tasks of the kind {task.kind}. Remove it from {task.name}'s metrics.")
    return families


def families_named(task: Task, word: str) -> Families:
    """Return what a word names beyond the task's own metrics: a file, a family or a score."""
    if word.endswith(".py"):
        found = classes_in(Path(word).expanduser())
    elif word in (names := family_names()):
        found = {word: metric_class(word)}
    else:
        owners = (family for family in map(metric_class, names) if fits(family, task) and family.column(task, word))
        found = {family.family: family for family in islice(owners, 1)}
    return {name: family for name, family in found.items() if fits(family, task)}


def family_with(task: Task, score: str) -> type[Metric] | None:
    """Return the task's family that gives this score, or else any other that does."""
    own = (family for family in families_of(task).values() if family.column(task, score))
    others = (one for one in map(metric_class, family_names()) if score in (column.name for column in one.columns))
    return next(chain(own, others), None)


def fits(family: type[Metric], task: Task) -> bool:
    return not family.kinds or task.kind in family.kinds


def describe(task: Task, names: Iterable[str]) -> Columns:
    """The columns of these scores. It reads no data."""
    families, columns = families_of(task).values(), Columns()
    for name in names:
        columns[name] = next(filter(None, (family.column(task, name) for family in families)), columns[name])
    return columns


def _checked(found: Any, label: str) -> type[Metric]:
    if not (inspect.isclass(found) and issubclass(found, Metric)):
        raise InputError(f"{label} must be a subclass of isicbench.Metric.")
    if inspect.isabstract(found):
        raise InputError(f"{label} must define {' and '.join(sorted(found.__abstractmethods__))}.")
    if not (isinstance(found.columns, Sequence) and all(isinstance(column, Score) for column in found.columns)):
        raise InputError(f"{label}: `columns` must be a list or a tuple of isicbench.Score.")
    if not re.fullmatch(r"[\w-]+", getattr(found, "family", "")):
        raise InputError(f"{label} needs a `family`: a name of letters, digits and underscores.")
    return guarded(found) if signing.is_own(found) else found
