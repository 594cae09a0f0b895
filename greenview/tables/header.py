"""Finding a table's header, its delimiter and its columns among the first lines of a file."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from greenview.errors import InputError
from greenview.tables.columns import Column, simplify

_DELIMITERS = ",;\t|"


class Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def find_header(path: Path, lines: Iterable[str], columns: Sequence[Column]) -> Header:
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


def find_column(path: Path, header: Header, column: Column) -> int | None:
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
