"""The `greenview` command. Each subcommand imports what it needs when it runs."""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated

import typer

from greenview import __version__
from greenview.cli import audit, cluster, depth, greenery, jobs, preference, results, town
from greenview.errors import GreenviewError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # Rich's tracebacks can print local variables, and with them keys.
    pretty_exceptions_enable=False,
)

_PANELS = {
    "Jobs": (
        town.demo,
        jobs.run,
        jobs.submit,
        jobs.estimate,
        jobs.inventory,
        jobs.jobs,
        jobs.status,
        jobs.cancel,
        jobs.resume,
        jobs.retry,
        jobs.delete,
    ),
    "Results": (results.districts, results.export, results.report, results.compare, audit.audit),
    "Single files": (greenery.score, depth.depth),
    "Preference": (results.survey, preference.explain),
    "Cluster": (
        cluster.coordinator,
        cluster.worker,
        cluster.flower,
        cluster.migrate,
        cluster.health,
    ),
    "Models": (town.render,),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)

_train = typer.Typer(help="Train a model on your own data.", no_args_is_help=True)
_train.command("greenery")(greenery.train)
_train.command("patch")(greenery.train_patch_model)
_train.command("depth")(depth.train)
_train.command("preference")(preference.train)
_evaluate = typer.Typer(help="Measure a model against labelled data.", no_args_is_help=True)
_evaluate.command("greenery")(greenery.evaluate)
_evaluate.command("depth")(depth.evaluate)
_evaluate.command("preference")(preference.evaluate)
app.add_typer(_train, name="train", rich_help_panel="Models")
app.add_typer(_evaluate, name="evaluate", rich_help_panel="Models")


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"greenview {__version__}")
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
    # Python would otherwise take the libraries apart object by object, for a fifth of a second.
    atexit.register(gc.freeze)
    try:
        app()
    except GreenviewError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
