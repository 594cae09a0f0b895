"""Each format, opened with a reader that did not write it."""

import csv
import json
import sqlite3
import string
from contextlib import closing
from pathlib import Path
from typing import get_args

import numpy as np
import openpyxl
import pyogrio
import pytest
import shapely
from arro3.io import read_parquet
from openpyxl.utils.escape import unescape

import greenview
from greenview.db import statements
from greenview.db.results import Rows
from greenview.errors import InputError
from greenview.options import Level
from greenview.reporting import tables
from greenview.reporting.tables import write_csv
from tests.scored_jobs import Shot, at, scored_job


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read_geojson(path):
    return json.loads(Path(path).read_bytes())["features"]


def read_xlsx(path):
    sheet = openpyxl.load_workbook(path).active
    assert not [cell for row in sheet.rows for cell in row if cell.data_type == "f"]
    header, *rows = sheet.values
    plain = ([unescape(v) if isinstance(v, str) else v for v in row] for row in rows)
    return [dict(zip(header, row, strict=True)) for row in plain]


def read_geopackage(path, layer):
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        rows = [dict(row) for row in connection.execute(f'SELECT * FROM "{layer}" ORDER BY fid')]
    return [{k: v for k, v in row.items() if k not in ("fid", "geom")} for row in rows]


def read_geoparquet(path):
    table = read_parquet(path).read_all()
    columns = {name: table[name].to_pylist() for name in table.column_names}
    shapes = shapely.from_wkb(columns.pop("geometry"))
    return [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ], shapes


def as_csv_cell(value):
    if isinstance(value, str):
        return "'" * value.startswith(("=", "@", "-")) + value
    return "" if value is None else json.dumps(value)


@pytest.mark.parametrize("level", get_args(Level))
def test_every_format_holds_the_same_rows(town, level, monkeypatch):
    monkeypatch.setattr(statements, "ROWS_PER_STATEMENT", 2)
    frame = greenview.results(town, level=level)
    table = frame.drop(columns="geometry").astype(object)
    expected = table.where(table.notna(), None).to_dict("records")
    assert expected

    def exported(suffix):
        return greenview.export(town, f"out{suffix}", level=level)

    assert read_xlsx(exported(".xlsx")) == expected
    assert read_geopackage(exported(".gpkg"), level) == expected
    assert [feature["properties"] for feature in read_geojson(exported(".geojson"))] == expected
    records, shapes = read_geoparquet(exported(".parquet"))
    assert (records, shapes.tolist()) == (expected, frame.geometry.tolist())
    as_text = [{name: as_csv_cell(value) for name, value in row.items()} for row in expected]
    assert read_csv(exported(".CSV")) == as_text
    for layer in (pyogrio.read_dataframe(file, layer=0) for file in ("out.gpkg", "out.geojson")):
        assert layer.crs == frame.crs == "EPSG:4326"
        same = shapely.equals(layer.geometry.array, frame.geometry.array)
        assert (same | (layer.geometry.isna() & frame.geometry.isna())).all()


def test_missing_is_empty_and_zero_is_zero(town):
    path = greenview.export(town, "out.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert [(row["district"], row["gvi"], row["sufficient"]) for row in read_csv(path)] == [
        ("007", "25.5", "true"),
        ("010", "0.0", "false"),
        ("'=1+1", "", "false"),
    ]


def test_a_point_has_its_state_distance_date_and_buffers(town):
    rows = read_xlsx(greenview.export(town, "out.xlsx", level="point"))
    assert [row["point"] for row in rows] == ["9", "02", "10"]
    between, far, near = rows
    assert (near["status"], near["capture"], near["taken"]) == ("scored", "000", "2024-06-15")
    assert near["distance_m"] == pytest.approx(10, abs=0.1)
    assert (near["gvi_62.5"], near["captures_62.5"]) == (20, 1)
    assert (between["gvi_200"], between["captures_200"]) == (23.5, 4)
    assert 0 < between["coverage_200"] <= 1
    assert (far["status"], far["gvi"], far["gvi_200"]) == ("too far", None, None)


def test_negative_coordinates_stay_numbers():
    scored_job("south", [Shot("-id", -33.123456789, -70.5, 12.34567)])
    [row] = read_csv(greenview.export("south", "out.csv", level="capture"))
    cells = [row[name] for name in ("capture", "latitude", "longitude", "gvi")]
    assert cells == ["'-id", "-33.1234568", "-70.5", "12.346"]


def test_groups_are_the_union_of_their_districts(town):
    districts, groups = greenview.districts(town), greenview.results(town, level="group")
    assert list(groups["level"] + " " + groups["group"]) == ["group 01", "group 02", "city all"]
    assert groups.geometry[0].equals(districts.geometry[:2].union_all())
    assert groups.geometry[2].equals(districts.union_all())
    for feature in read_geojson(greenview.export(town, "out.geojson", level="group")):
        assert shapely.geometry.shape(feature["geometry"]).exterior.is_ccw


@pytest.mark.parametrize("level", ["district", "group"])
def test_a_job_with_nothing_scored_gives_valid_files(level):
    scored_job("none", [Shot("a", *at(0), None, state="dark")])
    count = len(greenview.results("none", level=level))
    assert count == (level == "group")
    assert len(read_csv(greenview.export("none", "out.csv", level=level))) == count
    assert len(read_xlsx(greenview.export("none", "out.xlsx", level=level))) == count
    assert len(read_geojson(greenview.export("none", "out.geojson", level=level))) == count
    layer = pyogrio.read_info(greenview.export("none", "out.gpkg", level=level))
    assert layer["features"] == count
    assert dict(zip(layer["fields"], layer["dtypes"], strict=True))["gvi"] == "float64"


def test_any_text_survives_and_none_becomes_a_formula(tmp_path):
    random = np.random.default_rng(0)
    parts = [*string.punctuation, "<r>", "</r>", "{=", "http://", "007", "北", " ", "\n", "\uff1d"]
    texts = ["".join(random.choice(parts, random.integers(1, 5))) for _ in range(1000)]
    texts += ["<r><t>1</t></r>", "<r>&</r>", "{=1+1}", "1e5", "TRUE"]
    rows = Rows({"text": str, "number": float}, [{"text": texts, "number": [-1.5] * len(texts)}])

    tables.write_xlsx(rows, tmp_path / "out.xlsx", "sheet")
    assert read_xlsx("out.xlsx") == list(rows.records())
    write_csv(rows, tmp_path / "out.csv")
    for row, text in zip(read_csv("out.csv"), texts, strict=True):
        assert row["text"] in (text, "'" + text)
        assert not row["text"].lstrip().startswith(tuple("=+-@\uff1d"))
        assert row["number"] == "-1.5"


def test_excel_refuses_what_it_cannot_hold(town, monkeypatch, tmp_path):
    monkeypatch.setattr(tables, "MAX_ROWS", 15)
    assert len(read_xlsx(greenview.export(town, "out.xlsx", level="capture"))) == 15
    with pytest.raises(InputError, match="more views than the 15 rows"):
        greenview.export(town, "out.xlsx", level="view")
    long = Rows({"text": str}, [{"text": ["x" * 40_000]}])
    with pytest.raises(InputError, match="row 2 is too long"):
        tables.write_xlsx(long, tmp_path / "long.xlsx", "sheet")
