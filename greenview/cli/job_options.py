"""Gives a command a flag for each job option, so that the options are written down once."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from greenview.options import Help, JobOptions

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
