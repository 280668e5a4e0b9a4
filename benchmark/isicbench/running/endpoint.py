"""Asking an OpenAI-compatible endpoint, with the `openai` package's retries, and reading its replies."""

import datetime
import json
import os
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlsplit

from isicbench import retries
from isicbench.data.pictures import Picture
from isicbench.errors import InputError, SystemFailure
from isicbench.submissions.records import shorten

if TYPE_CHECKING:
    import openai

_TAG = "(?:think|thinking|thought|reasoning)"
# Some chat templates open the block themselves, so only its end is in the reply.
_REASONING = re.compile(rf".*(?:</{_TAG}>|\[/THINK\]|◁/think▷)", re.DOTALL)
_OPEN_REASONING = re.compile(rf"\s*(?:<{_TAG}>|\[THINK\]|◁think▷)")
_ANSWER = re.compile(r"\s*<answer>(.*?)(?:</answer>\s*)?", re.DOTALL)
_REJECTED = (400, 413, 422)  # the statuses that can be one request's own fault
_FILTERED = re.compile("content_?(filter|policy)", re.IGNORECASE)
_OLD_PARAMETERS = re.compile(r"max_completion_tokens|unsupported (value|parameter)\W+temperature", re.IGNORECASE)


@dataclass(frozen=True)
class Reply:
    text: str
    ending: str = "finished"  # or cut, by the token limit; filtered; or rejected
    model: str = ""  # as the server names it
    prompt_tokens: int = 0
    completion_tokens: int = 0
    body: dict[str, Any] = field(default_factory=dict)  # the request's fields beside the model and the messages


class ParametersRefused(SystemFailure):
    """How a reasoning model answers `max_tokens` or `temperature`."""


class RequestRejected(SystemFailure):
    """The server will not take this request, though it may take the others."""


def request_json(request: Any, image_side: int | None = None, indent: int | None = None) -> str:
    """Without `image_side`, an image is given by its file's digest."""

    def image(picture: Picture) -> dict[str, Any]:
        address = picture.data_url(image_side) if image_side else f"sha256:{picture.digest}"
        return {"type": "image_url", "image_url": {"url": address}}

    return json.dumps(request, default=image, indent=indent)


class Endpoint:
    def __init__(self, url: str, key_variable: str, timeout: float, retries: int, image_side: int, log: Path) -> None:
        try:
            address = urlsplit(url)
            is_valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or address.username:
            raise InputError("The setting url must be an http(s) address without a user name, such as the API's /v1.")
        self._base = address._replace(path=address.path.rstrip("/").removesuffix("/chat/completions"))
        self.url = self._base._replace(path=f"{self._base.path}/chat/completions").geturl()
        self._key_variable, self._timeout, self._retries = key_variable, timeout, retries
        self._key = os.environ.get(key_variable, "").strip()
        self._image_side, self.log, self._log_lock = image_side, log, threading.Lock()

    @cached_property
    def client(self) -> "openai.OpenAI":
        """Made at the first request, so that a dry run and a cached run need no key."""
        import openai

        if self._key_variable and not (self._key and self._key.isascii() and self._key.isprintable()):
            # The setting is not repeated, in case the key itself was put there.
            raise InputError("The environment variable that key_variable names holds no key. Export it first.")
        return openai.OpenAI(
            api_key=self._key or "none",  # or the package would send OPENAI_API_KEY to any server
            base_url=self._base._replace(query="", fragment="").geturl(),
            default_query=dict(parse_qsl(self._base.query)),
            timeout=self._timeout,
            max_retries=self._retries,
            http_client=openai.DefaultHttpxClient(follow_redirects=False),
        )

    def ask(self, item: str, model: str, messages: list[dict[str, Any]], body: dict[str, Any]) -> Reply:
        import openai

        request = {**body, "model": model, "messages": messages}
        headers: dict[str, Any] = {"Authorization": f"Bearer {self._key}" if self._key else openai.omit}
        if self._base.hostname != "api.openai.com":  # the package reads these from the environment
            headers |= dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.omit)
        tries = f"on the last of {self._retries + 1} tries. Try later, or lower concurrency"
        try:
            raw = self.client.chat.completions.with_raw_response.create(
                model=model,
                messages=json.loads(request_json(messages, self._image_side)),
                extra_body={name: value for name, value in body.items() if name not in ("model", "messages")},
                extra_headers=headers,
            ).text
        except openai.APIStatusError as error:
            status, said = error.status_code, error.response.text
            self._record(item, request, status, said)
            if status == 400 and _FILTERED.search(said):
                return Reply("", "filtered", body=body)
            cause = f"answered {status}: {self._excerpt(said)}"
            if (pause := retries.retry_after(error.response.headers)) > 120:  # the package waits no longer
                raise self._failure(f"asks for a pause of {pause / 60:.0f} minutes. Try again then") from error
            if retries.retryable(status):
                raise self._failure(f"{cause}, {tries}") from error
            if status == 400 and _OLD_PARAMETERS.search(said):
                raise self._failure(f"{cause}, for {item}. Check body", ParametersRefused) from error
            if status in _REJECTED:
                advice = "The log has that request. Check model and body, or go on past it: --set skip_rejected=true"
                raise self._failure(f"{cause}, for {item}. {advice}", RequestRejected) from error
            raise self._failure(f"{cause}, for {item}. Check url, model, body and the key") from error
        except openai.APIConnectionError as error:
            is_late = isinstance(error, openai.APITimeoutError)
            cause = f"did not answer in {self._timeout:g} s" if is_late else "could not be reached"
            self._record(item, request, None, cause)
            raise self._failure(f"{cause}, {tries}") from error
        self._record(item, request, 200, raw)
        try:
            return self._read(json.loads(raw), body)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._failure(f"sent no chat completion, but {self._excerpt(raw)}. Check url") from error

    def _read(self, completion: Mapping[str, Any], body: dict[str, Any]) -> Reply:
        if completion.get("error") and not completion.get("choices"):
            raise self._failure(f"sent an error in place of a reply: {self._excerpt(json.dumps(completion['error']))}")
        if not completion["choices"] and _FILTERED.search(json.dumps(completion)):
            return Reply("", "filtered", body=body)
        choice, usage = completion["choices"][0], completion.get("usage") or {}
        reason, message = str(choice.get("finish_reason")), choice.get("message") or {}
        if reason in ("error", "abort"):
            raise self._failure(f"broke off a reply, with finish_reason {reason}")
        content = message.get("content") or ""
        whole = content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
        text = whole[thought.end() :] if (thought := _REASONING.match(whole)) else whole
        if _OPEN_REASONING.match(text) or (reason == "length" and not text.strip()):
            limit = "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"
            raise self._failure(
                f"used up its token limit ({body.get(limit, 'the default')}) before it answered. Raise it, as in "
                f"--set body.{limit}={max(4096, 4 * int(body.get(limit, 0)))}"
            )
        text = tagged[1] if (tagged := _ANSWER.fullmatch(text)) else text
        is_filtered = _FILTERED.search(reason) or message.get("refusal") or not message
        ending = "cut" if reason == "length" else "filtered" if is_filtered else "finished"
        read, written = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        return Reply(text.strip(), ending, str(completion.get("model") or ""), read, written, body)

    def _record(self, item: str, request: Mapping[str, Any], status: int | None, reply: str) -> None:
        time = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        line = request_json(
            {"time": time, "id": item, "request": request, "status": status, "reply": self._safe(reply)}
        )
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self._log_lock, self.log.open("a", encoding="utf-8") as file:
            file.write(line + "\n")

    def _safe(self, text: str) -> str:
        """A server may repeat the key in an error."""
        return text.replace(self._key, "***") if self._key else text

    def _excerpt(self, text: str) -> str:
        return shorten(self._safe(text), 200)

    def _failure(self, what: str, kind: type[SystemFailure] = SystemFailure) -> SystemFailure:
        return kind(f"{self._base.netloc} {what}. Finished work is kept, and the same command resumes.")
