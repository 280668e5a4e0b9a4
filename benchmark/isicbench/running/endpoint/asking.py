"""Getting one served model's answers to many requests, and telling an item's failure from the run's.

Services word their errors in many ways, so this goes by what happens. An error that hits some requests while the
server answers others is theirs, and one that hits every request is the run's.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from multiprocessing.pool import ThreadPool
from typing import Any

from isicbench.data.pictures import Picture
from isicbench.errors import SystemFailure, Terminated
from isicbench.running.endpoint.client import Endpoint, alternatives, body_of, limit_of
from isicbench.running.endpoint.replies import LIMITS, NoAnswer, Reply, ReplyStore
from isicbench.running.prompting.conversation import Messages
from isicbench.support import console
from isicbench.support.redaction import masked, redacted

_FAILURES_IN_A_ROW = 8  # after so many, the run may be at fault
_SERVER_ERRORS_IN_A_ROW = 2  # each has been retried already


@dataclass
class Asker:
    """Gets the answers to requests, each of which is named by the digest of its messages."""

    endpoint: Endpoint
    store: ReplyStore
    request: Callable[[str], tuple[str, Messages]]  # gives an item's id, for the log, and the messages

    def __post_init__(self) -> None:
        self.settings = self.endpoint.settings
        self.body = body_of(self.settings.body)
        self.served: str | None = None
        self.fresh: dict[str, Reply] = {}
        self.failures: dict[str, NoAnswer] = {}

    def identify(self, requests: Sequence[str]) -> str:
        """Return the model that answers now, from one fresh request: if possible, one that has to be sent anyway."""
        if self.served is not None:
            return self.served
        console.note(f"Requests and replies are logged in {self.endpoint.log}.")
        stored = self.store.get(requests) if self.settings.cache else {}
        for is_stored in (False, True):
            own, failures = [key for key in requests if bool(stored.get(key)) == is_stored], []
            # Neighbours may share an image, and with it the cause of a failure.
            for key in own[:: len(own) // _FAILURES_IN_A_ROW + 1]:
                try:
                    return self._adopt_body(self._ask(key)).model
                except NoAnswer as failure:
                    failures.append(self.failures.setdefault(key, failure))
                if _too_many(failures):
                    break
        raise self._failure_of_the_run(next(reversed(self.failures)))

    def stored(self, requests: Sequence[str], *, for_reuse: bool = True) -> dict[str, Reply]:
        """Return the answers of the model that answers now, or before that is known, of any."""
        found = {}
        for key, replies in self.store.get(requests).items() if self.settings.cache or not for_reuse else ():
            for reply in replies.values():
                same_limit = self.settings.body.keys().isdisjoint(LIMITS) or limit_of(reply.body) == limit_of(self.body)
                if self.served in (None, reply.model) and same_limit:
                    found[key] = replace(reply, text=masked(reply.text, self.endpoint.secrets))
        return {key: self.fresh[key] for key in requests if key in self.fresh} | found

    def answers(self, requests: Sequence[str], most_failures: int) -> Generator[dict[str, str], None, None]:
        """Yield texts by request. Those that failed come last, and empty, once the run is known to be sound."""
        self.identify(requests)
        known = self.stored(requests)
        yield {key: reply.text for key, reply in known.items()}
        waiting = [key for key in requests if key not in known and key not in self.failures]
        unconfirmed: list[NoAnswer] = []
        self.endpoint.stopped.clear()
        with closing(self._ask_all(waiting)) as results:
            for key, result in results:
                if isinstance(result, Reply):
                    unconfirmed.clear()
                    yield {key: result.text}
                elif isinstance(result, NoAnswer):
                    unconfirmed.append(result)
                    self.failures[key] = result
                    if _too_many(unconfirmed):
                        self._check_that_others_are_answered()
                        unconfirmed.clear()
                    self._check_count(most_failures)
                else:
                    raise result
        if failed := [key for key in requests if key in self.failures and key not in known]:
            self._check_that_others_are_answered()
            self._check_count(most_failures)
            yield dict.fromkeys(failed, "")

    def _ask_all(self, keys: Sequence[str]) -> Generator[tuple[str, Any], None, None]:
        """Yield each request with its reply or its error. On an early end, wait for the replies that are paid for."""

        def attempt(key: str) -> tuple[str, Reply | Exception | None]:
            try:
                return key, None if self.endpoint.stopped.is_set() else self._ask(key)
            except Exception as error:
                return key, error

        # Its threads are daemons, unlike an executor's, so that a second Ctrl-C ends the process.
        with ThreadPool(self.settings.concurrency) as pool:
            try:
                yield from pool.imap_unordered(attempt, keys)
            except BaseException as error:
                self.endpoint.stopped.set()
                if not isinstance(error, Terminated):
                    console.note("Waiting for any requests under way, to keep their replies. Ctrl-C ends that.")
                    pool.close()
                    pool.join()
                raise

    def _adopt_body(self, reply: Reply) -> Reply:
        """Send the other requests as the server took this one, so that they need not be refused first."""
        if reply.body.keys() != self.body.keys():
            self.body = {name: self.body.get(name, limit_of(self.body)) for name in reply.body}
            console.note(f"The server refused a default, so the requests' body is now {reply.body}.")
        return reply

    def _ask(self, key: str) -> Reply:
        reply = self._send(key)
        self.served = reply.model if self.served is None else self.served
        # A stored answer that is in use stays, so that a repeated run gives the same texts.
        if reply.model != self.served or not self.settings.cache or key not in self.stored([key]):
            self.store.add(key, reply)
        self._check_model(reply)
        self.fresh[key] = reply
        return reply

    def _send(self, key: str) -> Reply:
        """After a rejection, try the request without each default that it names."""
        item, messages = self.request(key)
        body, tried, refusals = self.body, [], ""
        while True:
            try:
                reply = self.endpoint.ask(item, messages, body, self.settings.retries)
            except NoAnswer as failure:
                tried.append(body)
                refusals += f" {failure.refusal}"
                untried = [one for one in alternatives(self.body, self.settings.body, refusals) if one not in tried]
                if not (failure.refusal and untried):
                    raise
                body = untried[0]
            else:
                return replace(reply, body=redacted(body))

    def _check_model(self, reply: Reply) -> None:
        if reply.model != self.served:
            raise self.endpoint.failure(
                f"answered as {self.served or 'no model'}, and then as {reply.model or 'no model'}. A run takes the "
                "texts of one model, so serve or name only one"
            )

    def _check_that_others_are_answered(self) -> None:
        """Send again a request that was answered, since the server, the key or the credit may have failed since."""
        key = next(iter(self.fresh))
        try:
            self._check_model(self._send(key))
        except NoAnswer as failure:
            self.failures[key] = failure
            raise self._failure_of_the_run(key) from failure

    def _check_count(self, most: int) -> None:
        if len(self.failures) > most:
            key, failure = next(reversed(self.failures.items()))
            raise self.endpoint.failure(
                f"gave no answer to {console.counted(len(self.failures), 'request')}, and at most {most:,} may stay "
                f"empty. For {self.request(key)[0]}, it {failure.cause}. {failure.advice}. If those items cannot be "
                "answered, --set skip_rejected=true leaves them all empty"
            )

    def _failure_of_the_run(self, key: str) -> SystemFailure:
        failure, (item, messages) = self.failures[key], self.request(key)
        advice, last = failure.advice, messages[-1]["content"]
        if failure.kind in ("rejected", "failed") and any(isinstance(part, Picture) for part in last):
            words = [{"role": "user", "content": [part for part in last if not isinstance(part, Picture)]}]
            with suppress(NoAnswer, SystemFailure):
                self.endpoint.ask(item, words, self.body, 0)
                advice = (
                    "It answers the same request without images. So serve a model that takes them, send fewer or "
                    "smaller ones (partition, shots, image_side), or take image out of `uses`"
                )
        return self.endpoint.failure(f"answers no request. For {item}, it {failure.cause}. {advice}")


def _too_many(failures: Sequence[NoAnswer]) -> bool:
    server_errors = sum(failure.kind in ("failed", "late") for failure in failures)
    return len(failures) >= _FAILURES_IN_A_ROW or server_errors >= _SERVER_ERRORS_IN_A_ROW
