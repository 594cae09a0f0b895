"""The commands that estimate, start, watch, stop and continue jobs."""

import json
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from greenview.cli.flags import Device, Name, TableOrJson, with_flags
from greenview.options import JobOptions

if TYPE_CHECKING:
    from greenview.tasks.status import Status

JobFile = Annotated[
    Path | None,
    typer.Argument(metavar="[JOB.toml]", help="A file of options. A flag overrides its key."),
]
NewName = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="The job's name. Use it again to continue."),
]
Workers = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Default: by the cores.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Return when the cluster has finished it.")]


@with_flags(JobOptions, as_text=True)
def run(
    job_file: JobFile = None,
    name: NewName = None,
    device: Device = "cpu",
    workers: Workers = None,
    **options: Any,
) -> None:
    """Run a job on this machine, with no servers."""
    from greenview.api.jobs import run_job

    _conclude(run_job(job_file, name, options, device=device, workers=workers, progress=True))


@with_flags(JobOptions, as_text=True)
def submit(
    job_file: JobFile = None, name: NewName = None, wait: Wait = False, **options: Any
) -> None:
    """Hand a job to the cluster."""
    from greenview.api import jobs as api

    _conclude(api.submit(job_file, name=name, wait=wait, **options))


@with_flags(JobOptions, as_text=True)
def estimate(
    job_file: JobFile = None,
    output: TableOrJson = "table",
    price: Annotated[
        float | None, typer.Option(min=0, help="US dollars per 1,000 images, if not Google's list.")
    ] = None,
    name: Annotated[str | None, typer.Option(hidden=True)] = None,
    **options: Any,
) -> None:
    """Count a job's districts, points and images, with cost and disk, before anything is billed."""
    from greenview.api import jobs as api
    from greenview.cli.printing import print_estimate

    found = api.estimate(job_file, price=price, **options)
    if output == "json":
        _print_json(asdict(found))
    else:
        print_estimate(found)


@with_flags(JobOptions, as_text=True)
def inventory(
    job_file: JobFile = None,
    output: TableOrJson = "table",
    name: Annotated[str | None, typer.Option(hidden=True)] = None,
    **options: Any,
) -> None:
    """Show what imagery a free provider has, by month and camera, and the points it would serve."""
    from greenview.api import jobs as api
    from greenview.cli.printing import print_inventory

    found = api.inventory(job_file, **options)
    if output == "json":
        _print_json(asdict(found))
    else:
        print_inventory(found)


def jobs(output: TableOrJson = "table") -> None:
    """List the jobs."""
    from greenview.api import status as api
    from greenview.cli.printing import print_jobs

    if output == "json":
        _print_json([asdict(job) for job in api.jobs()])
    else:
        print_jobs(api.jobs())


def status(name: Name, output: TableOrJson = "table") -> None:
    """Show a job's counts, its rate, the time left, and why it is not moving."""
    from greenview.api import status as api
    from greenview.cli.printing import print_status

    if output == "json":
        _print_json(asdict(api.status(name)))
    else:
        print_status(api.status(name), to_stderr=False)


def cancel(name: Name) -> None:
    """Stop a job. It keeps its results, and can be resumed."""
    from greenview.api import jobs as api

    _conclude(api.cancel(name))


def resume(
    name: Name,
    max_images: Annotated[
        int | None, typer.Option(metavar="N", help="A new cap on image requests.")
    ] = None,
    wait: Wait = False,
    device: Device = "cpu",
    workers: Workers = None,
) -> None:
    """Continue a cancelled, paused or interrupted job."""
    from greenview.api import jobs as api

    _conclude(api.resume(name, max_images=max_images, wait=wait, device=device, workers=workers))


def retry(name: Name, wait: Wait = False, device: Device = "cpu", workers: Workers = None) -> None:
    """Try a job's failed points and captures again."""
    from greenview.api import jobs as api

    _conclude(api.retry(name, wait=wait, device=device, workers=workers))


def delete(name: Name) -> None:
    """Remove a job and its results. Downloads and scores stay for other jobs to reuse."""
    from greenview.api import jobs as api

    api.delete(name)
    typer.echo(f'Deleted the job "{name}".', err=True)


def _conclude(report: "Status") -> None:
    from greenview.cli.printing import print_status

    print_status(report, to_stderr=True)
    if report.state == "done":
        typer.echo(f"See the results: greenview districts {shlex.quote(report.name)}", err=True)


def _print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2, ensure_ascii=False, default=str))
