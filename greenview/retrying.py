"""Asking a busy server again, for commands that have no job in which to wait."""

import logging
import time
from collections.abc import Callable

from greenview.errors import UnavailableError

log = logging.getLogger(__name__)

WAITS_S = (5.0, 15.0, 30.0, 60.0)


def patiently[Answer](ask: Callable[[], Answer]) -> Answer:
    for wait_s in WAITS_S:
        try:
            return ask()
        except UnavailableError as error:
            log.warning("Trying again in %g s. %s", wait_s, error)
        time.sleep(wait_s)
    return ask()
