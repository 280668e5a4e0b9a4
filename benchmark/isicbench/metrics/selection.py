"""Choosing the metrics to score a split with."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from isicbench.errors import InputError, MissingResource, unknown
from isicbench.metrics.base import Metric
from isicbench.metrics.columns import Columns, Score
from isicbench.metrics.registry import add_families, families_named, families_of
from isicbench.support import console
from isicbench.support.devices import DEVICES
from isicbench.tasks import Split, Task
from isicbench.tasks.corpus import Corpus
from isicbench.user_code import signing


@dataclass(frozen=True)
class Selection:
    task: Task
    metrics: Sequence[Metric]
    names: Sequence[str]  # the scores to report, in the task's order
    left_out: dict[str, str]  # family -> why the prepared data does not allow it

    @property
    def columns(self) -> Columns:
        described = {name: one.column(self.task, name) for one in self.metrics for name in one.names}
        columns = Columns({name: described[name] or Score(name) for name in self.names})
        columns.main = main_scores(self.task)
        return columns

    def only(self, metrics: Sequence[Metric]) -> "Selection":
        kept = {name for metric in metrics for name in metric.names}
        return replace(self, metrics=metrics, names=[name for name in self.names if name in kept])


def main_scores(task: Task) -> list[str]:
    """Return the scores that rank the task, and then the other default columns of its tables."""
    return list(dict.fromkeys([*task.spec.ranking.values(), *task.spec.summary]))


def select(split: Split, wanted: str | Sequence[str] = "all", device: str = "auto", **options: Any) -> Selection:
    return select_for(split.task, split, wanted, device, **options)


def select_for(
    task: Task,
    corpus: Corpus,
    wanted: str | Sequence[str],
    device: str,
    *,
    without: Collection[str] = (),
    origin: Path | None = None,
    also: Sequence[Metric] = (),
) -> Selection:
    """The metrics that `--metrics` names, less the families in `without`, with all that they need fetched.

    `all` and `lexical` are among the task's own. Any other family may be named too, or a Python file with some.
    The metrics in `also` are scored whatever is named.
    """
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if not (asked := words_of(wanted)):
        raise InputError("No metric is named. Give names or families, `lexical` or `all`.")
    known = families_of(task)
    own = [family(corpus, device) for family in known.values()]
    _check_ranking(task, own)
    offered = [metric for metric in own if not metric.is_among(without)]
    groups = {"all": offered[:], "lexical": [metric for metric in offered if metric.lexical]}
    meanings = {group: [name for metric in metrics for name in metric.names] for group, metrics in groups.items()}
    offered += also
    meanings |= _meanings(offered)
    for word in asked:
        if word not in meanings:
            if not (families := families_named(task, word)):
                if word == "judge":
                    raise InputError("The metric judge needs a chat model as its rater. Name one with --judge DIR.")
                raise unknown(f"metric of {task.name}", word, meanings)
            add_families(known, families)
            if not (added := [family(corpus, device) for family in families.values() if not family.is_among(without)]):
                raise InputError(f"{word} would mean nothing for these texts, so it is not scored. Leave it out.")
            offered += [metric for metric in added if metric.family not in {one.family for one in offered}]
            meanings = {word: [name for metric in added for name in metric.names], **meanings} | _meanings(added)
    _check_names(task, offered)
    asked += [metric.family for metric in also]
    chosen = {name for word in asked for name in meanings[word]}
    by_name = {name for word in asked if word not in groups for name in meanings[word]}

    metrics, left_out = [], {}
    for metric in (metric for metric in offered if chosen.intersection(metric.names)):
        if reason := metric.unavailable():
            if by_name.intersection(metric.names):
                raise MissingResource(f"{metric.family} cannot be scored: {reason}")
            console.warn(f"{metric.family} is left out: {reason}")
            left_out[metric.family] = reason
        else:
            metrics.append(metric)
    _fetch(metrics, origin)
    return Selection(task, metrics, [name for metric in metrics for name in metric.names if name in chosen], left_out)


def words_of(wanted: str | Sequence[str]) -> list[str]:
    words = wanted.split(",") if isinstance(wanted, str) else map(str, wanted)
    return [word.strip() for word in words if word.strip()]


def _meanings(metrics: Sequence[Metric]) -> dict[str, list[str]]:
    if nameless := [metric.family for metric in metrics if not metric.names]:
        raise InputError(f"The metric {nameless[0]} has no scores. List them in its `columns`.")
    families = {metric.family: list(metric.names) for metric in metrics}
    return {**families, **{name: [name] for metric in metrics for name in metric.names}}


def _check_names(task: Task, metrics: Sequence[Metric]) -> None:
    if repeated := [name for name, count in Counter(n for one in metrics for n in one.names).items() if count > 1]:
        raise InputError(f"Two metrics of {task.name} have a score named {repeated[0]}. Rename or drop one.")
    details = {field for metric in metrics for field in metric.detail_fields}
    for metric in (metric for metric in metrics if signing.is_own(type(metric))):
        if taken := sorted({*metric.names} & {*metric.taken_names(), *details, "all", "lexical"}):
            raise InputError(
                f"{metric.family} has a score named {taken[0]}, which means something else in an item's record or in "
                "--metrics. Rename the score."
            )


def _check_ranking(task: Task, metrics: Sequence[Metric]) -> None:
    names = [name for metric in metrics for name in metric.names]
    if strange := [score for score in task.spec.ranking.values() if score not in names]:
        raise InputError(
            f"{task.name} is ranked by a score that none of its metrics gives. {unknown('score', strange[0], names)}"
        )


def _fetch(metrics: Sequence[Metric], origin: Path | None) -> None:
    failures = {}
    for metric in metrics:
        try:
            metric.fetch(origin)
        except MissingResource as error:
            failures[metric.family] = str(error)
    if failures:
        others = ",".join(metric.family for metric in metrics if metric.family not in failures)
        way_round = f"To score without {', '.join(failures)}, use `--metrics {others}`." if others else ""
        raise MissingResource("\n".join([*dict.fromkeys(failures.values()), way_round]).strip())
