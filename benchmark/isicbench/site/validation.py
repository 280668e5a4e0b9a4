"""The evidence for each score that ranks: its metric's own account, `make validity`'s figures, and the controls."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from isicbench.metrics.base import Metric
from isicbench.metrics.registry import families_of, metric_class
from isicbench.site.views import View
from isicbench.support import paths

FIGURES = "leaderboard/validity.json"


@dataclass(frozen=True)
class ScoreEvidence:
    view: View  # the board whose controls are shown
    account: str  # a template; empty where the metric has none
    figures: Any  # None where there are none for this task and this version of the metric


def evidence(views: Sequence[View]) -> dict[str, ScoreEvidence]:
    """Return each task's evidence. Tasks of one class that are ranked by one score share the first's."""
    stored = json.loads(paths.shipped(FIGURES).read_text("utf-8"))
    shared, found = dict[object, ScoreEvidence](), {}
    for view in views:
        task, score = view.task, view.score.name
        family = next((family for family in families_of(task).values() if family.column(task, score)), Metric)
        measured = metric_class(family.figures_of) if family.figures_of else family
        path, own = family.validation(task, score), stored.get(getattr(measured, "family", ""), {})
        # They are measured on the built-in tasks' data, and say nothing of a user's.
        figures = own["rows"] if own.get("version") == measured.version and not task.spec.folder else None
        one = ScoreEvidence(view, path.read_text("utf-8") if path else "", figures)
        found[task.name] = shared.setdefault((type(task), task.spec.folder, score), one)
    return found
