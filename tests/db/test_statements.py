"""The statements that are written for each database give the same rows on both."""

import math

import pytest
from sqlalchemy import select

from greenview.db.database import open_database
from greenview.db.schema import views
from greenview.db.statements import among, insert_many, update_many

pytestmark = pytest.mark.usefixtures("either_database")
COLUMNS = ("result", "position", "runtime", "gvi", "partial", "signature")


def test_values_come_back_as_they_were_written():
    numbers = [None, 0, -0.1, 1 / 3, 5e-324, 1.7e308, math.inf]
    words = ["NULL", 'a "b", \\c', "{}", "line\nbreak", "緑", "100%", ""]
    rows = [
        (f"{at}", at, word, number, (None, True, False)[at % 3], word.encode())
        for at, (number, word) in enumerate(zip(numbers, words, strict=True))
    ]
    stored = select(*views.c[*COLUMNS]).order_by(views.c.result)
    with open_database(create=True).write() as connection:
        assert insert_many(connection, views, COLUMNS, rows) == len(rows)
        assert connection.execute(stored).all() == rows
        update_many(connection, views, ["gvi"], ((None, *row[:2]) for row in rows))
        assert {row.gvi for row in connection.execute(stored)} == {None}


def test_among_takes_none_or_more_values_than_a_statement_has_parameters():
    rows = [(f"{at:x}", at, "onnx", 1.0, True, b"") for at in (7, 255, 300_000)]
    with open_database(create=True).write() as connection:
        insert_many(connection, views, COLUMNS, rows)

        def found(column, values):
            query = select(views.c.position).where(among(connection, column, values))
            return set(connection.scalars(query))

        assert found(views.c.position, range(260_000)) == {7, 255}
        assert found(views.c.result, {"ff", "7", "a"}) == {7, 255}
        assert found(views.c.result, []) == set()
