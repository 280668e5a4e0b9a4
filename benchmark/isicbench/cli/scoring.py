"""The commands that read predictions: `validate`, `score`, `compare` and `table`."""

from pathlib import Path
from typing import Any

import click

import isicbench
from isicbench.cli import options
from isicbench.cli.group import main
from isicbench.support import console, files, outputs


@main.command()
@click.argument("predictions", metavar="FILE", type=Path)
@options.reading
@click.option("--out", type=Path, help="Also write it in our own format, which a board takes.")
@options.force
def validate(out: Path | None, force: bool, **arguments: Any) -> None:
    """List every problem in a submission, with line numbers. Loads no model.

    \b
      isicbench validate predictions.jsonl
      isicbench validate batch-output.jsonl --out predictions.jsonl
    """
    from isicbench.submissions.records import SubmissionError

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


@main.command()
@click.argument("predictions", metavar="FILE", type=Path)
@options.reading
@options.scoring
@options.by
@click.option("--items", type=Path, metavar="FILE", help="Write each item's scores, as .jsonl, .csv or .tsv.")
@options.force
@options.table_format
@options.as_json
def score(table_format: str, as_json: bool, **arguments: Any) -> None:
    """Score predictions with 95% intervals, beside the controls and the papers' rows.

    FILE is JSON Lines, JSON, CSV or TSV, with an id and a text for each item; or a log of Inspect.

    \b
      isicbench score predictions.jsonl
      isicbench score predictions.csv --metrics lexical --format latex
      isicbench score predictions.jsonl --items items.csv --by issue
    """
    echo_result(isicbench.score(**arguments), "json" if as_json else table_format, arguments["task"])


@main.command()
@click.argument("first", type=Path)
@click.argument("second", type=Path)
@options.reading
@options.scoring
@click.option("--subset", default="all", show_default=True, help="Compare on one subset, such as ocr.")
@options.by
@click.option("--gaps", type=click.IntRange(0), default=5, show_default=True, help="Posts or images to show.")
@options.table_format
@options.as_json
def compare(table_format: str, as_json: bool, **arguments: Any) -> None:
    """Paired differences (FIRST minus SECOND), p-values, and where the two differ most.

    Either may be the name of a stored baseline.

    \b
      isicbench compare mine.jsonl s1_c --by issue
    """
    from isicbench.reports.score_report import comparison_report

    options.echo_report(isicbench.compare(**arguments), comparison_report, "json" if as_json else table_format)


@main.command()
@click.argument("systems", metavar="[NAME=]FILE...", nargs=-1)
@click.option("--metrics", help="The columns: scores or families, comma-separated. Default: the task's main ones.")
@click.option("--subsets", help="Comma-separated, such as all,ocr. Default: all.")
@options.by
@click.option("--baseline", metavar="NAME|FILE", help="Mark the scores that differ from this one's. It may be stored.")
@click.option("--paper", metavar="TABLE", help="Beside a paper's table: isic-1 to -3, isic-a2, isic-a3, muse-1 to -4.")
@options.reading
@options.judge
@options.device
@options.table_format
@click.option("--digits", type=click.IntRange(0, 6), help="Decimals of the scores from 0 to 100.")
@click.option("--caption", default="", help="The table's title.")
@click.option("--latex-caption", default="", help="The title as LaTeX code, which is not escaped.")
@click.option("--label", default="", help="LaTeX's label. Default: tab:results.")
@click.option("--transpose", is_flag=True, help="Give each score a row, and each system a column.")
@click.option("--plot", type=Path, metavar="FILE", help="Draw the intervals, as .pdf, .png or .svg.")
@options.force
def table(table_format: str, plot: Path | None, force: bool, **arguments: Any) -> None:
    """Many systems in one table. Runs of a system under several seeds give a mean ± SD.

    Runs belong together where their headers differ only in the seed, or under one NAME=. A FILE may be
    the name of a stored baseline.

    \b
      isicbench table runs/muse/*.jsonl --baseline exmore --format latex
      isicbench table 'Ours=out/seed*.jsonl' Baseline=old.csv --plot intervals.pdf
      isicbench table --paper isic-1
    """
    from isicbench.reports.plots import check_plot_output

    layout = {name: arguments.pop(name) for name in ("digits", "caption", "latex_caption", "label", "transpose")}
    if plot:
        check_plot_output(plot, force=force)
    made = isicbench.table(**arguments)
    click.echo(made.render(table_format, **layout), nl=False)
    if plot:
        made.plot(plot, force=force)


def echo_result(result: "isicbench.Result", table_format: str, task: str | None) -> None:
    from isicbench.reports.score_report import score_report
    from isicbench.tasks import load_task, named_task

    options.echo_report(
        result, lambda one: score_report(one, load_task(task) if task else named_task(one.task)), table_format
    )
