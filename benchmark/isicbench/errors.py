"""Foreseeable failures. Each message names the cause and the next step."""

from collections.abc import Iterable
from difflib import get_close_matches


class IsicbenchError(Exception):
    """Base of the errors that the command line prints without a traceback."""

    exit_status = 1


class SystemFailure(IsicbenchError):
    """A system crashed or returned something that is not one text per item."""

    exit_status = 1


class Regression(IsicbenchError):
    """`isicbench check` found that a stored number moved."""

    exit_status = 1


class InputError(IsicbenchError):
    """A bad call or a bad file."""

    exit_status = 2


class MissingResource(IsicbenchError):
    """Data or a model is not on this machine and could not be fetched."""

    exit_status = 3


def unknown(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`."""
    known = list(choices)
    spelled = {choice.lower(): choice for choice in known}
    hint = "".join(f" Did you mean {spelled[close]}?" for close in get_close_matches(name.lower(), spelled, n=1))
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known) or '(none)'}.")
