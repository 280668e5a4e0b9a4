"""A system that is an OpenAI-compatible chat endpoint."""

import json
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from isicbench import console, files, paths
from isicbench.cache import ArrayCache
from isicbench.errors import InputError
from isicbench.running.endpoint import Endpoint, ParametersRefused, Reply, RequestRejected, request_json
from isicbench.running.prompts import prompt_for
from isicbench.running.system import Context, PromptedSystem
from isicbench.tasks import Item

_DEFAULT_BODY = {"temperature": 0, "max_tokens": 100}
_REASONING_TOKENS = 4096  # a reasoning model's limit counts its reasoning too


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
    body: dict[str, Any] = field(default_factory=dict)  # over the defaults; null leaves a field out
    system_prompt: str = ""
    shots: NonNegativeInt = 0
    cache: bool = True  # False asks again
    skip_rejected: bool = False  # a request that the server rejects gets an empty text


class Chat(PromptedSystem[Item]):
    operational_settings = ("key_variable", "concurrency", "timeout", "retries", "cache", "skip_rejected")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.settings = settings = context.parse_settings(Settings)
        self.shots, self._body = settings.shots, _body_of(settings.body)
        log = paths.home() / "logs" / f"{context.task}.{re.sub(r'[^A-Za-z0-9.-]+', '_', settings.model)[-80:]}.jsonl"
        limits = settings.timeout, settings.retries, settings.image_side
        self._endpoint = Endpoint(settings.url, settings.key_variable, *limits, log)
        # Another seed asks again, since its replies should be another sample.
        same = [self._endpoint.url, settings.model, self._body, settings.image_side, context.seed]
        self._cache = ArrayCache("chat", files.digest(same))
        self._is_reasoning, self._stopped = False, threading.Event()
        self._sent: set[str] = set()

    def configuration(self) -> dict[str, Any]:
        """Neither the key nor the address, which may be private, since a submission is published."""
        names = ("model", "image_side", "pool_images", "system_prompt", "shots")
        kept = {name: getattr(self.settings, name) for name in names}
        address = files.digest(self._endpoint.url)[:8]
        return {**kept, "body": self._body, "prompt": self._template, "url_sha256": address}

    def load(self, items: Sequence[Item]) -> None:
        first = items[0]
        self._template = self.settings.prompt or first.comparison_prompt()
        prompt_for(first, self._template)
        for name, text in first.prompt_fields().items():
            if text and f"{{{name}}}" in first.default_prompt() and not re.search(r"\{\w+\}", self._template):
                console.warn(f"The prompt has no {{{name}}}, so the model is not told it.")

    def preview(self, items: Sequence[Item]) -> str:
        keys = set(map(self._key_of, items))
        new = len(keys) - len(self._reusable(keys))
        console.note(f"This is the first of {len(keys):,} requests; {new:,} are not in the cache. None was sent.")
        request = {**self._body, "model": self.settings.model, "messages": self._messages(items[0])}
        return request_json(request, indent=1)

    def stream(self, work: Sequence[Sequence[Item]]) -> Iterator[Mapping[str, str]]:
        waiting: dict[str, list[Item]] = defaultdict(list)  # items with the same request share its reply
        for item in (item for batch in work for item in batch):
            waiting[self._key_of(item)].append(item)
        if known := self._reusable(set(waiting)):
            yield {item.id: reply.text for key, reply in known.items() for item in waiting.pop(key)}
        if not waiting:
            return
        _ = self._endpoint.client  # a missing key is reported before any request
        console.note(f"Requests and replies are logged in {self._endpoint.log}.")
        self._stopped.clear()
        failure = None
        with ThreadPoolExecutor(self.settings.concurrency) as threads:
            try:
                asked = {threads.submit(self._answer, key, items[0]): items for key, items in waiting.items()}
                # After a failure, the replies that are under way are paid for, and so still kept.
                for future in as_completed(asked):
                    if error := future.exception():
                        failure = failure or error
                    elif reply := future.result():
                        yield {item.id: reply.text for item in asked[future]}
            finally:
                self._stopped.set()
        if failure:
            raise failure

    def usage(self, items: Sequence[Item]) -> dict[str, Any]:
        replies = self._cached(set(map(self._key_of, items))).values()
        endings = Counter(reply.ending for reply in replies)
        read, written = sum(one.prompt_tokens for one in replies), sum(one.completion_tokens for one in replies)
        tokens = f" They took {read:,} prompt and {written:,} completion tokens." if read or written else ""
        console.note(f"Of {len(replies):,} replies, {len(self._sent):,} are new.{tokens}")
        of_all = f"of {len(replies):,} replies"
        if endings["cut"]:
            console.warn(
                f"{endings['cut']:,} {of_all} were cut at the token limit. Raise it with --set body.max_tokens=N."
            )
        if endings["filtered"]:
            console.warn(f"{endings['filtered']:,} {of_all} were refused or filtered, so their texts are empty or cut.")
        if endings["rejected"]:
            console.warn(f"{endings['rejected']:,} requests were rejected, so their texts are empty. The log says why.")
        changed = next((reply.body for reply in replies if reply.body != self._body), None)
        return {
            "served_models": sorted({reply.model for reply in replies} - {""}),
            "replies": len(replies),
            "prompt_tokens": read,
            "completion_tokens": written,
            "cut": endings["cut"],
            "filtered": endings["filtered"],
            **({"rejected": endings["rejected"]} if endings["rejected"] else {}),
            **({} if changed is None else {"body_sent": changed}),
        }

    def _answer(self, key: str, item: Item) -> Reply | None:
        """None where the run stopped first."""
        if self._stopped.is_set():
            return None
        try:
            reply = self._ask_or_skip(item)
            self._cache.put([(key, np.array(json.dumps(asdict(reply)).encode()))])
        except Exception:
            self._stopped.set()
            raise
        self._sent.add(key)
        return reply

    def _ask_or_skip(self, item: Item) -> Reply:
        try:
            return self._ask(item)
        except RequestRejected:
            if not self.settings.skip_rejected:
                raise
            return Reply("", "rejected", body=self._body)

    def _ask(self, item: Item) -> Reply:
        request = item.id, self.settings.model, self._messages(item)
        adapted = _for_reasoning(self.settings.body)
        if not self._is_reasoning:
            try:
                return self._endpoint.ask(*request, self._body)
            except ParametersRefused:
                if adapted == self._body:
                    raise
            was_known, self._is_reasoning = self._is_reasoning, True
            if not was_known:
                console.note(
                    f"The model refuses max_tokens or temperature, so requests now have {json.dumps(adapted)}."
                )
        return self._endpoint.ask(*request, adapted)

    def _messages(self, item: Item) -> list[dict[str, Any]]:
        """With pictures in place of their parts, which `request_json` makes."""
        messages: list[dict[str, Any]] = []
        if self.settings.system_prompt:
            messages.append({"role": "system", "content": self.settings.system_prompt})
        for example, answer in self.examples_for(item):
            messages += [self._question(example), {"role": "assistant", "content": answer}]
        return [*messages, self._question(item)]

    def _question(self, item: Item) -> dict[str, Any]:
        shown = [*filter(None, [item.image]), *item.comparisons(self.settings.pool_images)]
        parts = [*shown, prompt_for(item, self._template)]
        content = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
        return {"role": "user", "content": content}

    def _key_of(self, item: Item) -> str:
        return files.digest(request_json(self._messages(item)))

    def _reusable(self, keys: set[str]) -> dict[str, Reply]:
        """A rejected request cost nothing, and the server may take it now."""
        cached = self._cached(keys) if self.settings.cache else {}
        return {key: reply for key, reply in cached.items() if reply.ending != "rejected"}

    def _cached(self, keys: set[str]) -> dict[str, Reply]:
        return {key: Reply(**json.loads(stored.item())) for key, stored in self._cache.get(sorted(keys)).items()}


def _body_of(given: Mapping[str, Any], defaults: Mapping[str, Any] = _DEFAULT_BODY) -> dict[str, Any]:
    """TOML has no null, so the text "null" stands for it."""
    if given.get("stream"):
        raise InputError("Replies are read whole, so the setting body cannot ask for a stream. Leave that out.")
    body = {**defaults, **({"max_tokens": None} if "max_completion_tokens" in given else {}), **given}
    return {name: value for name, value in body.items() if value not in (None, "null")}


def _for_reasoning(given: Mapping[str, Any]) -> dict[str, Any]:
    """A temperature that the user set stays, so that its refusal is reported."""
    limit = given.get("max_tokens", _REASONING_TOKENS)
    return _body_of({**given, "max_tokens": None}, {"max_completion_tokens": limit})
