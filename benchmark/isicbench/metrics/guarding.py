"""Turning a fault in a user's metric into an error that names the metric, the line and the item."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, cast

import numpy as np

from isicbench.errors import InputError, IsicbenchError, Terminated, is_out_of_memory
from isicbench.metrics.base import Metric
from isicbench.user_code import loading

_METHODS = (
    "__init__ rows rows_within reduce weights depends_on fetch unavailable covers scores details reading warnings"
)


@cache
def guarded(family: type[Metric]) -> type[Metric]:
    """A subclass that guards all that the harness calls, so that no command has to."""

    def guard(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        def called(*arguments: Any, **options: Any) -> Any:
            try:
                return _checked(name, call(*arguments, **options), *arguments)
            except (Exception, SystemExit) as error:
                if isinstance(error, IsicbenchError | Terminated) or is_out_of_memory(error):
                    raise
                raise InputError(
                    f"The metric {family.family} failed in `{name}`: {loading.cause(error)}. Mend it, or leave it out. "
                    "ISICBENCH_TRACEBACK=1 shows the traceback."
                ) from error

        return called

    def inherited(name: str) -> Callable[..., Any]:
        return lambda self, *arguments, **options: getattr(super(subclass, self), name)(*arguments, **options)

    methods = (name for name in _METHODS.split() if callable(getattr(family, name)))
    members: dict[str, Any] = {name: guard(name, inherited(name)) for name in methods}
    members |= {name: staticmethod(guard(name, getattr(family, name))) for name in ("column", "validation")}
    for name in ("names", "signature"):
        if read := getattr(getattr(family, name), "__get__", None):
            members[name] = property(guard(name, read))
    subclass: Any = type(family.__name__, (family,), {**members, "__module__": family.__module__})
    return cast(type[Metric], subclass)


def _checked(name: str, value: Any, *arguments: Any) -> Any:
    """What a method gave, in a form that cannot fail later."""
    if name in ("rows", "weights"):
        return np.asarray(value, dtype=float)
    if name == "details":
        json.dumps(dict(value))
        if taken := sorted(value.keys() & arguments[0].taken_names()):
            raise InputError(f"`details` of {arguments[0].family} would overwrite each item's {taken[0]}. Rename it.")
    return value
