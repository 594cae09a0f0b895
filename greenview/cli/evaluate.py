"""`greenview evaluate`: measure a model against labelled data."""

import json
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from greenview.cli import depth, preference

app = typer.Typer(help="Measure a model against labelled data.", no_args_is_help=True)


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


@app.command()
def greenery(
    data: Annotated[Path, typer.Argument(help="A folder with images/ and labels/.")],
    model: Annotated[str, typer.Option(help="`default` or a model folder.")] = "default",
    output_format: Annotated[Format, typer.Option("--format")] = Format.TABLE,
) -> None:
    """Report IoU, GVI error and bias, and cell accuracy, for each source and for all."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from greenview.training.evaluation import evaluate_greenery
    from greenview.training.figures import as_table

    figures = evaluate_greenery(data, model)
    if output_format is Format.JSON:
        typer.echo(json.dumps({name: asdict(row) for name, row in figures.items()}, indent=2))
        return
    (_, *sources), *rows = as_table(figures)
    table = Table("", *(Column(Text(source), justify="right") for source in sources), box=None)
    for row in rows:
        table.add_row(*row)
    Console().print(table)


app.command("depth")(depth.evaluate)
app.command("preference")(preference.evaluate)
