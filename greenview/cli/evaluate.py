"""`greenview evaluate`: measure a model against labelled data."""

import typer

from greenview.cli import depth, evaluate_greenery, preference

app = typer.Typer(help="Measure a model against labelled data.", no_args_is_help=True)

app.command("greenery")(evaluate_greenery.evaluate)
app.command("depth")(depth.evaluate)
app.command("preference")(preference.evaluate)
