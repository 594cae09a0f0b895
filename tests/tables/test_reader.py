import csv
import io
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenview.errors import InputError
from greenview.tables import (
    LATITUDE,
    LONGITUDE,
    Column,
    day_or_month,
    file_path,
    read_table,
    spreadsheet_text,
)

COLUMNS = [
    Column("path", file_path),
    LATITUDE,
    LONGITUDE,
    Column("taken", day_or_month, required=False),
]
HEADER = "path,latitude,longitude,taken\n"
FIRST, SECOND = "北区/a.jpg,35.5,-1.25,2024-05-31\n", "b.jpg,-7,135,2024-01-02\n"
CLEAN = HEADER + FIRST + SECOND
VALUES = [["北区/a.jpg", 35.5, -1.25, "2024-05-31"], ["b.jpg", -7.0, 135.0, "2024-01-02"]]


@pytest.fixture
def read(tmp_path):
    def read(content, columns=COLUMNS):
        table = tmp_path / "table.csv"
        table.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_table(table, columns))

    return read


SAVED_AS = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
    "quoted decimal comma": CLEAN.replace("35.5", '"35,5"'),
    "tabs": CLEAN.replace(",", "\t"),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows": CLEAN.replace("\n", "\r\n").replace("北区/", ".\\北区\\"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " ,\u3000 "),
    "empty rows": "\n" + HEADER + ",,,\n" + FIRST + " \n" + SECOND + "\n\n",
    "title": "Photos, by latitude; spring\nlatitude,checked\n\n" + CLEAN,
    "aliases": " Path ,Lat. (deg),LNG,Taken\n" + FIRST + SECOND,
    "Japanese header": "path,緯度,経度,taken\n" + FIRST + SECOND,
    "joined files": HEADER + FIRST + "\ufeff" + HEADER + SECOND,
    "trailing delimiter": HEADER + (FIRST + SECOND).replace("\n", ",\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "American dates": CLEAN.replace("2024-05-31", "5/31/2024").replace("2024-01-02", "1/2/2024"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_each_way_of_saving_gives_the_clean_result(read, way):
    assert [values for _, values in read(SAVED_AS[way])] == VALUES


def test_line_numbers_count_titles_empty_rows_and_line_breaks_in_cells(read):
    rows = read(f'Title\n\n{HEADER}"two\nlines",1,2,\n\n{SECOND}')
    assert [line for line, _ in rows] == [4, 7]


def test_a_row_of_nothing_but_placeholders_is_empty(read):
    assert [line for line, _ in read(f"{HEADER},-,-,\nNA,NA,NA,NA\n{SECOND}")] == [4]


def test_absent_columns_and_cells_are_none(read):
    assert read("lon,path,lat\n,a.jpg\n") == [(2, ["a.jpg", None, None, None])]


def test_a_columns_own_name_beats_its_aliases(read):
    assert read("path,x,y,lat,lon\na,500000,3800000,35,135\n") == [(2, ["a", 35, 135, None])]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Title\npath;latitude;east\n", 'No column "longitude".*line 2 has path, latitude, east'),
        ("path,lat,Lat,lon\n", 'line 1: two columns are named "lat"'),
        (CLEAN + "c.jpg,135,35,\n", 'line 4: latitude "135".*swapped'),
        (HEADER + "a.jpg,35,5,135,2,\n", "line 2: there are 6 cells under 4"),
        (HEADER + '"' + FIRST + SECOND, "line 2: a quote"),
        (CLEAN + "Total,28.5,133.75,\n", 'line 4: "Total" sums up'),
        (CLEAN + "c\0,1,2,\n", "line 4: there is a NUL"),
        (CLEAN.encode("cp932"), "not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        pytest.param(HEADER + "x" * (1 << 21), "line 2: a line this long", id="endless line"),
    ],
)
def test_a_refusal_names_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*absent\.csv"):
        list(read_table(tmp_path / "absent.csv", COLUMNS))


def test_rows_are_streamed(tmp_path):
    table = tmp_path / "long.csv"
    table.write_text(HEADER + SECOND * 20_000)
    tracemalloc.start()
    count = sum(1 for _ in read_table(table, COLUMNS))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 20_000
    assert peak < table.stat().st_size


@settings(derandomize=True, deadline=None)
@given(
    rows=st.lists(
        st.tuples(
            st.text("ab,;\"'|木 é", min_size=1).map(str.strip).filter(bool),
            st.floats(-90, 90),
            st.floats(-180, 180),
        ),
        max_size=5,
    ),
    delimiter=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
)
def test_what_a_csv_writer_wrote_is_read_back(tmp_path_factory, rows, delimiter, mark):
    written = io.StringIO()
    writer = csv.writer(written, delimiter=delimiter)
    writer.writerow(["name", "lat", "lon"])
    writer.writerows([name, *(repr(n).replace(".", mark) for n in at)] for name, *at in rows)
    table = tmp_path_factory.getbasetemp() / "written.csv"
    table.write_bytes(written.getvalue().encode())
    read_back = read_table(table, [Column("name"), LATITUDE, LONGITUDE])
    assert [tuple(values) for _, values in read_back] == rows


@pytest.mark.parametrize("risky", ["=1+1", "+1", "-1+A1", "@SUM(A1)", " =1", "\t1", "\uff1d1"])
def test_formulas_are_disarmed(risky):
    assert spreadsheet_text(risky) == "'" + risky


@pytest.mark.parametrize("plain", ["", "北区", "a-b=c", "007", "-1.5"])
def test_plain_text_is_left_alone(plain):
    assert spreadsheet_text(plain) == plain
