"""The one reader for the tables that users bring, however a spreadsheet saved them.

    columns = [Column("id", required=False), LATITUDE, LONGITUDE, Column("score", number(0, 1))]
    for line, (identifier, latitude, longitude, score) in read_table(path, columns):
        ...

An empty cell, and every cell of an absent optional column, is None.
"""

from greenview.tables.cells import (
    LATITUDE,
    LONGITUDE,
    Column,
    angle,
    day_or_month,
    file_path,
    number,
    one_of,
    spreadsheet_text,
    text,
)
from greenview.tables.reader import TABLE_SUFFIXES, Table, read_table, row_error

__all__ = [
    "LATITUDE",
    "LONGITUDE",
    "TABLE_SUFFIXES",
    "Column",
    "Table",
    "angle",
    "day_or_month",
    "file_path",
    "number",
    "one_of",
    "read_table",
    "row_error",
    "spreadsheet_text",
    "text",
]
