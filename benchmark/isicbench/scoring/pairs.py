"""Scoring texts against references that come with them, and belong to no frozen split."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

from isicbench.data.more import Post
from isicbench.errors import InputError
from isicbench.metrics import select
from isicbench.metrics.base import Floats
from isicbench.scoring.results import rounded
from isicbench.scoring.scorer import join_signature, metric_rows
from isicbench.tasks import load_task
from isicbench.tasks.muse.split import MuseSplit

_NEED_SOURCES = ("rewrite", "copy_rate")


@dataclass(frozen=True)
class TextScores:
    scores: dict[str, float]
    items: dict[str, list[float]]  # score -> each text's own, in the order given
    signature: str


def score_texts(
    predictions: Iterable[str],
    references: Iterable[str],
    sources: Iterable[str] | None = None,
    metrics: str | Sequence[str] = "all",
    *,
    device: str = "auto",
) -> TextScores:
    """The MuSE metrics for any texts. `sources` are what the texts explain, such as the sarcastic captions.

    `meaning` and `rewrite` take their chance terms from the references given, so they are the board's only on a
    whole split.
    """
    columns = {"predictions": predictions, "references": references} | ({} if sources is None else {"sources": sources})
    given = {name: _strings(name, column) for name, column in columns.items()}
    if len(set(map(len, given.values()))) > 1:
        counts = ", ".join(f"{len(column):,} {name}" for name, column in given.items())
        raise InputError(f"The lists must be equally long, but there are {counts}.")
    if not given["predictions"]:
        raise InputError("The lists are empty. Give at least one prediction and its reference.")
    if blank := [number for number, text in enumerate(given["references"]) if not text.strip()]:
        raise InputError(f"references[{blank[0]}] is blank, and no reference may be blank. Leave that item out.")
    asked = [word.strip() for word in metrics.split(",")] if isinstance(metrics, str) else metrics
    if sources is None and (impossible := [name for name in _NEED_SOURCES if name in asked]):
        raise InputError(f"{impossible[0]} compares a text with what it explains. Pass those texts as `sources`.")

    texts = {str(number): text for number, text in enumerate(given["predictions"])}
    captions = given.get("sources", [""] * len(texts))
    posts = [Post(*fields) for fields in zip(texts, captions, given["references"], strict=True)]
    split = MuseSplit(load_task("muse"), "given", posts, {})
    selection = select(split, metrics, device, without=_NEED_SOURCES if sources is None else ())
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


def score_explanations(
    predictions: Sequence[str],
    references: Sequence[str],
    captions: Sequence[str] | None = None,
    metrics: str | Sequence[str] = "all",
    device: str = "auto",
) -> dict[str, float]:
    return score_texts(predictions, references, captions, metrics, device=device).scores


def _strings(name: str, column: Iterable[str]) -> list[str]:
    is_flat = isinstance(column, Iterable) and getattr(column, "ndim", 1) == 1  # a table would give its column names
    if not is_flat or isinstance(column, str | bytes | Mapping | Set):
        raise InputError(f"{name} must be a list of strings, but is of type {type(column).__name__}.")
    texts = list(column)
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"{name}[{number}] must be a string, but is of type {type(text).__name__}.")
    # Half of a surrogate pair, as from an emoji that was cut in two, would crash the tokenisers.
    return [text.encode(errors="replace").decode() for text in texts]
