"""Gives a command a flag for each job option, so that the options are written down once."""

import inspect
import json
import shlex
from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from greenview.options import Help, JobOptions

if TYPE_CHECKING:
    from greenview.api.status import Status


Command = Callable[..., None]
JobFile = Annotated[
    Path | None,
    typer.Argument(metavar="[JOB.toml]", help="A file of options. Flags go before it."),
]


def with_job_options(command: Command) -> Command:
    """Replace the command's `**options` by those flags. One that is not given arrives as None."""
    signature = inspect.signature(command)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    hints = get_type_hints(JobOptions, include_extras=True)
    flags = [_flag(name, hint.__metadata__[0]) for name, hint in hints.items()]
    command.__signature__ = signature.replace(parameters=[*own, *flags])  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in (*own, *flags)}
    return command


def _flag(name: str, about: Help) -> inspect.Parameter:
    option = typer.Option(
        "--" + name.replace("_", "-"),
        metavar=about.value,
        help=about.text,
        rich_help_panel=about.panel,
    )
    # Values stay text here: `greenview.settings` reads them, as it does a job file's.
    annotation: Any = (
        Annotated[str | None, option] if about.value else Annotated[bool | None, option]
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Name = Annotated[str, typer.Argument(metavar="NAME", help="The job's name.")]
NewName = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="The job's name. Use it again to continue."),
]
Device = Annotated[str, typer.Option(metavar="cpu|cuda:N", help="Where the network runs.")]
Workers = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Default: one for each core.")
]
Wait = Annotated[bool, typer.Option("--wait", help="Return when the cluster has finished it.")]
OutputFormat = Annotated[Format, typer.Option("--format")]


@with_job_options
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


@with_job_options
def submit(
    job_file: JobFile = None, name: NewName = None, wait: Wait = False, **options: Any
) -> None:
    """Hand a job to the cluster."""
    from greenview.api import jobs as api

    _conclude(api.submit(job_file, name=name, wait=wait, **options))


@with_job_options
def estimate(
    job_file: JobFile = None,
    output: OutputFormat = Format.TABLE,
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
    if output is Format.JSON:
        _print_json(asdict(found))
    else:
        print_estimate(found)


def jobs(output: OutputFormat = Format.TABLE) -> None:
    """List the jobs."""
    from greenview.api import status as api
    from greenview.cli.printing import print_jobs

    if output is Format.JSON:
        _print_json([asdict(job) for job in api.jobs()])
    else:
        print_jobs(api.jobs())


def status(name: Name, output: OutputFormat = Format.TABLE) -> None:
    """Show a job's counts, its rate, the time left, and why it is not moving."""
    from greenview.api import status as api
    from greenview.cli.printing import print_status

    if output is Format.JSON:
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
