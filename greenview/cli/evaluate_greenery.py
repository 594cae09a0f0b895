"""`greenview evaluate greenery`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from greenview.training.evaluation import Evaluation


def evaluate(
    data: Annotated[
        Path, typer.Argument(help="A folder with images/ and labels/, or a CSV of rated grids.")
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(help="default, patch, colour, a model folder or hf:ORG/NAME. Repeatable."),
    ] = None,
    worst: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw each model's worst photos.")
    ] = None,
    output_format: Annotated[
        Literal["table", "markdown", "json"], typer.Option("--format")
    ] = "table",
) -> None:
    """Print models' IoU, GVI error, cell accuracy and speed side by side."""
    from greenview.cli.printing import make_console, plain_table
    from greenview.training.card import markdown_table
    from greenview.training.evaluation import evaluate_greenery

    evaluations = evaluate_greenery(data, model or "default", worst=worst)
    if output_format == "json":
        typer.echo(json.dumps([_record(evaluation) for evaluation in evaluations], indent=2))
        return
    for at, table in enumerate(_tables(evaluations)):
        if at:
            typer.echo()
        if output_format == "markdown":
            typer.echo(markdown_table(table))
        else:
            make_console().print(plain_table(table[0], table[1:], 1))


def _record(evaluation: "Evaluation") -> dict[str, object]:
    record = asdict(evaluation)
    return {"model": record.pop("model"), **record.pop("figures"), **record}


def _tables(evaluations: list["Evaluation"]) -> list[list[list[str]]]:
    """A table for each source, with a column for each model."""
    from greenview.training.figures import as_table

    sources = list(dict.fromkeys(evaluation.source for evaluation in evaluations))
    tables = []
    # With one source, the table of all sources would repeat it.
    for source in sources[:1] if len(sources) == 2 else sources:
        columns = [evaluation for evaluation in evaluations if evaluation.source == source]
        table = as_table({column.model: column.figures for column in columns})
        table[0][0] = source
        tables.append([*table, ["CPU ms a photo", *(f"{c.cpu_ms:.1f}" for c in columns)]])
    return tables
