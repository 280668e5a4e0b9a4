"""A build hook that puts into the wheel what `isicbench.support.paths.shipped` reads."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_SHIPPED = (
    "tasks.toml",
    "leaderboard/published.toml",
    "leaderboard/validity.json",
    "leaderboard/results/*/controls/*.json",
    "leaderboard/results/*/entries/*.json",
    "reference_systems/*/system.toml",
    "submissions/reference/*/*",
)


class ShippedFiles(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version != "editable":
            root = Path(self.root)
            for path in (path for pattern in _SHIPPED for path in root.glob(pattern)):
                build_data["force_include"][str(path)] = f"isicbench/shipped/{path.relative_to(root).as_posix()}"
