"""A chat request's fields beside the model and the messages: the defaults, and what to try if one is refused."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from isicbench.errors import InputError
from isicbench.running.endpoint.replies import LIMITS

DEFAULTS = {"temperature": 0, "max_tokens": 4096}  # a reasoning model's limit counts its reasoning too


def body_of(given: Mapping[str, Any], defaults: Mapping[str, Any] = DEFAULTS) -> dict[str, Any]:
    """Return the defaults with the user's fields. A null leaves one out; TOML has none, so "null" does too."""
    if given.get("stream"):
        raise InputError("Replies are read whole, so the setting body cannot ask for a stream. Leave that out.")
    body = {**defaults, **({"max_tokens": None} if "max_completion_tokens" in given else {}), **given}
    return {name: value for name, value in body.items() if value not in (None, "null")}


def limit_of(body: Mapping[str, Any]) -> Any:
    return next((body[name] for name in LIMITS if name in body), None)


def alternatives(body: Mapping[str, Any], given: Mapping[str, Any], refusals: str) -> Iterator[dict[str, Any]]:
    """Yield bodies without the defaults that the refusals name or quote, the smallest change first.

    What the user set is never left out. A limit may move to its newer name, whose models take no temperature.
    """
    named = set(re.findall(r"\w+", refusals.lower()))
    rest = {name: value for name, value in body.items() if name not in LIMITS}
    limits = [{name: body[name] for name in LIMITS if name in body}]
    if "max_tokens" in body and "max_completion_tokens" in named:
        limits.append({"max_completion_tokens": body["max_tokens"]})
    if named.intersection([*LIMITS, str(limit_of(body))]) and given.keys().isdisjoint(LIMITS):
        limits.append({})
    yield from (rest | limit for limit in limits)
    if "temperature" not in given:
        rest.pop("temperature", None)
        yield from (rest | limit for limit in limits if "temperature" in named or "max_completion_tokens" in limit)
