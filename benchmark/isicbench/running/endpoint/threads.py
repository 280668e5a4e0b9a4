"""Sending requests side by side, so that an interruption loses no reply that is paid for."""

import threading
from collections.abc import Callable, Generator, Sequence
from queue import SimpleQueue
from typing import TypeVar

from isicbench.errors import Terminated
from isicbench.support import console

RequestT = TypeVar("RequestT")
ResultT = TypeVar("ResultT")


def as_finished(
    send: Callable[[RequestT], ResultT], requests: Sequence[RequestT], concurrency: int, stopped: threading.Event
) -> Generator[tuple[RequestT, ResultT | Exception], None, None]:
    """Yield each request with its result or its error. When it ends early, it waits for those under way.

    The threads are daemons, unlike an executor's, so that a second Ctrl-C ends the process.
    """
    waiting, finished = list(reversed(requests)), SimpleQueue[tuple[RequestT, ResultT | Exception]]()
    lock = threading.Lock()

    def work() -> None:
        while True:
            with lock:
                if stopped.is_set() or not waiting:
                    return
                request = waiting.pop()
            try:
                finished.put((request, send(request)))
            except Exception as error:
                finished.put((request, error))

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(concurrency, len(requests)))]
    try:
        for thread in threads:
            thread.start()
        for _ in requests:
            yield finished.get()
    except BaseException as error:
        stopped.set()
        if (busy := [thread for thread in threads if thread.is_alive()]) and not isinstance(error, Terminated):
            under_way = console.counted(len(busy), "request")
            console.note(f"Waiting for {under_way} under way, to keep the replies. Ctrl-C ends that.")
            for thread in busy:
                thread.join()
        raise
