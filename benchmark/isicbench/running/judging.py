"""What `--judge` adds to a command's metrics."""

import os
from pathlib import Path
from typing import Any

from isicbench.errors import InputError
from isicbench.metrics.base import Metric
from isicbench.metrics.registry import fits
from isicbench.tasks import Split


def judges(system: str | os.PathLike[str] | None, split: Split) -> list[Metric[Any]]:
    if system is None:
        return []
    from isicbench.metrics.muse.judge import Judge
    from isicbench.running.rater import ChatRater

    if not fits(Judge, split.task):
        raise InputError(f"A judge rates explanations, and {split.task.name} has none. Leave out --judge.")
    return [Judge(split, ChatRater(Path(system).expanduser(), split))]
