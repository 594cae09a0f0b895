"""The cluster's long-running processes, and its migration."""

import signal
import threading
from typing import Annotated

import typer

from greenview.cli.flags import Device


def coordinator() -> None:
    """Send the work of submitted jobs to the workers."""
    from greenview.api.jobs import open_cluster_database
    from greenview.workers.coordinator import Coordinator

    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    Coordinator(open_cluster_database()).run(stopping)


def worker(
    queues: Annotated[
        str | None,
        typer.Option(metavar="Q,...", help="Of fetch, cpu, infer. Default: all; on a GPU, infer."),
    ] = None,
    device: Device = "cpu",
    concurrency: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Batches at once. Default: by the cores.")
    ] = None,
) -> None:
    """Fetch, dedupe, score and aggregate for the cluster."""
    from greenview.api.jobs import open_cluster_database
    from greenview.workers.worker import run_worker

    names = [name.strip().lower() for name in (queues or "").split(",") if name.strip()]
    open_cluster_database()
    raise typer.Exit(run_worker(names, device, concurrency))


def flower(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = 5555,
    address: Annotated[
        str, typer.Option(help="Any but loopback needs GREENVIEW_FLOWER_PASSWORD.")
    ] = "127.0.0.1",
) -> None:
    """Watch the cluster's jobs, workers and tasks in a browser."""
    from greenview.workers.flower.server import run_flower

    run_flower(address, port)


def migrate() -> None:
    """Create the database's schema, or bring it up to this release."""
    from greenview.db.database import open_database
    from greenview.db.schema import REVISION

    open_database(create=True, upgrade=True)
    typer.echo(f"The schema is at version {REVISION}.", err=True)


def health() -> None:
    """Exit with 0 if a coordinator or worker on this host has lately reported, without trouble."""
    from greenview import environment
    from greenview.api.jobs import open_cluster_database
    from greenview.db.work import live_processes
    from greenview.errors import JobError

    host = environment.host_name()
    with open_cluster_database().read() as connection:
        here = [each for each in live_processes(connection) if each.name.endswith(f"@{host}")]
    if not here:
        raise JobError(f"No coordinator or worker on {host} has reported lately.")
    if troubles := [each.trouble for each in here if each.trouble]:
        raise JobError(" ".join(troubles))
    typer.echo("\n".join(each.name for each in here))
