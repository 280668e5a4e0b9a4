"""`isicbench.sweep`: one system under a grid of settings, with a table and a plot of the trade-off."""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from isicbench import workers
from isicbench.api.run import default_stem
from isicbench.api.score import validate
from isicbench.api.table import Table, columns_for
from isicbench.errors import InputError
from isicbench.reports import plots
from isicbench.running.launch import launch
from isicbench.running.runner import check_output, choose_items, run_system
from isicbench.scoring.results import WHOLE
from isicbench.scoring.runs import SystemRun
from isicbench.scoring.tabulating import tabulate
from isicbench.submissions.identity import Identity
from isicbench.support import console, files
from isicbench.tasks import TaskArgument


def sweep(
    system: str | os.PathLike[str],
    grid: Mapping[str, Sequence[Any]],
    task: TaskArgument | None = None,
    split: str = "val",
    *,
    out: str | os.PathLike[str] | None = None,
    plot: str | os.PathLike[str] | None = None,
    limit: int | None = None,
    sample: int | None = None,
    sample_seed: int = 0,
    profile: str = "cpu",
    device: str = "auto",
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    metrics: str | Sequence[str] | None = None,
    force: bool = False,
    resume: bool = False,
) -> Table | None:
    """Run every combination of the values in `grid`, into the folder `out`. Ranks other than 0 return None."""
    start, fixed, points = Path.cwd(), settings or {}, _points(grid)
    if both := fixed.keys() & grid.keys():
        raise InputError(f"{min(both)} is both set and swept. Leave it out of one.")
    # All are started first, so that a bad value is reported before any work.
    first = launch(Path(system), task, profile, device, seed, {**fixed, **next(iter(points.values()))})
    runs = [launch(Path(system), first.task, profile, device, seed, {**fixed, **point}) for point in points.values()]
    if split not in first.task.spec.splits and split == "val":
        raise InputError(f"A sweep chooses settings on val, which {first.task.name} lacks. Add it, or name a --split.")
    frozen = first.task.split(split)
    items = choose_items(first, frozen, limit, sample, sample_seed)
    identities = [run.identity(frozen, items) for run in runs]
    if len(set(identities)) < len(runs) and not grid.keys() & set(first.system.operational_settings):
        raise InputError("Two points of the sweep have the same settings. List each value once.")
    folder = (
        Path(out).expanduser() if out else default_stem(first, frozen, files.digest([*map(Identity.known, identities)]))
    )
    if folder.is_file():
        raise InputError(f"A sweep writes several files, and {folder} is a file. Name a folder with --out.")
    targets = [start / folder / _file_name(point) for point in points.values()]
    picture = Path(plot).expanduser() if plot else folder / "trade-off.png"
    if not workers.rank():
        plots.check_plot_output(start / picture, force=force)
    for target, identity in zip(targets, identities, strict=True):
        check_output(target, identity, force=force)
    selection = None if workers.rank() else columns_for(frozen, metrics, device)

    current = None
    for name, target in zip(points, targets, strict=True):
        console.note(f"Running {name}")
        current = runs.pop(0).reusing_model_of(current) if current else runs.pop(0)
        run_system(current, frozen, items, lambda _: target, force=force, resume=resume)  # noqa: B023 (called at once)
    if not selection:
        return None
    counts = f"{console.counted(len(targets), 'file')} of {console.counted(len(items), 'prediction')}"
    console.note(f"Wrote {counts} to {folder}.")
    written = (SystemRun(validate(target, first.task, partial=True), target) for target in targets)
    scores = tabulate({name: [run] for name, run in zip(points, written, strict=True)}, selection, [WHOLE], None)
    plots.plot_trade_off(
        scores, picture if start == Path.cwd() else start / picture, len([*grid.values()][-1]), force=force
    )
    return Table(scores)


def _points(grid: Mapping[str, Sequence[Any]]) -> dict[str, dict[str, Any]]:
    """Return each combination of settings by its name. The last setting varies fastest."""
    for name, values in grid.items() or [("a setting", ())]:
        if isinstance(values, str) or not values or len(set(map(str, values))) < len(values):
            raise InputError(f"A sweep needs a list of different values for {name}, as in --sweep alpha=1,3,10.")
    points = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    names = [", ".join(f"{name}={value}" for name, value in point.items()) for point in points]
    return dict(zip(names if len(set(names)) == len(names) else map(str, points), points, strict=True))


def _file_name(point: Mapping[str, Any]) -> str:
    """A point that cannot be spelt without ambiguity, on any file system, is named by its digest."""
    pairs = [f"{name}={value}" for name, value in point.items()]
    is_plain = all(re.fullmatch(r"[a-z0-9_.]+=[a-z0-9_.+-]+", pair) for pair in pairs) and len("_".join(pairs)) <= 120
    return f"{','.join(pairs) if is_plain else files.digest(pairs)[:12]}.jsonl"
