"""Rows as CSV, JSON and Excel workbooks."""

import csv
import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from greenview.db.results import Rows
from greenview.errors import InputError
from greenview.tables import spreadsheet_text

_TRUTH = {True: "true", False: "false", None: None}

to_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

# Excel's limits. The header takes one of its rows.
MAX_ROWS = 1_048_575
_MAX_CHARACTERS = 32_767

_TEXT_WIDTH, _NUMBER_WIDTH = 16, 11


def write_csv(rows: Rows, file: Path) -> None:
    # Without the byte-order mark, Excel reads the file in the computer's own code page.
    with file.open("w", encoding="utf-8-sig", newline="") as stream:
        print_csv(rows, stream, "\r\n")


def print_csv(rows: Rows, stream: TextIO, line_end: str = "\n") -> None:
    writer = csv.writer(stream, lineterminator=line_end)
    writer.writerow(map(spreadsheet_text, rows.kinds))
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


def write_xlsx(rows: Rows, file: Path, sheet_name: str) -> None:
    options = {"constant_memory": True, "tmpdir": str(file.parent), "use_zip64": True}
    try:
        with Workbook(str(file), options) as book:
            _fill(book, book.add_worksheet(sheet_name), rows)
    except FileCreateError as error:
        raise error.args[0] from None


def _fill(book: Any, sheet: Any, rows: Rows) -> None:
    def write_text(row: int, column: int, text: str, *style: object) -> None:
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"A text in row {row + 1:,} is too long for Excel. Export a .csv.")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and copy it into the sheet unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
        else:
            sheet.write_string(row, column, text, *style)

    # In a column of the format Text, an id keeps its zeros also when someone edits the cell.
    as_text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
    for column, (name, kind) in enumerate(rows.kinds.items()):
        width, style = (_TEXT_WIDTH, as_text) if kind is str else (_NUMBER_WIDTH, None)
        sheet.set_column(column, column, max(width, len(name) + 4), style)
        write_text(0, column, name, bold)

    by_kind: dict[type, Callable[..., object]] = {str: write_text, bool: sheet.write_boolean}
    writers = [by_kind.get(kind, sheet.write_number) for kind in rows.kinds.values()]
    row = 0
    for row, values in enumerate(rows.tuples(), 1):
        for column, value in enumerate(values):
            if value is not None:
                writers[column](row, column, value)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, row, len(writers) - 1)
