"""A provider's client connected to its stand-in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

from greenview.sources.contract import Client, Gate
from greenview.sources.registry import provider_named
from tests.standins.standin import StandIn


class OpenGate:
    """Sets no limit, and calls `passing` before each request."""

    def __init__(self, passing=lambda: None):
        self._passing, self._stopped = passing, False

    def __call__(self):
        self._passing()

    def take_tile(self, per_day):
        self._passing()
        return not self._stopped

    def stop_tiles(self):
        self._stopped = True


@contextmanager
def opened(standin: StandIn, gate: Gate | None = None) -> Iterator[Client]:
    """Start the stand-in and point the environment at it for as long as the client is in use."""
    with standin, mock.patch.dict(os.environ, standin.environment):
        yield provider_named(standin.name).connect(gate or OpenGate())
