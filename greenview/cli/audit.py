"""The command that has people check a job's model."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from greenview.cli.flags import Name
from greenview.errors import InputError


def audit(
    name: Name,
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="DIR | FILE...",
            help="A new folder for the page, or with --answers each person's file.",
        ),
    ],
    answers: Annotated[
        bool, typer.Option("--answers", help="Read the files that people saved from the page.")
    ] = False,
    count: Annotated[int, typer.Option(help="Spots to draw.")] = 400,
    seed: Annotated[int, typer.Option(help="Seeds the draw.")] = 0,
    output: Annotated[
        Literal["table", "json"], typer.Option("--format", help="How to print the result.")
    ] = "table",
) -> None:
    """Measure a job's model in its own city, from what people see at marked spots."""
    from greenview.api import audit as api
    from greenview.reporting.audit import page

    if answers:
        result = api.audit(name, answers=paths)
        typer.echo(json.dumps(result, indent=2) if output == "json" else "\n".join(_lines(result)))
        return
    if len(paths) > 1 or paths[0].is_file():
        raise InputError("Give one new folder, or put --answers before the files of answers.")
    folder = api.audit(name, paths[0], count=count, seed=seed) / page.FOLDER
    typer.echo(
        f"Open {folder / page.NAME}.html in a browser, or send {folder} to those who will answer.\n"
        f"Then give the saved files to `greenview audit {name} --answers`.",
        err=True,
    )


def _lines(result: dict[str, Any]) -> Iterator[str]:
    def line(label: str, key: str, text: str) -> Iterator[str]:
        if result[key] is not None:
            yield f"{label:<11}{text.format_map(result)}"

    people = "1 person" if result["people"] == 1 else "{people} people"
    yield from line("Answered", "spots", f"{{answered:,}} of {{spots:,}} spots, by {people}")
    yield from line("Unsure", "unsure", "{unsure:,}")
    kappa = "" if result["kappa"] is None else " (kappa {kappa:.2f})"
    yield from line("Agreement", "agreement", "{agreement:.0%} on greenery or not" + kappa)
    yield from line("Greenery", "definition", "{definition}")
    yield from line(
        "Bias",
        "bias",
        "{bias:+.1f} GVI points, model minus answers (95%: {bias_low:+.1f} to {bias_high:+.1f})",
    )
    if result["basis"] == "ahead":
        yield from line("", "basis_bias", "{basis_bias:+.1f} in the window that the job counts")
    yield from line("Precision", "precision", "{precision:.0%} of the model's greenery is real")
    yield from line("Recall", "recall", "{recall:.0%} of the real greenery is found")
    yield from line("Job's GVI", "gvi", "{gvi:.1f}")
    known = result["corrected_low"] is not None
    ends = " (95%: {corrected_low:.1f} to {corrected_high:.1f})" if known else ""
    yield from line("Corrected", "corrected", "{corrected:.1f}" + ends)
