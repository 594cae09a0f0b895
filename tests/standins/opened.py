"""A provider's client connected to its stand-in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

from greenview.sources.contract import Client, Gate
from greenview.sources.registry import provider_named
from tests.standins.standin import StandIn


@contextmanager
def opened(standin: StandIn, gate: Gate = lambda: None) -> Iterator[Client]:
    """Start the stand-in and point the environment at it for as long as the client is in use."""
    with standin, mock.patch.dict(os.environ, standin.environment):
        yield provider_named(standin.name).connect(gate)
