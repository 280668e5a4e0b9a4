"""`isicbench new-system` and `isicbench new-task`."""

import shlex
from pathlib import Path

import click

from isicbench.support import console


@click.command("new-system")
@click.argument("folder", type=Path)
@click.option("--kind", type=click.Choice(["python", "command", "chat"]), default="python", show_default=True)
def new_system(folder: Path, kind: str) -> None:
    """Write a working system to start from: a Python class, a program in any language, or a chat endpoint.

    \b
      isicbench new-system mine && isicbench run --system mine
    """
    from isicbench.running.new_system import write_system

    written = ", ".join(map(str, write_system(folder.expanduser(), kind)))
    first = "Set its url and model, then try" if kind == "chat" else "Try"
    click.echo(console.printable(f"Wrote {written}. {first}: isicbench run --system {shlex.quote(str(folder))}"))


@click.command("new-task")
@click.argument("folder", type=Path)
@click.option("--kind", help="isic (the default) or explanation.")
def new_task(folder: Path, kind: str | None) -> None:
    """Write a working task to start from, with made-up tables and drawn images.

    \b
      isicbench new-task my-task && isicbench data prepare my-task
    """
    from isicbench.tasks import load_task
    from isicbench.tasks.new_task import write_task

    write_task(folder.expanduser(), kind)
    quoted, name = shlex.quote(str(folder)), load_task(folder).name
    steps = f"Replace its tables and images, and check them with: isicbench data prepare {quoted}"
    click.echo(
        console.printable(f"Wrote the task {name} to {folder}. {steps}\nOther commands take it as --task {quoted}")
    )
