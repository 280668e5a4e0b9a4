"""Finding the scores that a model was trained against, in the logs that TRL leaves beside its weights."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from isicbench.scoring.training_rewards import REWARD_PREFIX

_LOGGED = re.compile(rf'"rewards/{REWARD_PREFIX}(\w+)/mean"'.encode())


def logged_rewards(settings: Iterable[Any]) -> list[str]:
    """Return the rewards of `isicbench.reward` in each folder that a setting names, and in its checkpoints."""
    named = (os.path.expanduser(value) for value in settings if isinstance(value, str | Path) and value)  # noqa: PTH111
    folders = [Path(name) for name in named if os.path.isdir(name)]  # noqa: PTH112 (pathlib raises on a long text)
    patterns = ("trainer_state.json", "checkpoint-*/trainer_state.json")
    logs = (path for folder in folders for pattern in patterns for path in folder.glob(pattern))
    return sorted({score.decode() for path in logs for score in _LOGGED.findall(path.read_bytes())})
