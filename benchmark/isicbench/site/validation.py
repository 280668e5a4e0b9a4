"""The evidence for each score that ranks: its metric's own account, `make validity`'s figures, and the controls."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from isicbench import paths
from isicbench.metrics.registry import families_of
from isicbench.site.views import View

FIGURES = "leaderboard/validity.json"


@dataclass(frozen=True)
class Evidence:
    family: str
    view: View  # the board whose controls are shown
    account: str  # a template; empty where the metric has none
    figures: Any  # None where there are none for this version of the metric


def evidence(views: Sequence[View]) -> list[Evidence]:
    """One for each family, on the first of `views` that it ranks."""
    stored, found = json.loads(paths.shipped(FIGURES).read_text("utf-8")), dict[str, Evidence]()
    for view in views:
        name = ranking_family(view)
        family, own = families_of(view.task).get(name), stored.get(name, {})
        if family and name not in found:
            account = family.validation.read_text("utf-8") if family.validation else ""
            found[name] = Evidence(name, view, account, own["rows"] if own.get("version") == family.version else None)
    return list(found.values())


def ranking_family(view: View) -> str:
    families = families_of(view.task)
    return next((name for name, family in families.items() if family.column(view.task, view.score.name)), "")
