"""Finding a table's header and columns, and streaming its rows."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from greenview.errors import InputError
from greenview.tables.cells import Column, Context, simplify

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_LINES = 50
_LONGEST_LINE = 1 << 20
_SUMMARIES = frozenset({"total", "totals", "grand total", "sum", "average", "合計", "平均"})


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def read_table(path: Path, columns: Sequence[Column]) -> Iterator[tuple[int, list[Any]]]:
    """Yield each row's line number and its values, in the order of `columns`."""
    with _opened(path) as file:
        header = _find_header(path, islice(_lines(path, file), _HEADER_WITHIN_LINES), columns)
    indices = [_find_column(path, header, column) for column in columns]
    parsers = [
        (slot, index, column.kind(Context(header.delimiter, partial(_cells, path, header, index))))
        for slot, (column, index) in enumerate(zip(columns, indices, strict=True))
        if index is not None
    ]
    for line, row in _rows(path, header):
        values: list[Any] = [None] * len(columns)
        try:
            for slot, index, parse in parsers:
                if cell := row[index].strip():
                    values[slot] = parse(cell)
        except ValueError as error:
            raise row_error(path, line, f'{header.names[index]} "{cell[:80]}" {error}') from None
        yield line, values


def row_error(path: Path, line: int, problem: str) -> InputError:
    """The error for one row, for checks that a caller makes across cells."""
    return InputError(f"{path}, line {line}: {problem}")


def _find_header(path: Path, lines: Iterable[str], columns: Sequence[Column]) -> Header:
    """Take the line and delimiter that show the most of the wanted columns.

    This passes over titles and `sep=` lines, and no data cell can mislead it about the delimiter.
    """
    candidates = [
        Header(number, delimiter, [name.strip() for name in names])
        for number, line in enumerate(lines, 1)
        if line.strip()
        for delimiter in _DELIMITERS
        for names in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    ]
    if not candidates:
        raise InputError(f"{path} is empty. It needs a header line and a row for each record.")
    spellings = [(column.required, set(_spellings(column))) for column in columns]

    def merit(header: Header) -> tuple[int, int, int, int]:
        names = {simplify(name) for name in header.names}
        found = [required for required, known in spellings if known & names]
        return sum(found), len(found), len(header.names) > 1, -header.line

    return max(candidates, key=lambda header: (merit(header), len(header.names)))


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
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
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
    with _opened(path) as file:
        lines = islice(_lines(path, file), header.line, None)
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
        last_line = header.line
        try:
            for row in reader:
                line, last_line = last_line + 1, header.line + reader.line_num
                first = row[0].strip() if row else ""
                if not first and not "".join(row).strip():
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
