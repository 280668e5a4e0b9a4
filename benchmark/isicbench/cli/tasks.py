"""The commands for tasks: `tasks`, `new-task`, `data prepare` and `data export`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import isicbench
from isicbench.cli import options
from isicbench.cli.group import main
from isicbench.errors import InputError
from isicbench.support import console


@main.command()
@options.as_json
def tasks(as_json: bool) -> None:
    """List the tasks, and what is ready.

    \b
      isicbench tasks --json
    """
    from isicbench.tasks import all_tasks

    listed = {task.name: _task_state(task) for task in all_tasks()}
    if as_json:
        options.echo_json(listed)
        return
    indent = max(map(len, listed)) + 2
    for name, state in listed.items():
        size = f"{state['test_items']:,} test items" if state["test_items"] else "items from the files given"
        click.echo(f"{name:<{indent}}{state['title']}; {size}")
        ready = "ready" if state["can_run"] else "ready to score; no images" if state["can_score"] else "not ready"
        click.echo(f"{'':<{indent}}{ready}" + ("" if state["can_run"] else f": isicbench data prepare {name}"))


def _task_state(task: "isicbench.Task") -> dict[str, Any]:
    return {
        "title": task.spec.title,
        "kind": task.kind,
        "test_items": task.spec.splits["test"].items,
        "can_score": task.can_score(),
        "can_run": task.can_run(),
    }


@main.command("new-task")
@click.argument("folder", type=Path)
@click.option("--kind", help="isic (the default) or explanation.")
def new_task(folder: Path, kind: str | None) -> None:
    """Write a working task to start from, with made-up tables and drawn images.

    \b
      isicbench new-task my-task && isicbench data prepare my-task
    """
    from isicbench.tasks.new_task import write_task

    write_task(folder.expanduser(), kind)
    quoted, name = shlex.quote(str(folder)), isicbench.load_task(folder).name
    steps = f"Replace its tables and images, and check them with: isicbench data prepare {quoted}"
    click.echo(console.printable(f"Wrote the task {name} to {folder}. {steps}"))
    click.echo(console.printable(f"Other commands take it as --task {quoted}"))


@main.group()
def data() -> None:
    """Get a task's data, or export its inputs."""


@data.command()
@click.argument("task_name", metavar="TASK")
@click.option("--from", "origin", type=Path, help="A folder or archive to search before any download.")
@click.option("--no-images", is_flag=True, help="Leave out the images. Scoring does not need them.")
@click.option("--metrics", default="all", show_default=True, help="The metrics whose models to fetch, or `none`.")
@click.option("--pin", is_flag=True, help="For a task in a folder: record its digests, so that a change is refused.")
@options.settings
def prepare(
    task_name: str, origin: Path | None, no_images: bool, metrics: str, settings: dict[str, str], pin: bool
) -> None:
    """Download or copy a task's data, verify it, and fetch what its metrics need. TASK is a name or a folder.

    \b
      isicbench data prepare isic-cub50
      isicbench data prepare muse --from ~/datasets
      isicbench data prepare isic-vqa --set table=mine.csv --set min_cell=2
    """
    from isicbench.metrics.selection import select
    from isicbench.tasks.manifest import write_pins

    task = isicbench.load_task(task_name).with_settings(settings)
    origin = origin and origin.expanduser()
    task.prepare(origin, images=not no_images)
    for name in task.spec.splits:
        split = task.split(name)
        click.echo(f"{task.name} {name}: {len(split.ids):,} items, digest {split.digest[:12]}")
    if pin:
        click.echo(console.printable(f"Pinned the digests in {write_pins(task)}."))
    if metrics != "none":
        select(task.split("test"), metrics, origin=origin)
    if task.can_run():
        click.echo(f"{task.name} is ready to score and to run.")
        return
    if not no_images:
        missing = task.missing_pictures()
        count = console.counted(len(missing), "image")
        console.warn(f"Could not find {count}, such as {missing[0].relative_to(task.image_files.path)}.")
    click.echo(f"{task.name} is ready to score. Running a system that uses images needs all of them.")


@data.command()
@click.argument("task_name", metavar="TASK")
@click.option("--split", default="test", help="train, val or test. Default: test, and for messages train.")
@click.option("--out", type=Path, required=True, help="The JSON Lines file to write.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["inputs", "messages"]),
    default="inputs",
    show_default=True,
    help="messages are the conversations that `run` sends, with the answers of train and val.",
)
@click.option("--sealed", is_flag=True, help="Give opaque ids, and copy the images under opaque names beside the file.")
@click.option("--uses", multiple=True, help="With --sealed or messages: the inputs to write, separated by commas.")
@options.settings
@options.force
def export(
    task_name: str,
    split: str,
    out: Path,
    form: str,
    sealed: bool,
    uses: Sequence[str],
    settings: dict[str, str],
    force: bool,
) -> None:
    """Write a split's inputs, without gold, for a system that runs elsewhere; or its conversations, for training.

    \b
      isicbench data export muse --split test --out inputs.jsonl
      isicbench data export isic-cub50 --sealed --uses image,issue-name --out inputs.jsonl
      isicbench data export isic-puzzles --format messages --out runs/train.jsonl
    """
    from isicbench.api.export import export_inputs, export_messages, export_sealed_inputs

    task, inputs = isicbench.load_task(task_name), [name for names in uses for name in names.replace(",", " ").split()]
    out = out.expanduser()
    if form == "messages":
        if sealed:
            raise InputError("A conversation holds no id and no file's name, so it needs no --sealed. Leave that out.")
        export_messages(task.split(split if options.is_given("split") else "train"), inputs, settings, out, force=force)
    elif settings:
        raise InputError("--set changes a conversation. Add --format messages, or leave it out.")
    elif sealed != bool(inputs):
        raise InputError(f"--sealed and --uses go together. The inputs of {task.name} are {', '.join(task.inputs)}.")
    elif sealed:
        export_sealed_inputs(task.split(split), task.given(inputs), out, force=force)
    else:
        export_inputs(task.split(split), out, force=force)
