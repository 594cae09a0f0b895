"""An Excel workbook's rows, with each cell as the text that a CSV file would hold."""

import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from greenview.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError)

# They tell of styles and extensions that would be lost if the workbook were saved again.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def sheet_names(path: Path) -> list[str]:
    """Those that the user sees."""
    with _opened(path, computed=False) as book:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]


def sheet_rows(path: Path, sheet: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with its number. A formula gives its saved result, or else its own text."""
    with ExitStack() as stack:

        def rows(*, computed: bool) -> Iterator[tuple[int, Any]]:
            cells = stack.enter_context(_opened(path, computed=computed))[sheet]
            # Some programs state a size that leaves rows out.
            cells.reset_dimensions()
            yield from enumerate(cells.iter_rows(), 1)

        results = rows(computed=True)
        for number, row in rows(computed=False):
            if any(cell.data_type == "f" for cell in row):
                saved = next(cells for at, cells in results if at == number)
                pairs = zip(row, saved, strict=True)
                row = [cell if _is_unsaved(result) else result for cell, result in pairs]
            yield number, [_text(cell) for cell in row]


def _is_unsaved(result: Any) -> bool:
    # A formula that gives empty text has the type "str".
    return result.value is None and result.data_type != "str"


@contextmanager
def _opened(path: Path, *, computed: bool) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with closing(load_workbook(path, read_only=True, data_only=computed)) as book:
            yield book
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE:
        raise InputError(
            f"{path} is damaged, has a password or is no Excel workbook. Save it again as .xlsx."
        ) from None


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    shown = cell.number_format.lower()
    if isinstance(value, datetime):
        if value.time() != time():
            return value.isoformat(" ", "seconds")
        month_only = "m" in shown and "d" not in shown and value.day == 1
        return value.date().isoformat()[: 7 if month_only else 10]
    if not isinstance(value, int | float):
        return str(value)
    if shown.endswith("%"):
        return f"{value * 100:.15g}%"
    if not float(value).is_integer():
        return repr(value)
    # The format 00000 is how a spreadsheet keeps the leading zeros of a number.
    return str(int(value)).zfill(0 if shown.strip("0") else len(shown))
