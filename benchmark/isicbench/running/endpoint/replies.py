"""A chat endpoint's replies: telling an answer from all else, and storing the answers."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from isicbench.submissions.model_output import answer_in
from isicbench.submissions.records import MAX_TEXT_CHARACTERS
from isicbench.support import files, paths
from isicbench.support.cache import ArrayCache
from isicbench.support.console import shorten
from isicbench.support.formats import from_fields

LIMITS = ("max_tokens", "max_completion_tokens")


@dataclass(frozen=True)
class Reply:
    text: str  # with any reasoning that the server left in
    model: str = ""  # as the server names it
    prompt_tokens: int = 0
    completion_tokens: int = 0  # with those of hidden reasoning
    body: dict[str, Any] = field(default_factory=dict)  # the request's fields beside the model and the messages


@dataclass
class NoAnswer(Exception):
    """A request got no answer. Only the other requests can show whether that is its own fault or the run's."""

    kind: str  # rejected, failed, late, filtered, cut or empty
    cause: str  # it follows the server's name
    advice: str
    refusal: str = ""  # the whole text with which the server rejected it


def read_reply(completion: Mapping[str, Any], body: dict[str, Any]) -> Reply:
    if completion.get("error") or completion["choices"] == []:
        said = shorten(json.dumps(completion.get("error") or completion), 200)
        raise NoAnswer("failed", f"sent an error in place of a reply: {said}", "Try again")
    choice, usage = completion["choices"][0], completion.get("usage") or {}
    reason, message = str(choice.get("finish_reason")).lower(), choice.get("message") or {}
    content = message.get("content") or ""
    text = (content if isinstance(content, str) else "".join(part.get("text", "") for part in content)).strip()
    if reason in ("length", "max_tokens", "model_length"):
        name = next((name for name in LIMITS if name in body), LIMITS[0])
        advice = f"Raise it, as in --set body.{name}={max(4096, 4 * int(body.get(name, 4096)))}"
        raise NoAnswer("cut", f"reached the token limit ({body.get(name, 'its own')}) before it had answered", advice)
    if reason in ("error", "abort"):
        raise NoAnswer("failed", f"broke off a reply, with finish_reason {reason}", "Try again")
    if reason.startswith(("content_filter", "refusal", "safety")) or message.get("refusal"):
        raise NoAnswer(
            "filtered", "refused to answer, or filtered the reply", "Check the prompt and the content filter"
        )
    if not (answer := answer_in(text)):
        if text or message.get("reasoning_content") or message.get("reasoning"):
            raise NoAnswer("empty", "sent reasoning and no answer", "Check the server's reasoning parser and template")
        raise NoAnswer("empty", "sent an empty reply", "Check the prompt and the server's chat template")
    if len(answer) > MAX_TEXT_CHARACTERS:
        raise NoAnswer("cut", f"sent an answer of {len(answer):,} characters", "Ask for a short one")
    read, written, total = (int(usage.get(f"{name}_tokens") or 0) for name in ("prompt", "completion", "total"))
    return Reply(text, str(completion.get("model") or ""), read, max(written, total - read), body)


class ReplyStore:
    """Answers by request and served model. They are paid for, so they lie outside the folder that is safe to delete."""

    def __init__(self, signature: str) -> None:
        self._stored = ArrayCache("chat", signature, paths.home() / "replies")
        if (earlier := ArrayCache("chat", signature, paths.home() / "cache")).path.exists():
            with files.locked(self._stored.path):
                self._stored.absorb(earlier)

    def get(self, requests: Collection[str]) -> dict[str, dict[str, Reply]]:
        found = {}
        for request, array in self._stored.get(sorted(requests)).items():
            stored = json.loads(array.item())
            # A store from `cache/` has one reply to a request, which may be no answer.
            listed = stored if isinstance(stored, list) else [stored] if stored["ending"] == "finished" else []
            replies = (from_fields(Reply, one) for one in listed)
            found[request] = {reply.model: reply for reply in replies if answer_in(reply.text)}
        return found

    def add(self, request: str, reply: Reply) -> None:
        replies = self.get([request]).get(request, {}) | {reply.model: reply}
        self._stored.put([(request, np.array(json.dumps(list(map(asdict, replies.values()))).encode()))])
