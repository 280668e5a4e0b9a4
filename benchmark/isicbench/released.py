"""Keeping a released argument's name working after it is renamed."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def renamed(**new_names: str) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Let a function also take each keyword by its released name, given as `released="new"`."""

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        @functools.wraps(function)
        def accepting(*positional: Any, **keywords: Any) -> Returned:
            return function(*positional, **{new_names.get(name, name): value for name, value in keywords.items()})

        return accepting

    return decorate
