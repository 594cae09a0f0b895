"""`greenview train`: train a model on your own data."""

import typer

from greenview.cli import depth, preference, train_greenery

app = typer.Typer(help="Train a model on your own data.", no_args_is_help=True)

app.command("greenery")(train_greenery.greenery)
app.command("patch")(train_greenery.patch)
app.command("depth")(depth.train)
app.command("preference")(preference.train)
