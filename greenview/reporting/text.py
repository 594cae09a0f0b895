"""Rows as CSV and JSON."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from greenview.db.results import Rows
from greenview.tables import spreadsheet_text

_TRUTH = {True: "true", False: "false", None: None}

to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


def write_csv(rows: Rows, file: Path) -> None:
    # Without the byte-order mark, Excel reads the file in the computer's own code page.
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        print_csv(rows, stream, "\r\n")


def print_csv(rows: Rows, stream: TextIO, line_end: str = "\n") -> None:
    writer = csv.writer(stream, lineterminator=line_end)
    writer.writerow(rows.kinds)
    for batch in rows.batches:
        columns = (_cells(kind, batch[name]) for name, kind in rows.kinds.items())
        writer.writerows(zip(*columns, strict=True))


def print_json(rows: Rows, stream: TextIO) -> None:
    print_json_list(map(to_json, rows.records()), stream)
    stream.write("\n")


def print_json_list(items: Iterable[str], stream: TextIO) -> None:
    """Write encoded items as an array, one to a line, without holding them all."""
    stream.write("[")
    stream.writelines(f"{',' if index else ''}\n{item}" for index, item in enumerate(items))
    stream.write("\n]")


def _cells(kind: type, values: Sequence[Any]) -> Iterable[Any]:
    if kind is bool:
        return map(_TRUTH.__getitem__, values)
    if kind is str:
        # Most text columns hold few different values.
        safe = {value: value and spreadsheet_text(value) for value in set(values)}
        return map(safe.__getitem__, values)
    return values
