"""`isicbench validate`, `isicbench score` and `isicbench compare`."""

from pathlib import Path
from typing import Any

import click

import isicbench
from isicbench.cli import options
from isicbench.support import console


@click.command()
@click.argument("predictions", metavar="FILE", type=Path)
@options.file_task
@options.file_split
@options.partial
@options.fields
@click.option("--out", type=Path, help="Also write it in our own format, which a board takes.")
@options.force
def validate(out: Path | None, force: bool, **arguments: Any) -> None:
    """List every problem in a submission, with line numbers. Loads no model.

    \b
      isicbench validate predictions.jsonl
      isicbench validate batch-output.jsonl --out predictions.jsonl
    """
    from isicbench.submissions.records import SubmissionError
    from isicbench.support import files, outputs

    try:
        submission = isicbench.validate(**arguments)
    except SubmissionError as error:
        raise isicbench.InputError(error.listing()) from error
    split = submission.split
    count = f"{len(submission.texts):,} of {len(split.ids):,} items"
    click.echo(console.printable(f"{arguments['predictions']} is valid: {split.task.name} {split.name}, {count}."))
    if out:
        made_by = {"command": "validate", "predictions": files.digest(dict(submission.texts))}
        outputs.write(out, submission.encoded(out), made_by, force=force)
        console.note(f"Wrote {out}.")


@click.command()
@click.argument("predictions", metavar="FILE", type=Path)
@options.file_task
@options.file_split
@options.metrics
@options.partial
@options.fields
@options.judge
@options.device
@click.option("--items", type=Path, metavar="FILE", help="Write each item's scores, as .jsonl, .csv or .tsv.")
@options.force
@options.table_format
@options.as_json
def score(table_format: str, as_json: bool, **arguments: Any) -> None:
    """Score predictions with 95% intervals, beside the controls and the papers' rows.

    FILE is JSON Lines, JSON, CSV or TSV, with an id and a text for each item.

    \b
      isicbench score predictions.jsonl
      isicbench score predictions.csv --metrics lexical --format latex
      isicbench score predictions.jsonl --items items.csv
    """
    result = isicbench.score(**arguments)
    if as_json:
        options.echo_json(result.to_json())
    else:
        echo_result(result, table_format, arguments["task"])


@click.command()
@click.argument("first", type=Path)
@click.argument("second", type=Path)
@options.file_task
@options.file_split
@options.metrics
@options.partial
@options.fields
@options.judge
@options.device
@click.option("--subset", default="all", show_default=True, help="Compare on one subset, such as ocr.")
@click.option("--gaps", type=click.IntRange(0), default=5, show_default=True, help="Posts or images to show.")
@options.table_format
@options.as_json
def compare(table_format: str, as_json: bool, **arguments: Any) -> None:
    """Paired differences (FIRST minus SECOND), p-values, and where the two differ most.

    \b
      isicbench compare mine.jsonl submissions/reference/isic-cub50/s1_c.jsonl.gz
    """
    from isicbench.reports.comparison_report import comparison_report
    from isicbench.reports.render import render

    comparison = isicbench.compare(**arguments)
    if as_json:
        options.echo_json(comparison.to_json())
    else:
        click.echo(render(comparison_report(comparison), table_format), nl=False)


def echo_result(result: "isicbench.Result", table_format: str, task: str | None = None) -> None:
    from isicbench.reports.render import render
    from isicbench.reports.score_report import score_report
    from isicbench.tasks import load_task, named_task

    click.echo(
        render(score_report(result, load_task(task) if task else named_task(result.task)), table_format), nl=False
    )
