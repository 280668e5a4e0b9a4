"""A system that is an OpenAI-compatible chat endpoint."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from isicbench import workers
from isicbench.running.endpoint.asking import Asker
from isicbench.running.endpoint.client import DEFAULTS, ChatSettings, Endpoint, body_of
from isicbench.running.endpoint.replies import ReplyStore
from isicbench.running.prompting.conversation import Messages, request_json
from isicbench.running.prompting.prompted_system import PromptedSystem
from isicbench.running.system import Context
from isicbench.support import console, files, paths
from isicbench.support.redaction import masked, redacted
from isicbench.tasks import Item

_UNANSWERED_SHARE = 0.1  # of the requests, and at least one
# An answer does not depend on a limit that it did not reach, so stored ones stay valid when the default limit changes.
_DEFAULTS_IN_SIGNATURE = DEFAULTS | {"max_tokens": 100}


class Chat(PromptedSystem):
    operational_settings = (
        "key_variable",
        "header_variables",
        "concurrency",
        "timeout",
        "retries",
        "cache",
        "skip_rejected",
    )

    def __init__(self, context: Context) -> None:
        self.settings = settings = context.parse_settings(ChatSettings)
        super().__init__(context, settings)
        side = self.conversation.image_side
        log = paths.home() / "logs" / f"{context.task}.{re.sub(r'[^A-Za-z0-9.-]+', '_', settings.model)[-80:]}.jsonl"
        self._endpoint = Endpoint(settings, side, log)
        # Of a run's identity, a request holds the item and the prompt, and a reply the served model. This is the rest.
        body = body_of(settings.body, _DEFAULTS_IN_SIGNATURE)
        store = ReplyStore(files.digest([self._endpoint.url, settings.model, body, side, context.seed]))
        self._asker = Asker(self._endpoint, store, self._request)
        self._items: dict[str, Item] = {}  # one for each request

    def configuration(self) -> dict[str, Any]:
        """Ask the server which model answers. The address may be private, so only its digest is recorded."""
        return {
            "model": self.settings.model,
            **super().configuration(),
            "served_model": self._asker.identify(list(self._items)),
            "body": body_of(self.settings.body),
            "url_sha256": files.digest(self._endpoint.url)[:8],
        }

    def load(self, items: Sequence[Item]) -> None:
        super().load(items)
        self.by_request(items)

    def stored_answers(self, requests: Sequence[str]) -> int:
        return len(self._asker.stored(requests))

    def request_text(self, item: Item) -> str:
        request = {**redacted(self._asker.body), "model": self.settings.model, "messages": self.messages(item)}
        return masked(request_json(request, indent=1), self._endpoint.secrets)

    def stream(self, work: Sequence[Sequence[Item]]) -> Iterator[Mapping[str, str]]:
        waiting = self.by_request([item for batch in work for item in batch])
        allowed = self.most_unanswered(len(self._items))
        with closing(self._asker.answers(list(waiting), allowed)) as answers:
            for texts in answers:
                yield {item.id: text for request, text in texts.items() for item in waiting[request]}

    def most_unanswered(self, requests: int) -> int:
        return {None: max(1, int(_UNANSWERED_SHARE * requests)), True: requests, False: 0}[self.settings.skip_rejected]

    def usage(self, items: Sequence[Item]) -> dict[str, Any]:
        asker, requests = self._asker, list(self.by_request(items))
        failed = {request: (one.kind, one.cause) for request in requests if (one := asker.failures.get(request))}
        parts = workers.gather((asker.stored(requests, for_reuse=False), failed, asker.fresh.keys() & requests))
        failures = {request: one for _, own, _ in parts for request, one in own.items()}
        replies = {request: one for own, _, _ in parts for request, one in own.items() if request not in failures}
        fresh, kinds = set().union(*(own for *_, own in parts)), Counter(kind for kind, _ in failures.values())
        read = sum(reply.prompt_tokens for reply in replies.values())
        written = sum(reply.completion_tokens for reply in replies.values())
        if not workers.rank():
            tokens = f" All of them took {read:,} prompt and {written:,} completion tokens." if read or written else ""
            console.note(f"Of {len(replies):,} answers, {len(fresh):,} are new.{tokens}")
            for kind, count in kinds.items():
                cause = next(cause for own_kind, cause in failures.values() if own_kind == kind)
                console.warn(
                    f"{count:,} of {len(self._items):,} requests got no answer, so their texts are empty, and the same "
                    f"command asks again. For one, the server {cause}"
                )
        body = redacted(body_of(self.settings.body))
        changed = next((reply.body for reply in replies.values() if reply.body.keys() != body.keys()), None)
        return {
            "served_models": sorted({reply.model for reply in replies.values()} - {""}),
            "replies": len(replies),
            "prompt_tokens": read,
            "completion_tokens": written,
            "unanswered": len(failures),
            **{"cut": 0, "filtered": 0, **kinds},
            **({} if changed is None else {"body_sent": changed, "left_out": sorted(body.keys() - changed.keys())}),
        }

    def by_request(self, items: Sequence[Item]) -> dict[str, list[Item]]:
        found = super().by_request(items)
        self._items |= {request: own[0] for request, own in found.items()}
        return found

    def _request(self, request: str) -> tuple[str, Messages]:
        return self._items[request].id, self.messages(self._items[request])
