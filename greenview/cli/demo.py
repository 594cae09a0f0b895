"""The command to try first."""

import typer

from greenview.cli import results


def demo() -> None:
    """Run the whole pipeline on a small rendered town, offline, and write its report."""
    from greenview.api import demo as api
    from greenview.api.status import status
    from greenview.cli.printing import print_status

    typer.echo("The demo's town and photos are rendered, not real.", err=True)
    report = api.demo()
    print_status(status(api.NAME), to_stderr=True)
    typer.echo(err=True)
    results.districts(api.NAME)
    typer.echo(f"\nOpen the report in a browser: {report}", err=True)
