"""`isicbench leaderboard build` and `isicbench check`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

import isicbench
from isicbench.cli import options
from isicbench.cli.group import main
from isicbench.errors import InputError, MissingResource, Regression
from isicbench.support import console

_root = click.option("--root", type=Path, default=".", help="The folder that holds submissions/. Default: this one.")


@main.group()
def leaderboard() -> None:
    """Score the submissions, and render the site."""


@leaderboard.command()
@_root
@click.option("--out", type=Path, help="The folder for the site. Default: leaderboard/site under the root.")
@click.option("--task", "tasks", multiple=True, help="Add the task in this folder. May be repeated.")
@click.option("--with-data", is_flag=True, help="Add images, captions and references. For local use only.")
@click.option("--rescore", is_flag=True, help="Score everything again, and bypass the cache.")
@click.option("--repository", metavar="URL", help="For the site's links. Default: the workflow's, or git's remote.")
@options.device
def build(root: Path, out: Path | None, tasks: tuple[str, ...], rescore: bool, device: str, **site: Any) -> None:
    """Score what is new or changed under submissions/, store the results, and render a static site.

    With the stored results up to date, it needs no data and no model.

    \b
      isicbench leaderboard build
      isicbench leaderboard build --with-data --out ~/private-board
    """
    from isicbench.board.state import Board
    from isicbench.board.stored import locked_results
    from isicbench.board.updating import update
    from isicbench.site.building import build_site, check_replaceable
    from isicbench.site.repository import find_repository
    from isicbench.support import cache

    out = (out or root / "leaderboard" / "site").expanduser()
    check_replaceable(out)
    find_repository(root, site["repository"])  # a bad address is refused before minutes of scoring
    own_tasks = [isicbench.load_task(task) for task in tasks]
    with locked_results(root.expanduser()):
        board = Board(root.expanduser(), own_tasks)
        with cache.bypassed() if rescore else nullcontext():
            update(board, device, rescore=rescore)
        if not board.entries:
            console.note(
                f"There is no file in {root / 'submissions'}, so the site has controls and reported rows only."
            )
        build_site(board, out, **site)
    submissions = console.counted(len(board.entries), "submission")
    click.echo(console.printable(f"Built the site, with {submissions}: {out / 'index.html'}"))


@main.command()
@_root
@click.option("--task", "tasks", multiple=True, help="Recompute this task only: a name or a folder. May be repeated.")
@click.option("--full", is_flag=True, help="Recompute every metric of every entry.")
@click.option("--strict", is_flag=True, help="Also fail where data or a model is missing.")
@options.device
def check(root: Path, tasks: tuple[str, ...], full: bool, strict: bool, device: str) -> None:
    """Fail if a stored result, a split or a speaker's predictions have moved.

    \b
      isicbench check
      isicbench check --full --strict
    """
    from isicbench.board import checking, submitted

    if strict and not submitted.submitted_files(root.expanduser()):
        raise InputError(
            f"{root / submitted.FOLDER} holds no submission, so --strict would pass with no entry checked. "
            "Run it in a checkout, or name one with --root."
        )
    findings = checking.check(root.expanduser(), tasks, full=full, device=device)
    unchecked = [*findings.unchecked, *findings.elsewhere]
    for verdict, lines in (("ok", findings.passed), ("not checked", unchecked), ("FAILED", findings.failed)):
        for line in lines:
            click.echo(console.printable(f"{verdict}: {line}"))
    counts = f"{len(findings.passed)} passed, {len(findings.failed)} failed, {len(unchecked)} not checked"
    if findings.failed:
        raise Regression(
            f"{counts}. If a change is meant, raise the version of its metric or task, or run the system again; "
            "then run `isicbench leaderboard build` (with --rescore for a changed control)."
        )
    if strict and findings.unchecked:
        raise MissingResource(f"{counts}. Prepare the data that is named above, or leave out --strict.")
    click.echo(f"{counts}.")
