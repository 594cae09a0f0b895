"""Starting Flower so that it can only be looked at, and from elsewhere only with a password."""

import ipaddress
import logging
import os
import signal
from contextlib import suppress

from flower.app import Flower
from flower.options import options
from flower.urls import settings
from tornado.ioloop import PeriodicCallback

from greenview import environment
from greenview.errors import InputError
from greenview.workers.celery_app import make_app
from greenview.workers.flower.figures import JobFigures
from greenview.workers.flower.history import tidy_history
from greenview.workers.flower.pages import routes

log = logging.getLogger(__name__)

_TIDY_EVERY_MS = 1000
# Heartbeats come every two seconds, and later from a busy machine.
_SHORTEST_SILENCE_S = 10.0


def run_flower(address: str, port: int) -> None:
    password = os.environ.get("GREENVIEW_FLOWER_PASSWORD", "")
    if not password.isascii():
        raise InputError("Flower can take only ASCII characters in GREENVIEW_FLOWER_PASSWORD.")
    if not password and not _is_loopback(address):
        raise InputError(
            f"Flower on {address or 'every address'} could be reached from other machines. "
            'Set GREENVIEW_FLOWER_PASSWORD; the user name is "greenview".'
        )
    options.basic_auth = [f"greenview:{password}"] if password else []
    options.address, options.port = address, port
    options.read_only = True
    options.max_tasks = 20_000
    # The uuid is the link that opens a task.
    options.tasks_columns = "name,uuid,args,state,result,received,runtime,worker"
    # They would warn of every request for the password, and of a cluster without workers.
    for name in ("tornado.access", "flower.inspector"):
        logging.getLogger(name).setLevel(logging.ERROR)

    silence_s = max(environment.lease_s(), _SHORTEST_SILENCE_S)
    flower = Flower(capp=make_app(), options=options, **settings)
    # These come before Flower's own, whose metrics ask for no password.
    flower.add_handlers(".*", routes(JobFigures()))
    try:
        flower.start_http_server()
    except OSError as error:
        raise InputError(
            f"Flower cannot listen on {address}, port {port}: {error.strerror}. "
            "Choose another --port or --address."
        ) from None
    PeriodicCallback(lambda: tidy_history(flower.events.state, silence_s), _TIDY_EVERY_MS).start()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log.info("Flower is listening on %s, port %d.", address, port)
    with suppress(KeyboardInterrupt):
        flower.start()
    flower.stop()


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
