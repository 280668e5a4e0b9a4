"""The tasks for Inspect, which finds them here through an entry point. They need the `inspect` extra."""

from collections.abc import Sequence
from typing import Any

import inspect_ai
from inspect_ai._util.error import PrerequisiteError
from rich.markup import escape

from isicbench.errors import IsicbenchError
from isicbench.inspect.adapter import inspect_task
from isicbench.support.console import printable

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
        # Inspect's -T splits a text at its commas.
        texts = {name: ",".join(map(str, value)) for name, value in settings.items() if isinstance(value, list)}
        try:
            return inspect_task(task, split, sample, uses, metrics, device, trained_against, settings | texts)
        except IsicbenchError as error:  # Inspect prints any other kind of error with a traceback
            raise PrerequisiteError(escape(printable(str(error)))) from error

    return inspect_ai.task(name=name)(make)


muse = _registered("muse", "muse")
isic_puzzles = _registered("isic_puzzles", "isic-puzzles")
