"""`isicbench table`."""

from pathlib import Path
from typing import Any

import click

import isicbench
from isicbench.cli import options


@click.command()
@click.argument("systems", metavar="[NAME=]FILE...", nargs=-1)
@options.file_task
@options.file_split
@click.option("--metrics", help="The columns: scores or families, comma-separated. Default: the task's main ones.")
@click.option("--subsets", help="Comma-separated, such as all,ocr. Default: all.")
@click.option("--baseline", metavar="NAME|FILE", help="Mark the scores that differ from this system's.")
@click.option("--paper", metavar="TABLE", help="Beside a paper's table: isic-1 to -3, isic-a2, isic-a3, muse-1 to -4.")
@options.partial
@options.fields
@options.judge
@options.device
@click.option(
    "--format",
    "table_format",
    type=click.Choice(["text", "markdown", "latex", "csv", "json"], case_sensitive=False),
    default="text",
    show_default=True,
)
@click.option("--digits", type=click.IntRange(0, 6), help="Decimals of the scores from 0 to 100.")
@click.option("--caption", default="", help="The table's title.")
@click.option("--label", default="", help="LaTeX's label. Default: tab:results.")
@click.option("--transpose", is_flag=True, help="Give each score a row, and each system a column.")
@click.option("--plot", type=Path, metavar="FILE", help="Draw the intervals, as .pdf, .png or .svg.")
@options.force
def table(table_format: str, plot: Path | None, force: bool, **arguments: Any) -> None:
    """Many systems in one table. Runs of a system under several seeds give a mean ± SD.

    Runs belong together where their headers differ only in the seed, or under one NAME=.

    \b
      isicbench table runs/muse/*.jsonl --baseline exmore --format latex
      isicbench table 'Ours=out/seed*.jsonl' Baseline=old.csv --plot intervals.pdf
      isicbench table --paper isic-1
    """
    from isicbench.reports.plots import check_plot_output

    layout = {name: arguments.pop(name) for name in ("digits", "caption", "label", "transpose")}
    if plot:
        check_plot_output(plot, force=force)
    made = isicbench.table(**arguments)
    click.echo(made.render(table_format, **layout), nl=False)
    if plot:
        made.plot(plot, force=force)
