"""The tasks for Inspect, which finds them here through an entry point. They need the `inspect` extra."""

from collections.abc import Sequence
from typing import Any

import inspect_ai

from isicbench.inspect.adapter import inspect_task

_Words = str | Sequence[str]


def _registered(name: str, default: str) -> Any:
    def make(
        task: str = default,
        split: str = "test",
        sample: int | None = None,
        uses: _Words = (),
        metrics: _Words = (),
        device: str = "auto",
        trained_against: _Words = (),
        **settings: Any,
    ) -> inspect_ai.Task:
        """`task` is any task's name or folder. Further arguments are the conversation's settings, such as shots."""
        return inspect_task(task, split, sample, uses, metrics, device, trained_against, settings)

    return inspect_ai.task(name=name)(make)


muse = _registered("muse", "muse")
isic_puzzles = _registered("isic_puzzles", "isic-puzzles")
