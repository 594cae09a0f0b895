"""The point export keeps the other columns of the user's points."""

from pathlib import Path

import geopandas
import pytest
import shapely

import greenview
from tests.reporting.test_formats import read_csv, read_geopackage, read_geoparquet, read_xlsx
from tests.scored_jobs import Shot, at, scored_job


@pytest.mark.usefixtures("either_database")
def test_a_person_has_several_addresses_and_every_cell_stays_as_typed():
    near, far = (";".join(map(str, at(north_m))) for north_m in (0, 500))
    Path("homes.csv").write_text(
        "participant;lat;lon;move_in;GVI;gvi_2;fid;=note;;\n"
        f"007;{far};01/02/2019;1,50;a;9;=1+1;;\n"
        f"007;{near};2021-03;-2;b;9;;loose;\n"
        "010;;;;;;;東京;;\n",
        encoding="utf-8",
    )
    shots = [Shot("a", *at(0), 10.0), Shot("b", *at(500), 30.0)]
    scored_job("cohort", shots, points="homes.csv", buffer=100)
    expected = {
        "point": ["1", "2", "3"],
        "gvi_100": [30, 10, None],
        "participant": ["007", "007", "010"],
        "move_in": ["01/02/2019", "2021-03", None],
        "GVI_3": ["1,50", "-2", None],
        "gvi_2": ["a", "b", None],
        "fid_2": ["9", "9", None],
        "=note": ["=1+1", None, "東京"],
        "column": [None, "loose", None],
    }

    def exported(suffix):
        return greenview.export("cohort", f"out{suffix}", level="point")

    for rows in (
        read_xlsx(exported(".xlsx")),
        read_geopackage(exported(".gpkg"), "point"),
        read_geoparquet(exported(".parquet"))[0],
    ):
        assert {name: [row[name] for row in rows] for name in expected} == expected
        assert list(rows[0])[-7:] == list(expected)[2:]
    first, second, _ = read_csv(exported(".csv"))
    assert (first["'=note"], second["GVI_3"]) == ("'=1+1", "-2")
    assert "01/02/2019" not in greenview.report("cohort", "report.html").read_text("utf-8")


@pytest.mark.parametrize("file", ["homes.gpkg", "homes.geojson"])
def test_a_layers_fields_keep_their_types(file):
    fields = {
        "id": ["a", "b"],
        "age": [41, None],
        "bmi": [22.12345, 3.0],
        "since": ["2019/04/01", None],
    }
    places = [shapely.Point(at(north_m)[::-1]) for north_m in (0, 9)]
    homes = geopandas.GeoDataFrame(fields, geometry=places, crs=4326)
    homes.astype({"age": "Int64"}).to_file(file)
    scored_job("cohort", [Shot("a", *at(0), 10.0)], points=file)
    found = greenview.results("cohort", level="point").set_index("point")
    assert found.loc["a", ["age", "bmi", "since"]].tolist() == [41, 22.12345, "2019/04/01"]
    assert (found.age.dtype, found.age.isna()["b"]) == ("Int64", True)
