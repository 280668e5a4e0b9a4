"""A system that is an OpenAI-compatible chat endpoint."""

import os
import re
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Annotated, Any
from urllib.parse import urlsplit

import requests
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from isicbench import console, files, retries
from isicbench.data.pictures import Picture
from isicbench.errors import InputError, SystemFailure
from isicbench.running.prompts import default_template, prompt_for
from isicbench.running.system import Context, StreamingSystem
from isicbench.submissions.records import shorten
from isicbench.tasks import Item

FIRST_PAUSE = 1.0


@dataclass(frozen=True)
class Settings:
    url: str  # up to, or including, /chat/completions
    model: str
    key_variable: str = ""  # the name of the environment variable that holds the key
    prompt: str = ""
    concurrency: Annotated[int, Field(ge=1, le=256)] = 4
    timeout: PositiveFloat = 120.0
    retries: NonNegativeInt = 5
    image_side: PositiveInt = 768
    pool_images: NonNegativeInt = 4  # from each side of a partition
    body: dict[str, Any] = field(default_factory=lambda: {"temperature": 0, "max_tokens": 100})


class Chat(StreamingSystem[Item]):
    operational_settings = ("key_variable", "concurrency", "timeout", "retries")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.settings = settings = context.parse_settings(Settings)
        try:
            address = urlsplit(settings.url)
        except ValueError:
            address = urlsplit("")
        if address.scheme not in ("http", "https") or not address.hostname or address.username:
            raise InputError("The setting url must be an http(s) address without a user name, such as the API's /v1.")
        path = address.path.rstrip("/").removesuffix("/chat/completions")
        self._url, self._host = address._replace(path=f"{path}/chat/completions").geturl(), address.netloc
        self._key = os.environ.get(settings.key_variable, "").strip()
        if settings.key_variable and not (self._key and self._key.isascii() and self._key.isprintable()):
            # The setting is not repeated, in case the key itself was put there.
            raise InputError("The environment variable that key_variable names holds no key. Export it first.")
        self._stopped = threading.Event()
        self._not_before = 0.0  # shared, so that one Retry-After holds back every thread

    def configuration(self) -> dict[str, Any]:
        """Neither the key nor the address, which may be private, since a submission is published."""
        kept = {name: getattr(self.settings, name) for name in ("model", "image_side", "pool_images", "body")}
        return {**kept, "prompt": self._template, "url_sha256": files.digest(self._url)[:8]}

    def load(self, items: Sequence[Item]) -> None:
        self._template = self.settings.prompt or default_template(items[0])

    def stream(self, work: Sequence[Sequence[Item]]) -> Iterator[Mapping[str, str]]:
        self._stopped.clear()
        failure = None
        with ThreadPoolExecutor(self.settings.concurrency) as threads:
            try:
                asked = {threads.submit(self._answer, item): item for batch in work for item in batch}
                # After a failure, the replies that are under way are paid for, and so still kept.
                for future in as_completed(asked):
                    if error := future.exception():
                        failure = failure or error
                    elif (text := future.result()) is not None:
                        yield {asked[future].id: text}
            finally:
                self._stopped.set()
        if failure:
            raise failure

    def _answer(self, item: Item) -> str | None:
        """None where the run stopped first."""
        try:
            return None if self._stopped.is_set() else self._ask(item)
        except Exception:
            self._stopped.set()
            raise

    def _ask(self, item: Item) -> str | None:
        settings = self.settings
        body = {**settings.body, "model": settings.model, "messages": [{"role": "user", "content": self._parts(item)}]}
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        for pause in (0.0, *retries.backoff(settings.retries, FIRST_PAUSE)):
            if self._stopped.wait(max(pause, self._not_before - time.monotonic())):
                return None
            try:
                reply = requests.post(
                    self._url, json=body, headers=headers, timeout=settings.timeout, allow_redirects=False
                )
            except requests.RequestException as error:
                late = isinstance(error, requests.Timeout)
                cause = f"did not answer in {settings.timeout:g} s" if late else "could not be reached"
                continue
            if reply.status_code == 200:
                return self._text(reply)
            cause = f"answered {reply.status_code}: {self._excerpt(reply)}"
            if reply.status_code == 400 and re.search("content_(filter|policy)", reply.text):
                console.warn(f"The endpoint's content filter refused {item.id}, so its text is empty.")
                return ""
            if not retries.retryable(reply.status_code):
                raise self._failure(f"{cause}, for {item.id}. Check url, model, body and the key")
            if (asked := retries.retry_after(reply.headers)) > retries.LONGEST_RETRY_AFTER:
                raise self._failure(f"asks for a pause of {asked / 60:.0f} minutes. Try again then")
            self._not_before = max(self._not_before, time.monotonic() + asked)
        raise self._failure(f"{cause}, on the last of {settings.retries + 1} tries. Try later, or lower concurrency")

    def _parts(self, item: Item) -> list[dict[str, Any]]:
        parts = [
            *filter(None, [item.image]),
            *item.comparisons(self.settings.pool_images),
            prompt_for(item, self._template),
        ]
        return [self._image(part) if isinstance(part, Picture) else {"type": "text", "text": part} for part in parts]

    def _image(self, picture: Picture) -> dict[str, Any]:
        return {"type": "image_url", "image_url": {"url": picture.data_url(self.settings.image_side)}}

    def _text(self, reply: requests.Response) -> str:
        try:
            choice = reply.json()["choices"][0]
            content = choice["message"]["content"] or ""  # null is a refusal, and scores 0
            if not content and choice.get("finish_reason") == "length":
                raise self._failure("used up its tokens before it answered. Raise max_tokens in the setting body")
            return (content if isinstance(content, str) else "".join(part.get("text", "") for part in content)).strip()
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._failure(f"sent no chat completion, but {self._excerpt(reply)}. Check url") from error

    def _excerpt(self, reply: requests.Response) -> str:
        return shorten(reply.text.replace(self._key, "***") if self._key else reply.text, 200)

    def _failure(self, what: str) -> SystemFailure:
        return SystemFailure(f"{self._host} {what}. Finished work is kept, and the same command resumes.")
