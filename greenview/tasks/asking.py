"""Sending a batch of requests to a provider, and telling its outage from one request's fault."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from greenview.errors import BlockedError, ThrottledError, UnavailableError

# A request that has waited so often, for at most 31 s in all, is put to the test.
MAX_WAITS = 5
# This many failures, if they outnumber the answers, look like an outage and not bad luck.
OUTAGE_FAILURES = 8
_TRIES_IN_TEST = 2


@dataclass
class Asking[Request: Hashable, Answer]:
    """A batch's requests. One that is in neither mapping was never sent."""

    ask: Callable[[Request], Answer]
    threads: int
    stopping: threading.Event
    answers: dict[Request, Answer] = field(default_factory=dict)
    failures: dict[Request, UnavailableError | BlockedError] = field(default_factory=dict)
    # What should hold up the whole stage, and not only the rows that met it.
    obstacle: UnavailableError | BlockedError | None = None

    def send(self, requests: Iterable[Request]) -> None:
        with ThreadPoolExecutor(self.threads) as pool:
            for future in [pool.submit(self._attempt, request) for request in requests]:
                future.result()
        if not self.answers:
            self.obstacle = self.obstacle or next(iter(self.failures.values()), None)

    @property
    def may_be_own_faults(self) -> bool:
        """Throttling and a refused key are never the fault of one request."""
        return not any(map(_concerns_all, self.failures.values()))

    def failing_alone(
        self,
        suspects: Sequence[Request],
        others_served: Callable[[], bool],
        may_send: Callable[[], bool] = lambda: True,
    ) -> list[Request]:
        """Those of these failed requests that fail again between two answers to others.

        No outage can do that, however long it lasts and whenever it begins or ends.
        """
        for tries in range(_TRIES_IN_TEST + 1):
            if not (suspects and self.may_be_own_faults and others_served()):
                return []
            self.obstacle = None
            for request in suspects if tries < _TRIES_IN_TEST else ():
                if self.stopping.is_set() or not may_send():
                    return []
                with suppress(UnavailableError, BlockedError):
                    self._ask(request)
            suspects = [request for request in suspects if request in self.failures]
        return list(suspects)

    def _ask(self, request: Request) -> None:
        try:
            self.answers[request] = self.ask(request)
        except (UnavailableError, BlockedError) as error:
            self.failures[request] = error
            raise
        self.failures.pop(request, None)

    def _attempt(self, request: Request) -> None:
        if self.obstacle or self.stopping.is_set():
            return
        try:
            self._ask(request)
        except BlockedError as error:
            self.obstacle = error
        except UnavailableError as error:
            down = len(self.failures) >= max(OUTAGE_FAILURES, len(self.answers))
            if down or error.retry_after_s is not None:
                self.obstacle = self.obstacle or error


def _concerns_all(error: UnavailableError | BlockedError) -> bool:
    return isinstance(error, ThrottledError | BlockedError) or error.retry_after_s is not None
