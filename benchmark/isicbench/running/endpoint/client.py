"""Sending one request to an OpenAI-compatible endpoint: its settings and body, with retries and a log."""

import datetime
import json
import os
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

import requests
from pydantic import Field, NonNegativeInt, PositiveFloat

from isicbench.errors import InputError, SystemFailure
from isicbench.running.endpoint.replies import LIMITS, NoAnswer, Reply, read_reply
from isicbench.running.prompting.conversation import ConversationSettings, Messages, request_json
from isicbench.support import console, retries
from isicbench.support.redaction import masked, redacted, secrets_in

_RUN_STATUSES = (401, 402, 404, 405, 407, 408, 429)  # about the key, the address or the quota, and never one item
_FIRST_PAUSE, _FIRST_PAUSE_FOR_QUOTA = 0.5, 4.0  # seconds; with the second, five retries outlast a minute's quota
_LONG_PAUSE = 10.0
_RETRY_DELAY = re.compile(rb'"retryDelay": ?"(\d+(?:\.\d+)?)s"')  # Google's APIs put it in the body
DEFAULTS = {"temperature": 0, "max_tokens": 4096}  # a reasoning model's limit counts its reasoning too


@dataclass(frozen=True)
class ChatSettings(ConversationSettings):
    url: str  # up to, or including, /chat/completions
    model: str
    key_variable: str = ""  # the name of the environment variable that holds the key
    header_variables: dict[str, str] = field(default_factory=dict)  # further headers, each with its variable's name
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4
    timeout: PositiveFloat = 120.0
    retries: NonNegativeInt = 5
    body: dict[str, Any] = field(default_factory=dict)  # over the defaults; null leaves a field out
    cache: bool = True  # False asks again
    skip_rejected: bool | None = None  # whether any number of requests may stay unanswered, or none


class Stopped(Exception):
    """The run ended while a request waited for its next try."""


class Endpoint:
    def __init__(self, settings: ChatSettings, image_side: int, log: Path) -> None:
        try:
            address = urlsplit(settings.url)
            is_valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or address.username:
            raise InputError("The setting url must be an http(s) address without a user name, such as the API's /v1.")
        path = address.path.rstrip("/").removesuffix("/chat/completions")
        self.url, self._host = address._replace(path=f"{path}/chat/completions").geturl(), address.netloc
        bearer = {"Authorization": settings.key_variable} if settings.key_variable else {}
        variables = bearer | settings.header_variables
        self._keys = {header: os.environ.get(variable, "").strip() for header, variable in variables.items()}
        self.secrets = {*self._keys.values(), *secrets_in(settings.body), *secrets_in(settings.url)}
        self.settings, self._image_side, self.log, self._log_lock = settings, image_side, log, threading.Lock()
        self.stopped = threading.Event()

    def ask(self, item: str, messages: Messages, body: dict[str, Any], retry_count: int) -> Reply:
        """Return the answer. Raise NoAnswer for a failure that may be this item's alone, and else SystemFailure."""
        request = {"model": self.settings.model, "messages": messages}
        usual, for_quota = (retries.backoff(retry_count, one) for one in (_FIRST_PAUSE, _FIRST_PAUSE_FOR_QUOTA))
        pauses = zip(usual, for_quota, strict=True)
        tries = f", on the last of {retry_count + 1} tries" if retry_count else ""
        while True:
            try:
                response = self._post({**body, **request})
            except requests.RequestException as error:
                is_late = isinstance(error, requests.ReadTimeout)
                cause = f"did not answer in {self.settings.timeout:g} s" if is_late else "could not be reached"
                self._record(item, request, body, None, cause)
                if not (pause := next(pauses, None)):
                    if is_late:  # a small model may repeat itself until the token limit
                        raise NoAnswer("late", cause + tries, "Raise timeout, or lower body.max_tokens") from error
                    raise self.failure(f"{cause}{tries}. Check url, and that the server runs") from error
                self._wait(pause[0])
                continue
            status, said = response.status_code, masked(response.content.decode(errors="replace"), self.secrets)
            self._record(item, request, body, status, said)
            if status == 200:
                return self._read(said, body)
            if is_temporary := retries.retryable(status) or status == 409:
                in_body = _RETRY_DELAY.search(response.content)
                asked = float(in_body[1]) if in_body else retries.retry_after(response.headers)
                if asked > retries.LONGEST_RETRY_AFTER:
                    raise self.failure(f"asks for a pause of {asked / 60:.0f} minutes. Try again then")
                if pause := next(pauses, None):
                    self._wait(asked if asked > 0 else pause[status == 429])
                    continue
            cause = f"answered {status}: {console.shorten(said, 300)}{tries if is_temporary else ''}"
            if status in _RUN_STATUSES or status < 400:
                advice = "Try later, or lower concurrency" if is_temporary else "Check url, model and the key"
                raise self.failure(f"{cause}. {advice}")
            if is_temporary:
                raise NoAnswer("failed", cause, "The server's own log may say why")
            raise NoAnswer("rejected", cause, "Check model, body and the key", said)

    def failure(self, what: str) -> SystemFailure:
        return SystemFailure(f"{self._host} {what}. Finished work is kept, and the same command resumes.")

    def _post(self, request: Mapping[str, Any]) -> Any:
        if not all(key and key.isascii() and key.isprintable() for key in self._keys.values()):
            # The setting is not repeated, in case the key itself was put there.
            raise InputError("A variable that key_variable or header_variables names holds no key. Export it first.")
        headers = {"Content-Type": "application/json", **self._keys}
        if self.settings.key_variable and "Authorization" not in self.settings.header_variables:
            headers["Authorization"] = f"Bearer {headers['Authorization']}"
        return requests.post(
            self.url,
            data=request_json(request, self._image_side).encode(),
            headers=headers,
            auth=lambda prepared: prepared,  # or requests would send a password from ~/.netrc
            timeout=self.settings.timeout,
            allow_redirects=False,
        )

    def _read(self, said: str, body: dict[str, Any]) -> Reply:
        try:
            return read_reply(json.loads(said, strict=False), body)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self.failure(f"sent no chat completion, but {console.shorten(said, 200)}. Check url") from error

    def _wait(self, seconds: float) -> None:
        if seconds > _LONG_PAUSE:
            console.note(f"{self._host} is busy, so a request waits {seconds:.0f} s.")
        if self.stopped.wait(seconds):
            raise Stopped

    def _record(self, item: str, request: Mapping[str, Any], body: Any, status: int | None, reply: str) -> None:
        time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        logged = {"time": time, "id": item, "request": {**redacted(body), **request}, "status": status, "reply": reply}
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self._log_lock, self.log.open("a", encoding="utf-8") as file:
            file.write(masked(request_json(logged), self.secrets) + "\n")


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
