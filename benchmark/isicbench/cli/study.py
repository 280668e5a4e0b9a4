"""`isicbench study design` and `isicbench study analyse`."""

import shlex
from pathlib import Path
from typing import Any

import click

import isicbench
from isicbench.cli import options
from isicbench.cli.group import main
from isicbench.support import console


@main.group()
def study() -> None:
    """Design a blinded human evaluation after the papers', and analyse its answers."""


@study.command()
@click.argument("predictions", metavar="FILE...", nargs=-1, required=True, type=Path)
@click.option("--out", type=Path, required=True, help="A new folder, for what the raters get.")
@click.option("--key", "key_path", type=Path, help="The file that unblinds. Default: OUT.key.json, beside the folder.")
@click.option("--control", "controls", multiple=True, help="Add a control as a condition, such as human.")
@click.option("--units", type=click.IntRange(1), help="Images or posts. Default: 110 for ISIC, 50 for MuSE.")
@click.option("--raters", type=click.IntRange(1), help="Default: 105 for ISIC, 25 for MuSE.")
@click.option("--per-rater", type=click.IntRange(1), help="For ISIC, the items on one form. Default: 13.")
@options.file_task
@options.file_split
@options.partial
@options.seed
def design(predictions: tuple[Path, ...], out: Path, key_path: Path | None, task: str | None, **given: Any) -> None:
    """Write a form for each rater and a table for crowd platforms, with each FILE as one condition.

    A size that is left out is the paper's, or less where the items are too few.

    \b
      isicbench study design s0.jsonl s1_c.jsonl --control human --out birds
    """
    from isicbench.study.design import design
    from isicbench.study.forms import write_study
    from isicbench.study.protocol import Sizes

    submissions = [isicbench.validate(path, task, given["split"], partial=given["partial"]) for path in predictions]
    sizes = Sizes(given["units"], given["raters"], given["per_rater"])
    key = design(submissions, given["controls"], sizes, given["seed"])
    key_path = key_path or Path(f"{out.resolve() if out.name in ('', '..') else out}.key.json")
    write_study(key, submissions[0].split, out, key_path)
    raters = len({trial.rater for trial in key.trials})
    own_task = f" --task {shlex.quote(task)}" if task and submissions[0].split.task.spec.folder else ""
    report = (
        f"Wrote {console.counted(raters, 'form')} to {out / 'forms'}, and {console.counted(len(key.trials), 'trial')} "
        f"to {out / 'crowd.csv'} (crowd-html.csv has them escaped, for an HTML template).\n"
        f"Keep {key_path} from the raters. Then: isicbench study analyse {shlex.quote(str(key_path))} ANSWERS{own_task}"
    )
    click.echo(console.printable(report))


@study.command()
@click.argument("key_path", metavar="KEY", type=Path)
@click.argument("answers", nargs=-1, required=True, type=Path)
@click.option("--partial", is_flag=True, help="Go on where answers are missing, and say how many.")
@click.option("--task", help="The task's folder, for a task of your own.")
@options.metrics
@options.device
@options.table_format
@options.as_json
def analyse(
    key_path: Path, answers: list[Path], partial: bool, table_format: str, as_json: bool, **scoring: Any
) -> None:
    """Give the papers' tables, and each metric's agreement with the ratings.

    ANSWERS are the files that the forms saved, filled-in crowd tables, or folders of them.

    \b
      isicbench study analyse birds.key.json answers/
    """
    from isicbench.study.analysis import analyse, study_report
    from isicbench.study.answers import read_ratings
    from isicbench.study.key import Key

    key = Key.load(key_path)
    analysis = analyse(key, read_ratings(key, answers, partial=partial), **scoring)
    options.echo_report(analysis, study_report, "json" if as_json else table_format)
