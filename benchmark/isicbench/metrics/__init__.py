"""The metric families, and choosing among them."""

import pkgutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from isicbench import console
from isicbench.devices import DEVICES
from isicbench.errors import InputError, MissingResource, unknown
from isicbench.metrics.base import Metric
from isicbench.tasks import Split

FAMILIES = {
    "alignment": "isicbench.metrics.isic.mentions:Alignment",
    "coverage": "isicbench.metrics.isic.mentions:Coverage",
    "claims": "isicbench.metrics.isic.truth:ClaimTruth",
    "answers": "isicbench.metrics.isic.answers:StatedAnswers",
    "cider": "isicbench.metrics.isic.cider:Cider",
    "bleu": "isicbench.metrics.muse.bleu:SentenceBleu",
    "corpus_bleu": "isicbench.metrics.muse.bleu:CorpusBleu",
    "rouge": "isicbench.metrics.muse.rouge:Rouge",
    "meteor": "isicbench.metrics.muse.meteor:Meteor",
    "bertscore": "isicbench.metrics.muse.bertscore:BertScore",
    "sentbert": "isicbench.metrics.muse.sentbert:SentBert",
    "pos": "isicbench.metrics.muse.pos:PartsOfSpeech",
    "meaning": "isicbench.metrics.muse.meaning:Meaning",
    "rewrite": "isicbench.metrics.muse.rewrite:Rewrite",
    "copy_rate": "isicbench.metrics.muse.rewrite:CopyRate",
    "nli": "isicbench.metrics.muse.nli:Inference",
    "diversity": "isicbench.metrics.diversity:Diversity",
}


@dataclass(frozen=True)
class Selection:
    metrics: Sequence[Metric[Any]]
    names: Sequence[str]  # the scores to report, in the task's order
    left_out: dict[str, str]  # family -> why the prepared data does not allow it


def metric_class(family: str) -> type[Metric[Any]]:
    kind: type[Metric[Any]] = pkgutil.resolve_name(FAMILIES[family])
    return kind


def select(
    split: Split,
    wanted: str | Sequence[str] = "all",
    device: str = "auto",
    *,
    without: Collection[str] = (),
    origin: Path | None = None,
) -> Selection:
    """The metrics that `--metrics` names, less the families in `without`, with all that they need fetched."""
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    asked = [word.strip() for word in (wanted.split(",") if isinstance(wanted, str) else wanted) if word.strip()]
    offered = [metric_class(family)(split, device) for family in split.task.spec.metrics if family not in without]
    groups = {"all": offered, "lexical": [metric for metric in offered if metric.lexical]}
    meanings = {group: [name for metric in metrics for name in metric.names] for group, metrics in groups.items()}
    meanings |= {metric.family: list(metric.names) for metric in offered}
    meanings |= {name: [name] for name in meanings["all"]}
    if not asked:
        raise InputError("No metric is named. Give names or families, `lexical` or `all`.")
    for word in asked:
        if word not in meanings:
            raise unknown(f"metric of {split.task.name}", word, meanings)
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
    return Selection(metrics, [name for metric in metrics for name in metric.names if name in chosen], left_out)


def _fetch(metrics: Sequence[Metric[Any]], origin: Path | None) -> None:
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
