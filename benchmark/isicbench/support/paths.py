"""Where things live: the cache, the mirror, and the files that ship with the package."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parents[1]


def home() -> Path:
    """The cache for data, features, checkpoints and scores."""
    chosen = os.environ.get("ISICBENCH_HOME")
    return Path(chosen).expanduser().absolute() if chosen else user_cache_path("isicbench")


def mirror() -> Path | None:
    """A read-only folder that is searched before any download."""
    chosen = os.environ.get("ISICBENCH_MIRROR")
    return Path(chosen).expanduser() if chosen else None


def shipped(relative: str) -> Path:
    """A file of the repository's root, which a wheel carries under `shipped/`."""
    in_wheel = _PACKAGE / "shipped"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parent.parent) / relative


def shipped_weights() -> Path:
    """The folder of the reference systems' weights. It lies in their package."""
    in_wheel = _PACKAGE.parent / "isicbench_systems"
    return (in_wheel if in_wheel.is_dir() else shipped("reference_systems/isicbench_systems")) / "weights"
