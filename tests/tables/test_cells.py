from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenview.tables import LATITUDE, LONGITUDE, day_or_month, number
from greenview.tables.cells import Context


def parse(kind, *cells, delimiter=";"):
    """The first cell's value, in a column that also holds the others."""
    return kind(Context(delimiter, lambda: iter(cells)))(cells[0])


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (["0,125"], 0.125),
        (["1.234,5"], 1234.5),
        (["1,234,567"], 1234567),
        (["1\u202f234,5"], 1234.5),
        (["1'234"], 1234),
        (["\u22121.5E-3"], -0.0015),
        (["\uff11\uff12"], 12),
        (["1,234", "2,5"], 1.234),
        (["1,234", "2.5"], 1234),
        (["1.234", "1.000.000"], 1234),
        (["N/A"], None),
    ],
)
def test_numbers(cells, value):
    assert parse(number(), *cells) == value


def test_the_range_or_the_delimiter_can_settle_a_mark():
    assert parse(number(0, 10), "1,234") == 1.234
    assert parse(number(), "1.234", delimiter=",") == 1.234


@pytest.mark.parametrize(
    ("kind", "cell", "message"),
    [
        (number(), "1,234", "could be 1234 or 1.234"),
        (number(), "inf", "not a number"),
        (number(), "1e999", "too large"),
        (number(), "1,23,4", "not a number"),
        (number(), "38%", "percentage"),
        (number(0), "-1", "at least 0"),
        (number(0, 1), "2", "not between 0 and 1"),
        (LATITUDE.kind, "135.7", "swapped"),
        (LATITUDE.kind, "35.7 E", "swapped"),
        (LATITUDE.kind, "3880000", "projected metres"),
        (LATITUDE.kind, "-35 S", "not a number of degrees"),
        (LATITUDE.kind, "35°61'", "minutes"),
        (LATITUDE.kind, "3_5", "not a number of degrees"),
        (LONGITUDE.kind, "181", "not between -180 and 180"),
        (day_or_month, "01/02/2024", "could be 2024-01-02 or 2024-02-01; write it year first"),
        (day_or_month, "23/10/25", "could be 2023-10-25 or 2025-10-23"),
        (day_or_month, "2024-02-30", "not a date"),
        (day_or_month, "May-24", "not a date"),
        (day_or_month, "2024", "not a date"),
        (day_or_month, "3 мая 2024", "not a date"),
        (day_or_month, "2年7月20日", "not a date"),
        (day_or_month, "20240532_141113", "not a date"),
    ],
)
def test_refusals(kind, cell, message):
    with pytest.raises(ValueError, match=message):
        parse(kind, cell)


@pytest.mark.parametrize("cell", ["-35,51", "35.51° S", "s35.51", "35°30'36\"S", "-35° 30,6\u2032"])
def test_latitudes(cell):
    assert parse(LATITUDE.kind, cell) == pytest.approx(-35.51)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-05-31T23:30:00-08:00",
        "2024:05:31 14:11:13",
        "2024/5/31 9:05",
        "20240531",
        "20240531_141113",
        "20240531141113",
        "20240531T141113Z",
        "2024_05_31",
        "2024_05_31_14_11_13_250",
        "2024-05-31_14-11-13",
        "'2024-05-31",
        "May 31, 24",
        "令和6年5月31日",
        "R6.5.31",
        "2024年5月31日 14時11分",
        "2024년 5월 31일",
        "2024年5月31日",
        "31.05.2024",
        "5/31/24 2:11 PM",
        "31-May-24",
        "31may2024",
        "2024年5月31日(金)",
        "Friday, May 31st, 2024",
        "Fri, 31 May 2024 14:11:13 GMT",
        "45443",
        "1717156800000",
    ],
)
def test_days(cell):
    assert parse(day_or_month, cell) == "2024-05-31"


@pytest.mark.parametrize("cell", ["2024-05", "5/2024", "May 2024", "2024 May", "2024年5月"])
def test_months(cell):
    assert parse(day_or_month, cell) == "2024-05"


@pytest.mark.parametrize("cell", ["3 Sept 2024", "03-Sep-24", "September 3, 2024"])
def test_september(cell):
    assert parse(day_or_month, cell) == "2024-09-03"


def test_a_later_row_settles_day_and_month_unless_rows_disagree():
    assert parse(day_or_month, "01/02/2024", "2024-03-04", "13/02/2024") == "2024-02-01"
    assert parse(day_or_month, "01/02/2024", "02/13/2024") == "2024-01-02"
    with pytest.raises(ValueError, match="could be"):
        parse(day_or_month, "01/02/2024", "13/02/2024", "02/13/2024")


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.lists(st.dates(date(2001, 1, 1), date(2060, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%y/%m/%d", "%Y%m%d"]),
)
def test_a_date_is_read_rightly_or_refused(days, spelling):
    try:
        read = parse(day_or_month, *(day.strftime(spelling) for day in days))
    except ValueError as error:
        read = str(error)
    assert read == days[0].isoformat() or ("could be" in read and days[0].isoformat() in read)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.text("0123456789.,-/: eTNS°'may²", min_size=1, max_size=16))
def test_no_cell_crashes_a_parser(cell):
    for kind in (number(), LATITUDE.kind, day_or_month):
        with suppress(ValueError):
            assert isinstance(parse(kind, cell), float | str | None)


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("令和2年7月20日", "2020-07-20"),
        ("令和元年5月", "2019-05"),
        ("H30/4/1", "2018-04-01"),
    ],
)
def test_japanese_eras(cell, day):
    assert parse(day_or_month, cell) == day
