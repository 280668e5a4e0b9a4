"""Scoring explanations against references that come with them, and belong to no frozen split."""

from collections.abc import Sequence

from isicbench.data.more import Post
from isicbench.errors import InputError
from isicbench.metrics import select
from isicbench.metrics.base import Floats
from isicbench.scoring.results import rounded
from isicbench.scoring.scorer import metric_rows
from isicbench.tasks import load_task
from isicbench.tasks.muse.split import MuseSplit

_NEED_CAPTIONS = ("rewrite", "copy_rate")


def score_explanations(
    predictions: Sequence[str],
    references: Sequence[str],
    captions: Sequence[str] | None = None,
    metrics: str | Sequence[str] = "all",
    device: str = "auto",
) -> dict[str, float]:
    """`rewrite` takes its chance term from the references given, so it is the board's only on a whole split."""
    columns = [list(predictions), list(references), [""] * len(references) if captions is None else list(captions)]
    if not columns[0] or len(set(map(len, columns))) > 1:
        counts = ", ".join(str(len(column)) for column in columns)
        raise InputError(f"There must be as many predictions, references and captions, and not none; found {counts}.")
    if not all(isinstance(text, str) for column in columns for text in column) or not all(map(str.strip, columns[1])):
        raise InputError("Every prediction, reference and caption must be a string, and no reference may be blank.")
    texts = {str(number): text for number, text in enumerate(columns[0])}
    posts = [Post(*fields) for fields in zip(texts, columns[2], columns[1], strict=True)]
    split = MuseSplit(load_task("muse"), "given", posts, {})
    selection = select(split, metrics, device, without=_NEED_CAPTIONS if captions is None else ())
    scores: dict[str, Floats] = {}
    for metric, rows in zip(selection.metrics, metric_rows(selection, list(texts), texts), strict=True):
        scores.update(metric.reduce(rows.sum(0)))
    return {name: rounded(scores[name]) for name in selection.names}
