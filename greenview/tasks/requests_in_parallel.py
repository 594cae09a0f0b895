"""Many calls to a provider at once, stopping early when it is throttling, down or refusing."""

import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from greenview.errors import BlockedError, UnavailableError

Request = TypeVar("Request", bound=Hashable)
Answer = TypeVar("Answer")

# This many failures, if they outnumber the answers, mean an outage and not bad luck.
_OUTAGE_FAILURES = 8


@dataclass
class Replies(Generic[Request, Answer]):
    """A request that is in neither mapping was never sent."""

    answers: dict[Request, Answer] = field(default_factory=dict)
    failures: dict[Request, UnavailableError | BlockedError] = field(default_factory=dict)
    # What should hold up the whole stage, and not only the rows that met it.
    obstacle: UnavailableError | BlockedError | None = None


def ask_all(
    ask: Callable[[Request], Answer],
    requests: Iterable[Request],
    threads: int,
    stopping: threading.Event,
) -> Replies[Request, Answer]:
    replies: Replies[Request, Answer] = Replies()

    def attempt(request: Request) -> None:
        if replies.obstacle or stopping.is_set():
            return
        try:
            replies.answers[request] = ask(request)
        except BlockedError as error:
            replies.failures[request] = replies.obstacle = error
        except UnavailableError as error:
            replies.failures[request] = error
            down = len(replies.failures) >= max(_OUTAGE_FAILURES, len(replies.answers))
            if down or error.retry_after_s is not None:
                replies.obstacle = replies.obstacle or error

    with ThreadPoolExecutor(threads) as pool:
        for future in [pool.submit(attempt, request) for request in requests]:
            future.result()
    if not replies.answers:
        replies.obstacle = replies.obstacle or next(iter(replies.failures.values()), None)
    return replies
