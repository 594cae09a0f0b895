from datetime import date, datetime

import openpyxl
import pytest
import xlsxwriter

from greenview.errors import InputError
from greenview.tables import LATITUDE, Column, day_or_month, number, read_table

COLUMNS = [Column("id"), LATITUDE, Column("taken", day_or_month, required=False)]


def save(path, **sheets):
    """A cell is a value, or a value with its format."""
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "hidden" else "visible"
        for line, row in enumerate(rows, 1):
            for column, cell in enumerate(row, 1):
                value, shown = cell if isinstance(cell, tuple) else (cell, None)
                made = sheet.cell(line, column, value)
                made.number_format = shown or made.number_format
    book.save(path)
    return path


def test_a_workbook_gives_the_rows_that_its_user_sees(tmp_path):
    rows = [
        ["調査地点"],
        [],
        ["ID", "緯度", "Taken"],
        ["007", 35.123, date(2024, 2, 1), None, "a remark beside the table"],
        [],
        [(8, "000"), "35,5", datetime.fromisoformat("2024-05-31 23:59")],
        [12345678901234.0, None, (date(2024, 5, 1), "mmm-yy")],
        ["髙橋", "#N/A", 45443],
    ]
    path = save(tmp_path / "t.XLSX", notes=[["id of the study"]], homes=rows, hidden=rows[:4])
    assert list(read_table(path, COLUMNS)) == [
        (4, ["007", 35.123, "2024-02-01"]),
        (6, ["008", 35.5, "2024-05-31"]),
        (7, ["12345678901234", None, "2024-05"]),
        (8, ["髙橋", None, "2024-05-31"]),
    ]


def test_a_formula_gives_its_saved_result(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for line, row in enumerate([["id", "lat"], ["a", 1], ["b"], ["c"]]):
            sheet.write_row(line, 0, row)
        sheet.write_formula("B4", "=B2+1.5", None, 2.5)
    assert [row[1] for _, row in read_table(tmp_path / "t.xlsx", COLUMNS)] == [1, None, 2.5]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"east": [["score"], [1]], "west": [["score"], [2]]}, "several sheets .* east, west"),
        ({"one": [["score"], ["=1+1"]]}, r'line 2: score "=1\+1" is not a number'),
        ({"one": [["score"], [(0.25, "0%")]]}, '"25%" is a percentage'),
        ({}, "is empty"),
        (None, "no Excel workbook"),
    ],
)
def test_what_cannot_be_read_rightly_is_refused(tmp_path, sheets, message):
    path = tmp_path / "t.xlsx"
    path.write_text("score\n1")
    if sheets is not None:
        save(path, **sheets)
    with pytest.raises(InputError, match=message):
        list(read_table(path, [Column("score", number())]))
