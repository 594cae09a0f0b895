from contextlib import ExitStack

import pytest

from greenview.db import jobs


@pytest.fixture
def serve(monkeypatch):
    """Starts a provider's server, and points greenview at it."""
    # A test need not sit out real back-off, nor the volunteers' rate limit.
    monkeypatch.setattr(jobs, "LONGEST_WAIT_S", 0.05)
    monkeypatch.setattr("greenview.workers.local._IDLE_S", 0.05)
    monkeypatch.setenv("GREENVIEW_PANORAMAX_RATE", "500")
    with ExitStack() as stack:

        def start(standin):
            for name, value in stack.enter_context(standin).environment.items():
                monkeypatch.setenv(name, value)
            return standin

        yield start
