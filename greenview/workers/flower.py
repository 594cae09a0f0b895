"""Flower, set up so that it can only be looked at, and from elsewhere only with a password."""

import ipaddress
import os

from greenview.errors import InputError
from greenview.workers.celery_app import make_app


def run_flower(address: str, port: int) -> None:
    from flower import urls
    from flower.views.monitor import Metrics

    password = os.environ.get("GREENVIEW_FLOWER_PASSWORD", "")
    if "," in password:
        raise InputError("Flower cannot take a comma in GREENVIEW_FLOWER_PASSWORD.")
    if password:
        # Not an argument, which every user of the machine could read.
        os.environ["FLOWER_BASIC_AUTH"] = f"greenview:{password}"
        # Flower serves its metrics to anyone, password or not.
        urls.handlers.remove(("/metrics", Metrics))
    elif not _is_loopback(address):
        raise InputError(
            f"Flower on {address or 'every address'} could be reached from other machines. "
            'Set GREENVIEW_FLOWER_PASSWORD; the user name is "greenview".'
        )
    make_app().start(
        [
            "flower",
            f"--address={address}",
            f"--port={port}",
            "--read_only",
            "--max_tasks=20000",
            "--purge_offline_workers=300",
            "--tasks_columns=name,args,state,received,runtime,worker",
        ]
    )


def _is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return address == "localhost"
