"""The commands that make predictions: `train`, `run` and `control`."""

import json
import signal
import threading
from pathlib import Path
from typing import Any

import click

import isicbench
from isicbench import workers
from isicbench.cli import options
from isicbench.cli.group import main
from isicbench.cli.scoring import echo_result
from isicbench.errors import Terminated
from isicbench.support import console, outputs


@main.command()
@options.system
@options.system_task
@options.launching
def train(**arguments: Any) -> None:
    """Train a system. After a kill, the same command resumes.

    \b
      isicbench train --system s0 --task isic-cub --profile paper --device cuda
    """
    isicbench.train(**arguments)


def _parse_grid(context: click.Context, option: click.Parameter, lists: tuple[str, ...]) -> dict[str, list[Any]]:
    grid = {}
    for given in lists:
        name, _, values = given.partition("=")
        if not values or name in grid:
            raise click.BadParameter(f"{given!r} is not a new KEY=VALUE,VALUE, such as alpha=1,3,10.")
        try:
            grid[name] = json.loads(values) if values.startswith("[") else [one.strip() for one in values.split(",")]
        except ValueError as error:
            raise click.BadParameter(f'{values!r} is not a JSON list, such as ["a, b", "c"].') from error
    return grid


@main.command()
@options.system
@options.system_task
@click.option("--split", default="test", help="train, val or test. Default: test, and for a sweep val.")
@click.option("--out", type=Path, help="The submission to write, or a sweep's folder. Default: under runs/.")
@options.force
@click.option("--resume", is_flag=True, help="Keep the finished items, even if the system was edited since.")
@click.option("--limit", type=click.IntRange(1), help="Take whole posts or images until there are this many items.")
@click.option("--sample", type=click.IntRange(1), help="Take a fair sample of about this many items.")
@click.option("--sample-seed", type=click.IntRange(0), default=0, show_default=True, help="Draws that sample.")
@click.option(
    "--sweep",
    "grid",
    multiple=True,
    metavar="KEY=A,B,...",
    callback=_parse_grid,
    help="Run each value of a setting, and tabulate them. Repeat it for a grid.",
)
@click.option("--plot", type=Path, metavar="FILE", help="Where a sweep's plot goes. Default: into its folder.")
@click.option(
    "--ablate",
    multiple=True,
    metavar="INPUT",
    help="Run again with the image, caption or partition of another item, and report what the input adds.",
)
@click.option("--trained-against", multiple=True, metavar="SCORE", help="Declare a score that was a training's reward.")
@click.option("--dry-run", is_flag=True, help="Only print the first request, and write a page of what a model sees.")
@options.launching
@options.metrics
@click.option("--no-score", is_flag=True, help="Only write the submission.")
@options.as_json
def run(
    metrics: str, no_score: bool, as_json: bool, grid: dict[str, list[Any]], plot: Path | None, **arguments: Any
) -> None:
    """Predict a split, write the submission and score it. After a kill, the same command resumes.

    \b
      isicbench run --system s1_c_h
      isicbench run --system chat --task isic-puzzles --set url=http://localhost:8000/v1 --set model=NAME
      isicbench run --system s1_c --split val --sample 200 --set alpha=5
      isicbench run --system s1_c_h --task isic-puzzles-mini --ablate partition
      isicbench run --system s1_c_h --sweep alpha=1,3,10
    """
    from isicbench.api.run import preview
    from isicbench.running.system_folder import find_system

    if (plot and not grid) or (grid and no_score):
        raise click.UsageError("--plot needs --sweep, and --sweep cannot go with --no-score.")
    ablate, arguments["trained_against"] = ",".join(arguments.pop("ablate")), ",".join(arguments["trained_against"])
    if grid and ablate:
        raise click.UsageError("--ablate cannot go with --sweep. Choose the settings first, and then ablate that run.")
    if grid and not options.is_given("split"):
        arguments["split"] = "val"
    if arguments.pop("dry_run"):
        arguments["settings"] |= {name: values[0] for name, values in grid.items() if values}
        click.echo(preview(ablate=ablate, **arguments))
        return
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, _terminate)  # so that a system's own processes are stopped too
    is_given = options.is_given("metrics")
    own = None if is_given else find_system(arguments["system"]).manifest.metrics
    if grid:
        if table := isicbench.sweep(grid=grid, plot=plot, metrics=metrics if is_given else own, **arguments):
            click.echo(table.render("json" if as_json else "text"), nl=False)
        return
    finished = isicbench.run(metrics=None if no_score else own or metrics, ablate=ablate, **arguments)
    if as_json and not workers.rank():
        options.echo_json(finished.to_json())
    elif finished.result:
        echo_result(finished.result, "text", arguments["task"])
    if own and finished.result:
        console.note(f"system.toml asks for the metrics `{own}`. `isicbench score {finished.out}` gives them all.")


def _terminate(*_: object) -> None:
    raise Terminated(143)


@main.command()
@click.argument("name")
@click.option("--task", required=True, help="A name or a folder.")
@options.split
@click.option("--out", type=Path, help="Also write its texts as a submission, say for `isicbench compare`.")
@options.force
@options.metrics
@options.device
@click.option("--no-score", is_flag=True, help="Only write the submission.")
@options.as_json
def control(
    name: str, task: str, split: str, out: Path | None, force: bool, no_score: bool, as_json: bool, **scoring: str
) -> None:
    """Make a control's texts from the gold, and score them.

    \b
      isicbench control blind_template --task isic-cub50
      isicbench control copy --task muse --out copy.jsonl --no-score
    """
    from isicbench.scoring.scorer import control_submission, score_control

    if no_score and not out:
        raise click.UsageError("With --no-score, name a file to write with --out.")
    submission = control_submission(isicbench.load_task(task).split(split), name)
    if out:
        made_by = {"command": "control", "name": name, "data": [submission.split.task.name, submission.split.digest]}
        outputs.write(out, submission.encoded(out), made_by, force=force)
        console.note(f"Wrote {console.counted(len(submission.texts), 'text')} to {out}.")
    if not no_score:
        echo_result(score_control(submission, **scoring), "json" if as_json else "text", task)
