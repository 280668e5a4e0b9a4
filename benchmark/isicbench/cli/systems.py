"""`isicbench systems` and `isicbench new-system`."""

import shlex
from functools import cache
from pathlib import Path
from typing import Any

import click

from isicbench.cli import options
from isicbench.cli.group import main
from isicbench.support import console


@main.command()
@options.as_json
def systems(as_json: bool) -> None:
    """List the shipped systems, with the tasks that each is for and has weights for.

    \b
      isicbench systems --json
    """
    from isicbench.running.system_folder import find_system, shipped_systems
    from isicbench.tasks import all_tasks

    known = all_tasks()
    is_ready = cache(lambda task, with_images: task.is_ready(with_images))
    listed: dict[str, dict[str, Any]] = {}
    for name, path in shipped_systems().items():
        folder = find_system(path)
        own = (manifest := folder.manifest).preferred(known)
        listed[name] = {
            **{key: getattr(manifest, key) for key in ("description", "uses", "named_by", "kinds")},
            "ready": {task.name: is_ready(task, task.needs_images(manifest.uses)) for task in own},
            "weights": {task.name: folder.weights_on(task) for task in own},
            "shipped_seeds": {task.name: folder.shipped_seed(task) for task in own},
        }
    if as_json:
        options.echo_json(listed)
        return
    indent = max(map(len, listed)) + 2
    for name, entry in listed.items():
        marked = [task if ready else f"{task} (no data)" for task, ready in entry["ready"].items()]
        marked += [f"your own of the kind {kind}" for kind in entry["kinds"]]
        weights_line = f"weights: {_weights(entry['weights'], entry['shipped_seeds'])}"
        if entry["named_by"]:
            weights_line = f"weights: those that you name with --set {entry['named_by']}=NAME"
        lines = [entry["description"], f"tasks: {', '.join(marked)}", weights_line]
        click.echo(name.ljust(indent) + f"\n{' ' * indent}".join(lines))
    click.echo("\nOther settings or another seed need weights of their own.")
    click.echo("To get a task's data: isicbench data prepare TASK")


def _weights(states: dict[str, str | None], seeds: dict[str, int | None]) -> str:
    if not any(states.values()):
        return "pretrained, and downloaded when first needed"
    present = [
        f"{state} for {task}" + (f" with --seed {seeds[task]}" if seeds[task] else "")
        for task, state in states.items()
        if state != "none"
    ]
    return ", ".join(present) or "none yet; `isicbench train` makes them"


@main.command("new-system")
@click.argument("folder", type=Path)
@click.option("--kind", type=click.Choice(["python", "command", "chat"]), default="python", show_default=True)
def new_system(folder: Path, kind: str) -> None:
    """Write a working system to start from: a Python class, a program in any language, or a chat endpoint.

    \b
      isicbench new-system mine && isicbench run --system mine
    """
    from isicbench.running.system_folder import write_system

    written = ", ".join(map(str, write_system(folder.expanduser(), kind)))
    first = "Set its url and model, then try" if kind == "chat" else "Try"
    click.echo(console.printable(f"Wrote {written}. {first}: isicbench run --system {shlex.quote(str(folder))}"))
