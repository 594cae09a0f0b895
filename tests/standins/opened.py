"""A provider's client connected to its stand-in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

from greenview.sources.contract import Gate, Provider
from greenview.sources.registry import open_provider
from tests.standins.standin import StandIn


@contextmanager
def opened(standin: StandIn, gate: Gate = lambda: None) -> Iterator[Provider]:
    """Start the stand-in and point the environment at it for as long as the client is in use."""
    with standin, mock.patch.dict(os.environ, standin.environment):
        yield open_provider(standin.name, gate)
