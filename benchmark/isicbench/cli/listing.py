"""`isicbench tasks` and `isicbench systems`."""

from typing import TYPE_CHECKING, Any

import click

from isicbench.cli import options

if TYPE_CHECKING:
    from isicbench.tasks import Task


@click.command()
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


def _task_state(task: "Task[Any]") -> dict[str, Any]:
    return {
        "title": task.spec.title,
        "kind": task.kind,
        "test_items": task.spec.splits["test"].items,
        "can_score": task.can_score(),
        "can_run": task.can_run(),
    }


@click.command()
@options.as_json
def systems(as_json: bool) -> None:
    """List the shipped systems, with the tasks that each is for and has weights for.

    \b
      isicbench systems --json
    """
    from isicbench.running.system_folder import find_system, shipped_systems
    from isicbench.tasks import all_tasks

    known = all_tasks()
    states = {task.name: _task_state(task) for task in known}
    listed: dict[str, dict[str, Any]] = {}
    for name, path in shipped_systems().items():
        folder = find_system(path)
        manifest = folder.manifest
        needed = {
            task.name: "can_run" if task.needs_images(manifest.uses) else "can_score"
            for task in manifest.preferred(known)
        }
        ready = {task: states[task][state] for task, state in needed.items()}
        weights = {task.name: folder.weights_on(task) for task in manifest.preferred(known)}
        listed[name] = {
            "description": manifest.description,
            "uses": manifest.uses,
            "named_by": manifest.named_by,
            "kinds": manifest.kinds,
            "ready": ready,
            "weights": weights,
            "shipped_seeds": {task.name: folder.shipped_seed(task) for task in manifest.preferred(known)},
        }
    if as_json:
        options.echo_json(listed)
        return
    indent = max(map(len, listed)) + 2
    for name, entry in listed.items():
        marked = [task if is_ready else f"{task} (no data)" for task, is_ready in entry["ready"].items()]
        marked += [f"your own of the kind {kind}" for kind in entry["kinds"]]
        weights_line = f"weights: {_weights(entry['weights'], entry['shipped_seeds'])}"
        if entry["named_by"]:
            weights_line = f"weights: those that you name with --set {entry['named_by']}=NAME"
        lines = [entry["description"], f"tasks: {', '.join(marked)}", weights_line]
        click.echo(name.ljust(indent) + f"\n{' ' * indent}".join(lines))
    click.echo(
        "\nOther settings or another seed need weights of their own.\nTo get a task's data: isicbench data prepare TASK"
    )


def _weights(states: dict[str, str | None], seeds: dict[str, int | None]) -> str:
    if not any(states.values()):
        return "pretrained, and downloaded when first needed"
    present = [
        f"{state} for {task}" + (f" with --seed {seeds[task]}" if seeds[task] else "")
        for task, state in states.items()
        if state != "none"
    ]
    return ", ".join(present) or "none yet; `isicbench train` makes them"
