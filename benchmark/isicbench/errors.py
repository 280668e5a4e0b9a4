"""Expected errors. Each message names the cause and the next step."""

import errno
import re
from collections.abc import Iterable
from difflib import get_close_matches


class IsicbenchError(Exception):
    """Base of the errors that the command line prints without a traceback."""

    exit_status = 1


class SystemFailure(IsicbenchError):
    """A system crashed or returned something that is not one text per item."""


class Regression(IsicbenchError):
    """`isicbench check` or `selftest` found that a number moved."""


class InputError(IsicbenchError):
    """A bad call or a bad file."""

    exit_status = 2


class MissingResource(IsicbenchError):
    """Data or a model is not on this machine and could not be fetched."""

    exit_status = 3


class Terminated(SystemExit):
    """The process got SIGTERM. Any other SystemExit inside a system is that system's failure."""


def is_out_of_memory(error: BaseException) -> bool:
    """torch raises a RuntimeError, whose wording depends on the device."""
    in_torch = isinstance(error, RuntimeError) and re.search("out of memory|can't allocate memory", str(error))
    return isinstance(error, MemoryError) or bool(in_torch)


def explained(error: OSError) -> InputError:
    """The cause of a failed read or write, with the next step."""
    step = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Check that path and its permissions"
    place = f"{error.filename}: " if error.filename else ""
    return InputError(
        f"{place}{error.strerror or error}. {step} (ISICBENCH_HOME moves the cache), then run the command again."
    )


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`."""
    known = list(choices)
    spelled = {choice.lower(): choice for choice in known}
    hint = "".join(f" Did you mean {spelled[close]}?" for close in get_close_matches(name.lower(), spelled, n=1))
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known) or '(none)'}.")
