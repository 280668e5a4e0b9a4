"""`isicbench.score_texts`: the text metrics for predictions and references that belong to no task."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

from isicbench.errors import InputError
from isicbench.metrics.base import Floats
from isicbench.metrics.registry import families_of
from isicbench.metrics.selection import select_for, words_of
from isicbench.scoring.results import rounded
from isicbench.scoring.scorer import join_signature, metric_rows
from isicbench.submissions import model_output
from isicbench.support import console
from isicbench.tasks import named_task
from isicbench.tasks.corpus import TextCorpus
from isicbench.tasks.muse.table import DEFAULTS_FROM


@dataclass(frozen=True)
class TextScores:
    scores: dict[str, float]
    items: dict[str, list[float]]  # score -> each text's own, in the order given
    signature: str


def score_texts(
    predictions: Iterable[str],
    references: Iterable[str | Sequence[str]],
    sources: Iterable[str] | None = None,
    metrics: str | Sequence[str] = "all",
    *,
    device: str = "auto",
) -> TextScores:
    """The text metrics for any texts, each with one reference or a list of them.

    `sources` are what the texts explain, such as the sarcastic captions. Metrics with a chance term take it from the
    references given, so they equal the board's only on a whole split.
    """
    raw = _strings("predictions", predictions)
    texts = {str(number): model_output.answer_in(text) for number, text in enumerate(raw)}
    model_output.note_changes("predictions", sum(map(str.__ne__, raw, texts.values())), len(raw))
    for warning in model_output.leftovers(texts.values()):
        console.warn(f"predictions: {warning}")
    lists = [
        _strings(f"references[{number}]", own)
        if isinstance(own, list | tuple)
        else [_string(f"references[{number}]", own)]
        for number, own in enumerate(_listed("references", references))
    ]
    explained = None if sources is None else _strings("sources", sources)
    given: dict[str, Sequence[Any]] = {"predictions": list(texts), "references": lists}
    given |= {} if explained is None else {"sources": explained}
    if len(set(map(len, given.values()))) > 1:
        counts = ", ".join(f"{len(column):,} {name}" for name, column in given.items())
        raise InputError(f"The lists must be equally long, but there are {counts}.")
    if not given["predictions"]:
        raise InputError("The lists are empty. Give at least one prediction and its reference.")
    if blank := [number for number, own in enumerate(lists) if not (own and all(map(str.strip, own)))]:
        raise InputError(f"references[{blank[0]}] is blank, and no reference may be blank. Leave that item out.")

    task = named_task(DEFAULTS_FROM)
    impossible = [name for name, one in families_of(task).items() if one.needs_sources and explained is None]
    if named := [name for name in impossible if name in words_of(metrics)]:
        raise InputError(f"{named[0]} compares a text with what it explains. Pass those texts as `sources`.")
    selection = select_for(task, TextCorpus(lists, explained), metrics, device, without=impossible)
    scores: dict[str, Floats] = {}
    items: dict[str, Floats] = {}
    for metric, rows in zip(selection.metrics, metric_rows(selection, list(texts), texts), strict=True):
        scores.update(metric.reduce(rows.sum(0)))
        items.update(metric.reduce(rows))
    return TextScores(
        {name: rounded(scores[name]) for name in selection.names},
        {name: list(map(rounded, items[name])) for name in selection.names},
        join_signature({metric.family: metric.signature for metric in selection.metrics}),
    )


def _listed(name: str, column: Iterable[Any]) -> list[Any]:
    is_flat = isinstance(column, Iterable) and getattr(column, "ndim", 1) == 1  # a table would give its column names
    if not is_flat or isinstance(column, str | bytes | Mapping | Set):
        raise InputError(f"{name} must be a list of strings, but is of type {type(column).__name__}.")
    return list(column)


def _strings(name: str, column: Iterable[str]) -> list[str]:
    return [_string(f"{name}[{number}]", text) for number, text in enumerate(_listed(name, column))]


def _string(name: str, text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"{name} must be a string, but is of type {type(text).__name__}.")
    # Half of a surrogate pair, as from an emoji that was cut in two, would crash the tokenisers.
    return text.encode(errors="replace").decode()
