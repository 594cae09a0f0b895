"""The `greenview` command. Each subcommand imports what it needs when it runs."""

import logging
import os
import sys
from typing import Annotated

import typer

from greenview.cli import (
    cluster,
    demo,
    depth,
    evaluate,
    jobs,
    preference,
    render,
    report,
    results,
    score,
    survey,
    train,
)
from greenview.errors import GreenviewError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Rich's tracebacks can print local variables, and with them keys.
    pretty_exceptions_enable=False,
)

_PANELS = {
    "Jobs": (
        demo.demo,
        jobs.run,
        jobs.submit,
        jobs.estimate,
        jobs.jobs,
        jobs.status,
        jobs.cancel,
        jobs.resume,
        jobs.retry,
        jobs.delete,
    ),
    "Results": (results.districts, results.export, report.report, results.compare),
    "Single files": (score.score, depth.depth),
    "Preference": (survey.survey, preference.explain),
    "Cluster": (
        cluster.coordinator,
        cluster.worker,
        cluster.flower,
        cluster.migrate,
        cluster.health,
    ),
    "Models": (render.render,),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(train.app, name="train", rich_help_panel="Models")
app.add_typer(evaluate.app, name="evaluate", rich_help_panel="Models")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"greenview {version('greenview')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """How green a city looks from its streets."""
    if context.invoked_subcommand not in ("train", "evaluate"):
        # Every core already has a thread of ours, and OpenBLAS's own would spin beside them.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    log = logging.getLogger("greenview")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app()
    except GreenviewError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
