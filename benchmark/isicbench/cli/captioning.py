"""`isicbench caption`, `isicbench explain` and `isicbench sarcasm`."""

from pathlib import Path
from typing import Any

import click

from isicbench.cli import options
from isicbench.cli.group import main


@main.command()
@click.argument("target", type=Path)
@click.option("--cell", type=Path, required=True, help="A folder of pictures that are like the target in the issue.")
@click.option("--others", type=Path, required=True, help="A folder of pictures that differ from it in the issue.")
@click.option("--system", default="vlm_s1_c_h", show_default=True, help="A speaker's folder or name.")
@click.option("--task", help="Whose weights a trained speaker uses. Default: its first task.")
@click.option("--explain", "page", type=Path, help="Also write a page that shows how the caption was chosen.")
@options.force
@options.launching
def caption(
    target: Path, cell: Path, others: Path, system: str, task: str | None, page: Path | None, force: bool, **chosen: Any
) -> None:
    """Caption your own picture, by what sets its cell apart from the others.

    \b
      isicbench caption robin.jpg --cell red-breasts/ --others other-birds/
    """
    from isicbench.api.caption import check_traceable, launch_on_pictures, speak

    launched, item = launch_on_pictures(target, cell, others, system, task, chosen)
    if page:
        check_traceable(launched)
    speak(launched, item, page, force)


@main.command()
@click.argument("item_id", metavar="[ID]", required=False)
@click.option("--system", default="s1_c_h", show_default=True, help="A speaker's folder or name.")
@options.system_task
@options.split
@click.option("--out", type=Path, default="explanation.html", show_default=True)
@options.force
@options.launching
def explain(
    item_id: str | None, system: str, task: str | None, split: str, out: Path, force: bool, **chosen: Any
) -> None:
    """Write one page that shows how a speaker chose its caption for an item (by default, the first).

    \b
      isicbench explain 'test/0007.png#color' --task isic-shapes --seed 1
    """
    from isicbench.api.caption import check_traceable, speak, task_item
    from isicbench.running.launch import launch

    check_traceable(launched := launch(system, task, **chosen))
    item = task_item(launched, split, item_id)
    speak(launched, item, out, force, launched.task.split(split).setting(item.id, launched.task.track(launched.uses)))


class _TakesCaption(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if isinstance(error, click.BadParameter):
                raise
            hint = "Put the caption in quotes, and -- before one that starts with a dash."
            raise click.UsageError(f"{error.format_message()}\n{hint}", ctx) from error


@main.command(cls=_TakesCaption)
@click.argument("image", type=Path)
@click.argument("text", metavar="CAPTION")
@click.option("--system", default="bart_context", show_default=True, help="A trained system's folder or name.")
@click.option("--task", help="Whose weights it uses. Default: its first task.")
@options.launching
def sarcasm(image: Path, text: str, system: str, task: str | None, **chosen: Any) -> None:
    """Explain the irony of your own post.

    \b
      isicbench sarcasm snow.jpg "what a lovely spring day"
      isicbench sarcasm snow.jpg -- "-10 degrees, how lovely"
    """
    from isicbench.api.caption import launch_on_post, speak

    speak(*launch_on_post(image, text, system, task, chosen), page=None, force=False)
