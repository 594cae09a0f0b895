"""One rate limit per provider, shared through the database by every thread of every worker."""

import threading
import time

from greenview.db.database import Database
from greenview.db.providers import book_requests

# A process books this much of the provider's time at once, so that a request costs no query.
_BOOKING_S = 0.1


class SharedGate:
    def __init__(self, database: Database, provider: str, requests_per_s: float) -> None:
        self._database = database
        self._provider = provider
        self._requests_per_booking = max(1, int(requests_per_s * _BOOKING_S))
        self._booking_s = self._requests_per_booking / requests_per_s
        self._left = 0
        self._valid_until = 0.0
        self._turn = threading.Lock()

    def __call__(self) -> None:
        """Return when one more request is allowed."""
        with self._turn:
            # Unused requests lapse, or idle workers could save them up and spend them together.
            if not self._left or time.monotonic() > self._valid_until:
                with self._database.write() as connection:
                    wait_s = book_requests(connection, self._provider, self._booking_s)
                time.sleep(wait_s)
                self._left = self._requests_per_booking
                self._valid_until = time.monotonic() + self._booking_s
            self._left -= 1
