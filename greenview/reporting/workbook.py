"""Rows as an Excel workbook."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from greenview.db.results import Rows
from greenview.errors import InputError

# Excel's limits. The header takes one of its rows.
MAX_ROWS = 1_048_575
_MAX_CHARACTERS = 32_767

_TEXT_WIDTH, _NUMBER_WIDTH = 16, 11


def write_xlsx(rows: Rows, file: Path, sheet_name: str) -> None:
    options = {"constant_memory": True, "tmpdir": str(file.parent), "use_zip64": True}
    try:
        with Workbook(str(file), options) as book:
            _fill(book, book.add_worksheet(sheet_name), rows)
    except FileCreateError as error:
        raise error.args[0] from None


def _fill(book: Any, sheet: Any, rows: Rows) -> None:
    # In a column of the format Text, an id keeps its zeros also when someone edits the cell.
    as_text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
    for column, (name, kind) in enumerate(rows.kinds.items()):
        width, style = (_TEXT_WIDTH, as_text) if kind is str else (_NUMBER_WIDTH, None)
        sheet.set_column(column, column, max(width, len(name) + 4), style)
        sheet.write_string(0, column, name, bold)

    def write_text(row: int, column: int, text: str) -> None:
        if len(text) > _MAX_CHARACTERS:
            raise InputError(f"A text in row {row + 1:,} is too long for Excel. Export a .csv.")
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup and copy it into the sheet unescaped.
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        else:
            sheet.write_string(row, column, text)

    by_kind: dict[type, Callable[..., object]] = {str: write_text, bool: sheet.write_boolean}
    writers = [by_kind.get(kind, sheet.write_number) for kind in rows.kinds.values()]
    row = 0
    for row, values in enumerate(rows.tuples(), 1):
        for column, value in enumerate(values):
            if value is not None:
                writers[column](row, column, value)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, row, len(writers) - 1)
