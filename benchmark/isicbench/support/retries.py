"""The retry policy of every HTTP request: which replies are tried again, and after how long."""

import random
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

LONGEST_RETRY_AFTER = 900.0  # seconds; a server that asks for more ends the command
_LONGEST_BACKOFF = 60.0


def retryable(status: int) -> bool:
    return status >= 500 or status in (408, 429)


def backoff(retries: int, first: float = 1.0) -> tuple[float, ...]:
    """The pause before each retry, in seconds: exponential, with jitter."""
    doubling = (first * 2 ** min(retry, 20) for retry in range(retries))
    return tuple(min(_LONGEST_BACKOFF, pause) * random.uniform(0.5, 1) for pause in doubling)


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that a reply asks us to wait, from a number or a date."""
    asked = headers.get("Retry-After", "")
    try:
        is_number = asked.replace(".", "", 1).isdigit()
        return float(asked) if is_number else parsedate_to_datetime(asked).timestamp() - time.time()
    except ValueError:
        return 0.0
