"""Printing one CSV row for each file, as it comes."""

import csv
import io
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

import typer


def print_file_rows(fields: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """One of the `fields` is `status`, whose counts follow on standard error."""
    from greenview.tables import spreadsheet_text

    def cell(value: object) -> object:
        if isinstance(value, float):
            return f"{value:.2f}"
        return spreadsheet_text(value) if isinstance(value, str) else value

    if isinstance(sys.stdout, io.TextIOWrapper):
        # Any file name must print, whatever the console's code page or the name's own encoding.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(fields)
    counts: Counter[str] = Counter()
    for row in rows:
        writer.writerow(map(cell, row))
        sys.stdout.flush()
        counts[str(row[fields.index("status")])] += 1
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    typer.echo(summary or "No files found.", err=True)
