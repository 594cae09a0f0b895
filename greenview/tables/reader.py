"""Finding a table's header and columns, and streaming its rows."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from greenview.errors import InputError
from greenview.tables.cells import NO_VALUE, Column, Context, simplify
from greenview.tables.workbook import WORKBOOK_SUFFIXES, sheet_names, sheet_rows

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_LONGEST_LINE = 1 << 20
_NOTHING = NO_VALUE | {""}
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "average", "合計", "平均"})


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]
    sheet: str | None = None


class Table:
    """A CSV file or workbook. `places` has each wanted column's index in `names`, or None."""

    def __init__(self, path: Path, columns: Sequence[Column]) -> None:
        self._path, self._columns = path, columns
        self._header = _find_header(path, columns)
        self.names = self._header.names
        self.places = [_find_column(path, self._header, column) for column in columns]

    def __iter__(self) -> Iterator[tuple[int, list[Any], list[str]]]:
        """Each row's line number, the wanted columns' values, and all its cells as written."""
        path, header = self._path, self._header
        parsers = [
            (slot, at, column.kind(Context(header.delimiter, partial(_cells, path, header, at))))
            for slot, (column, at) in enumerate(zip(self._columns, self.places, strict=True))
            if at is not None
        ]
        for line, row in _rows(path, header):
            values: list[Any] = [None] * len(self._columns)
            try:
                for slot, at, parse in parsers:
                    if cell := row[at].strip():
                        values[slot] = parse(cell)
            except ValueError as error:
                raise row_error(path, line, f'{header.names[at]} "{cell[:80]}" {error}') from None
            yield line, values, row


def read_table(path: Path, columns: Sequence[Column]) -> Iterator[tuple[int, list[Any]]]:
    """Yield each row's line number and its values, in the order of `columns`."""
    for line, values, _ in Table(path, columns):
        yield line, values


def row_error(path: Path, line: int, problem: str) -> InputError:
    """The error for one row, for checks that a caller makes across cells."""
    return InputError(f"{path}, line {line}: {problem}")


def _find_header(path: Path, columns: Sequence[Column]) -> Header:
    """Take the line, and the delimiter or sheet, that show the most of the wanted columns.

    This passes over titles and `sep=` lines, and no data cell can mislead it about the delimiter.
    """
    candidates = _sheet_tops(path) if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_top(path)
    if not candidates:
        raise InputError(f"{path} is empty. It needs a header line and a row for each record.")
    spellings = [(column.required, set(_spellings(column))) for column in columns]

    def merit(header: Header) -> tuple[int, int, int, int]:
        names = {simplify(name) for name in header.names}
        found = [required for required, known in spellings if known & names]
        return sum(found), len(found), len(header.names) > 1, -header.line

    best = max(candidates, key=lambda header: (merit(header), len(header.names)))
    most = merit(best)[0]
    sheets = dict.fromkeys(h.sheet for h in candidates if h.sheet and merit(h)[0] == most > 0)
    if len(sheets) > 1:
        raise InputError(
            f"{path} has several sheets that could be meant: {', '.join(sheets)}. "
            "Put the rows on one sheet, and hide or remove the others."
        )
    return best


def _text_top(path: Path) -> list[Header]:
    with _opened(path) as file:
        return [
            Header(number, delimiter, [name.strip() for name in names])
            for number, line in enumerate(islice(_lines(path, file), _HEADER_WITHIN_LINES), 1)
            if line.strip()
            for delimiter in _DELIMITERS
            for names in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        ]


def _sheet_tops(path: Path) -> list[Header]:
    # Its numbers come with decimal points, as they do between commas.
    return [
        Header(number, ",", [name.strip() for name in names], sheet)
        for sheet in sheet_names(path)
        for number, names in islice(sheet_rows(path, sheet), _HEADER_WITHIN_LINES)
        if any(names)
    ]


def _find_column(path: Path, header: Header, column: Column) -> int | None:
    """The column's index, or None if it is optional and absent."""
    names = [simplify(name) for name in header.names]
    for spelling in _spellings(column):
        if names.count(spelling) > 1:
            raise InputError(
                f'{path}, line {header.line}: two columns are named "{spelling}"; rename one.'
            )
        if spelling in names:
            return names.index(spelling)
    if not column.required:
        return None
    present = ", ".join(name for name in header.names if name)[:300]
    also = f" These names also serve: {', '.join(column.aliases)}." if column.aliases else ""
    raise InputError(
        f'No column "{column.name}" in {path}; line {header.line} has {present}.{also}'
    )


def _spellings(column: Column) -> list[str]:
    return [simplify(name) for name in (column.name, *column.aliases)]


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8" or .xlsx.') from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a CSV table: {error}") from None


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    """Lines of bounded length, so that a file of another kind cannot fill the memory."""
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
        if len(line) == _LONGEST_LINE:
            raise row_error(path, number, "a line this long is not part of a CSV table")
        if "\0" in line:
            raise row_error(path, number, 'there is a NUL character; save the file as "CSV UTF-8"')
        # A table pasted from a chat or a wiki comes between fences.
        yield "\n" if line.startswith("```") else line


def _rows(path: Path, header: Header) -> Iterator[tuple[int, list[str]]]:
    """The rows under the header that hold data, each at least as wide as the header."""
    width = len(header.names)
    for line, last_line, row in _records(path, header):
        first = row[0].strip() if row else ""
        # R and spreadsheets fill a row that holds nothing with "NA" or "-".
        if all(cell.strip().lower() in _NOTHING for cell in row):
            continue
        # Files that were joined end to end repeat their header.
        if first.lstrip("\ufeff") == header.names[0] and _is_header(row, header):
            continue
        if first.lower() in _SUMMARIES and not all(row):
            raise row_error(path, line, f'"{first}" sums up other rows; remove this row')
        if len(row) != width or last_line != line:
            _check_shape(path, line, row, header)
            row.extend([""] * (width - len(row)))
        yield line, row


def _records(path: Path, header: Header) -> Iterator[tuple[int, int, list[str]]]:
    """Everything under the header, with the first and the last line of each row."""
    if header.sheet is not None:
        # A sheet's cells cannot shift, so what stands beside the table is no part of it.
        width = len(header.names)
        for line, row in islice(sheet_rows(path, header.sheet), header.line, None):
            yield line, line, (row + [""] * width)[:width]
        return
    with _opened(path) as file:
        lines = islice(_lines(path, file), header.line, None)
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
        last_line = header.line
        try:
            for row in reader:
                line, last_line = last_line + 1, header.line + reader.line_num
                yield line, last_line, row
        except csv.Error as error:
            raise row_error(path, last_line + 1, f"{error}; is a quote left open?") from None


def _is_header(row: list[str], header: Header) -> bool:
    return [cell.strip() for cell in row[1:]] == header.names[1:]


def _check_shape(path: Path, line: int, row: list[str], header: Header) -> None:
    """Refuse a row whose cells have shifted, or that has swallowed the rows after it."""
    width = len(header.names)
    if len(row) > width + 1 or "".join(row[width:]).strip():
        raise row_error(
            path,
            line,
            f"there are {len(row)} cells under {width} column names; "
            f"put quotes around each value that holds {header.delimiter!r}",
        )
    for cell in row:
        if any(later.count(header.delimiter) >= width - 1 for later in cell.splitlines()[1:]):
            raise row_error(path, line, 'a quote (") is left open; close it or remove it')


def _cells(path: Path, header: Header, index: int) -> Iterator[str]:
    return (cell for _, row in _rows(path, header) if (cell := row[index].strip()))
