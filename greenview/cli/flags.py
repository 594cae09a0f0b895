"""What several commands share: arguments, and flags made from the definition of options."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from greenview.options import FilePath, Help, Paths, described, flag, spell_out

Name = Annotated[str, typer.Argument(metavar="NAME", help="The job's name.")]
Photos = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders to search.")
]
Device = Annotated[str, typer.Option(metavar="cpu|cuda:N", help="Where the network runs.")]
ModelOut = Annotated[Path, typer.Option(help="A new folder for the model.")]
Projection = Annotated[
    Literal["flat", "panorama"] | None,
    typer.Option(help="Treat every photo as this, whatever its tags and shape."),
]
TableOrJson = Annotated[Literal["table", "json"], typer.Option("--format", help="How to print.")]

# How a value is typed on a command line, where that differs from Python.
_TYPED_AS: dict[Any, Any] = {
    FilePath: Path,
    Paths: list[Path],
    Sequence[str]: list[str],
    Mapping[str, float]: list[str],
    tuple[float, float]: str,
}


def with_flags[Function: Callable[..., Any]](
    *options: type, as_text: bool = False
) -> Callable[[Function], Function]:
    """Replace a command's `**options` by a flag for each. One that is not given arrives as None.

    `as_text` leaves the values to `greenview.settings`, which reads a job file's in the same way.
    """

    def decorate(command: Function) -> Function:
        flags = {
            name: _annotation(name, kind, about, as_text)
            for each in options
            for name, kind, about in described(each)
        }
        spell_out(command, ((name, annotation, None) for name, annotation in flags.items()))
        command.__annotations__ |= flags
        return command

    return decorate


def _annotation(name: str, kind: Any, about: Help, as_text: bool) -> Any:
    typed = str if as_text and kind is not bool else _TYPED_AS.get(kind, kind)
    text = about.sentences(python=False)
    if typed in (list[str], list[Path]):
        text += " Repeat it for several."
    # Left to name a switch itself, Typer adds its --no- form, which a job's switches do not have.
    names = [flag(name)] if as_text or kind is not bool else []
    option = typer.Option(*names, metavar=about.value, help=text, rich_help_panel=about.panel)
    return Annotated[typed | None, option]
