"""Writing the folder of a new system."""

from pathlib import Path

from isicbench.errors import InputError
from isicbench.support import files


def write_system(folder: Path, kind: str) -> list[Path]:
    """The files written. None that exists is replaced."""
    starter = Path(__file__).with_name("starters") / kind
    targets = {folder / path.name.removesuffix(".txt"): path for path in sorted(starter.iterdir())}
    if taken := [target for target in targets if target.exists()]:
        raise InputError(f"{taken[0]} exists already. Name a new folder.")
    for target, path in targets.items():
        files.write_bytes(target, path.read_bytes())
    return list(targets)
