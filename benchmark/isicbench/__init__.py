"""Benchmarks for issue-sensitive image captioning (ISIC) and multimodal sarcasm explanation (MuSE).

Names are imported on first use, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from isicbench.api import Run, compare, run, score, train, validate
    from isicbench.errors import InputError, IsicbenchError, MissingResource, SystemFailure
    from isicbench.metrics.base import ItemMetric, Metric
    from isicbench.metrics.columns import Score
    from isicbench.running.system import Context, System
    from isicbench.scoring.comparison import Comparison
    from isicbench.scoring.pairs import TextScores, score_texts
    from isicbench.scoring.results import Result
    from isicbench.sweeps import sweep
    from isicbench.tables import Table, table
    from isicbench.tasks import load_task

__all__ = [
    "Comparison",
    "Context",
    "InputError",
    "IsicbenchError",
    "ItemMetric",
    "Metric",
    "MissingResource",
    "Result",
    "Run",
    "Score",
    "System",
    "SystemFailure",
    "Table",
    "TextScores",
    "compare",
    "load_task",
    "run",
    "score",
    "score_texts",
    "sweep",
    "table",
    "train",
    "validate",
]

# Lightest first.
_MODULES = ("errors", "tasks", "running.system", "metrics.base", "api", "scoring.pairs", "tables", "sweeps")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in __all__:
            for module in (importlib.import_module(f"isicbench.{module}") for module in _MODULES):
                if hasattr(module, name):
                    return getattr(module, name)
        raise AttributeError(f"module 'isicbench' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
