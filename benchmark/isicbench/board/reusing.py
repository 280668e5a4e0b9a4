"""Reusing stored neural scores, which take minutes, when only another metric has changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from isicbench.board.stored import StoredResult
from isicbench.metrics.base import Metric
from isicbench.metrics.selection import Selection
from isicbench.scoring.scorer import join_signature, signatures
from isicbench.tasks import Split


def reusing(
    earlier: StoredResult | None, split: Split, selection: Selection, score: Callable[[Selection], StoredResult]
) -> StoredResult:
    """What `score(selection)` gives. `earlier` is an outdated result for the same texts."""
    parts = signatures(split, selection)
    kept = [metric for metric in selection.metrics if earlier and _still_holds(earlier, metric, parts)]
    if not earlier or not kept or len(kept) == len(selection.metrics):
        return score(selection)
    rest = [metric for metric in selection.metrics if metric not in kept]
    fresh = score(replace(selection, metrics=rest, names=[name for metric in rest for name in metric.names]))

    def merged(then: dict[str, Any], now: dict[str, Any]) -> dict[str, Any]:
        both = {name: then[name] for metric in kept for name in metric.names if name in then} | now
        return {name: both[name] for name in selection.names if name in both}

    subsets = {
        name: replace(subset, scores=merged(earlier.result.subsets[name].scores, subset.scores))
        for name, subset in fresh.result.subsets.items()
    }
    result = replace(fresh.result, scores=merged(earlier.result.scores, fresh.result.scores), subsets=subsets)
    items = {part: merged(getattr(earlier.items, part), getattr(fresh.items, part)) for part in ("values", "weights")}
    return replace(
        fresh,
        result=replace(result, signature=join_signature(parts), signatures=parts),
        items=replace(fresh.items, values=items["values"], weights=items["weights"]),
    )


def _still_holds(earlier: StoredResult, metric: Metric[Any], parts: dict[str, str]) -> bool:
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
