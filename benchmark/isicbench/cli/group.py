"""The group that holds every command, and turns errors into exit statuses."""

import gc
import io
import os
import sys
from typing import Any

import click

from isicbench import __version__
from isicbench.errors import IsicbenchError, explained, is_out_of_memory
from isicbench.support import console


class _Commands(click.Group):
    """Turns expected errors into a message and an exit status."""

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a legacy code page must not end a run
        gc.set_threshold(50_000)  # reading a split makes millions of small objects and no cycles
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            console.note("Interrupted. The same command carries on from the finished work.")
            ctx.exit(130)
        except Exception as error:
            if os.environ.get("ISICBENCH_TRACEBACK") or not (failure := _expected(error)):
                raise
            console.note(f"error: {failure}")
            ctx.exit(failure.exit_status)


def _expected(error: Exception) -> IsicbenchError | None:
    if is_out_of_memory(error):
        return IsicbenchError(
            "Out of memory. Close other programs, or try --device cpu or --metrics lexical. Finished work is kept."
        )
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        return explained(error)
    return error if isinstance(error, IsicbenchError) else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="isicbench")
def main() -> None:
    """Benchmarks for issue-sensitive image captioning (ISIC) and multimodal sarcasm explanation (MuSE).

    \b
      isicbench run --system s1_c_h        run a reference system and score it
      isicbench score predictions.jsonl    score your own predictions

    Exit status: 0 done, 1 a system or a check failed, 2 bad call or bad input, 3 data or a model is missing.
    """
