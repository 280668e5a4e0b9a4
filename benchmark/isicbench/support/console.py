"""Notes, warnings and progress. All go to standard error, so that standard output stays parsable."""

import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Control characters move the cursor or recolour a terminal, and direction marks reorder a line.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_SECONDS_BETWEEN_LOG_LINES = 20


def printable(text: str, *, one_line: bool = False) -> str:
    text = _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)
    return text.replace("\n", "\\n") if one_line else text


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 item" or "8,772 items"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shorten(text: str, most: int = 100) -> str:
    """A user's text, truncated to one line of a message."""
    text = text.replace("\n", "\\n")
    return text if len(text) <= most else f"{text[: most - 3]}..."


def short_name(name: str, most: int = 40) -> str:
    """Shorten a system's name by its middle, since long names often differ at the end."""
    name = name.replace("\n", "\\n")
    tail = (most - 3) // 2
    return name if len(name) <= most else f"{name[: most - 3 - tail]}...{name[-tail:]}"


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def warn(message: str) -> None:
    note(f"warning: {message}")


@contextmanager
def progress(description: str, total: float | None, done: float = 0) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar, or in a log file prints a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            bar = bars.add_task(escape(description), total=total, completed=int(done))
            yield lambda amount: bars.advance(bar, amount)
        return

    last_line = time.monotonic()

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LOG_LINES:
            last_line = time.monotonic()
            note(f"{description}: {done:,.0f}" + (f" of {total:,.0f}" if total else ""))

    yield advance
