"""Options that several commands share."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from isicbench.support.devices import DEVICES

_Command = Callable[..., None]


def _parse_settings(context: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} is not KEY=VALUE, such as decoder=plain.")
    return dict(pair.split("=", 1) for pair in pairs)


system = click.option("--system", required=True, help="A folder with a system.toml, or a shipped system's name.")
system_task = click.option("--task", help="A name or a folder. Default: the system's first task that is ready.")
file_task = click.option("--task", help="A name or a folder. Default: from the file's header, or else its ids.")
file_split = click.option("--split", help="Default: from the file's header, or else its ids.")
split = click.option("--split", default="test", show_default=True, help="train, val or test.")
partial = click.option("--partial", is_flag=True, help="Accept missing items. The result is not ranked.")
metrics = click.option(
    "--metrics",
    default="all",
    show_default=True,
    help="Scores, families or Python files, comma-separated; `lexical` is all that need no model.",
)
judge = click.option("--judge", metavar="DIR", help="A chat system that also rates each explanation, as `judge`.")
by = click.option(
    "--by",
    metavar="NAME",
    multiple=True,
    callback=lambda _, __, names: ",".join(names) or None,
    help="Slice by issue, value, species, subset, or a column of an own task.",
)
device = click.option("--device", type=click.Choice(DEVICES), default="auto", show_default=True)
profile = click.option(
    "--profile",
    type=click.Choice(["cpu", "paper"]),
    default="cpu",
    show_default=True,
    help="A model sized for two cores, or the paper's.",
)
seed = click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
settings = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", callback=_parse_settings, help="Change a setting."
)
force = click.option("--force", is_flag=True, help="Replace the output file, whatever it holds.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
table_format = click.option(
    "--format",
    "table_format",
    type=click.Choice(["text", "markdown", "latex", "csv", "json"], case_sensitive=False),
    default="text",
    show_default=True,
    help="How to print the tables.",
)
_id_field = click.option("--id-field", metavar="PATH", help="The ids' field. Default: the one with a split's ids.")
_text_field = click.option("--text-field", metavar="PATH", help="The texts' field, such as choices.0.message.content.")
_order = click.option("--order", type=Path, metavar="FILE", help="For texts without ids: a file with their ids.")


def reading(command: _Command) -> _Command:
    """Add the options of a command that reads predictions."""
    return file_task(file_split(partial(_id_field(_text_field(_order(command))))))


def scoring(command: _Command) -> _Command:
    return metrics(judge(device(command)))


def launching(command: _Command) -> _Command:
    """Add the options of a command that starts a system."""
    return profile(device(seed(settings(command))))


def is_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) != ParameterSource.DEFAULT


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1))


def echo_report(found: Any, lay_out: Callable[[Any], Any], table_format: str) -> None:
    """Print `found` as JSON, or else as the report that `lay_out` makes of it."""
    from isicbench.reports.render import render

    if table_format == "json":
        echo_json(found.to_json())
    else:
        click.echo(render(lay_out(found), table_format).rstrip("\n"))
