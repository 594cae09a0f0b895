import errno
import sqlite3
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import geopandas
import pyogrio
import pytest
import shapely

import greenview
from greenview.errors import InputError, JobError
from greenview.reporting import rows
from tests.scored_jobs import Shot, at, scored_job


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".geojson", ".gpkg", ".parquet", ".png"])
def test_a_failure_halfway_leaves_the_earlier_file(town, suffix, monkeypatch):
    Path("out").mkdir()
    path = Path("out", "result" + suffix)
    path.write_text("earlier")
    read_level = rows.read_level

    def until_the_disk_is_full(*arguments, **options):
        def batches():
            yield from found.batches
            raise OSError(errno.ENOSPC, "No space left on device")

        found = read_level(*arguments, **options)
        return found._replace(batches=batches())

    monkeypatch.setattr(rows, "read_level", until_the_disk_is_full)
    with pytest.raises(InputError, match="No space left"):
        greenview.export(town, path)
    assert path.read_text() == "earlier"
    assert list(Path("out").iterdir()) == [path]


def test_an_earlier_file_is_replaced(town):
    Path("out.csv").write_text("earlier\n" * 1000)
    assert len(greenview.export(town, "out.csv").read_bytes().splitlines()) == 4


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("out.shp", r"one of \.csv, \.xlsx"),
        ("nowhere/out.csv", "there is no folder"),
        ("folder.csv", "it is a folder"),
        ("open.gpkg", "has it open"),
        ("homes.csv", "--points"),
        ("photos/../districts.geojson", "--districts"),
        ("streets.geojson", "--streets"),
    ],
)
def test_a_wrong_destination_is_refused(town, file, message):
    Path("folder.csv").mkdir()
    Path("open.gpkg-wal").touch()
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    with pytest.raises(InputError, match=message):
        greenview.export(town, file)
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_the_photo_list_and_its_photos_are_never_overwritten():
    Path("photos").mkdir()
    for file in ("photos/list.csv", "photos/a.png"):
        Path(file).write_text("mine")
    scored_job("listed", [Shot("a.png", *at(0), 10.0)], source="photos/list.csv")
    for file in ("photos/list.csv", "photos/a.png"):
        with pytest.raises(InputError, match="--source"):
            greenview.export("listed", file)
        assert Path(file).read_text() == "mine"
    assert greenview.export("listed", "photos/beside.csv").exists()


def test_a_level_that_the_job_lacks_is_refused():
    scored_job("bare", [Shot("a", *at(0), 10.0)])
    with pytest.raises(JobError, match=r"has no streets.*--streets"):
        greenview.export("bare", "out.csv", level="street")
    with pytest.raises(JobError, match="has no points"):
        greenview.results("bare", level="point")
    with pytest.raises(InputError, match="Choose district, group"):
        greenview.export("bare", "out.csv", level="ward")
    assert not Path("out.csv").exists()


def test_another_jobs_input_is_never_overwritten(town):
    geopandas.read_file("districts.geojson").to_file("city.gpkg", layer="wards")
    scored_job("other", [Shot("a", *at(0), 10.0)], districts="city.gpkg:wards")
    with pytest.raises(InputError, match='--districts of the job "other"'):
        greenview.export(town, "city.gpkg")
    with pytest.raises(InputError, match='--points of the job "town"'):
        greenview.export("other", "homes.csv")


def test_a_geopackage_keeps_its_other_layers_and_gets_a_style(town):
    parks = geopandas.GeoDataFrame({"name": ["Gosho"]}, geometry=[shapely.Point(1, 2)], crs=4326)
    for layer in ("parks", "Capture"):
        parks.to_file("project.gpkg", layer=layer)
    with pytest.raises(InputError, match='layer "capture" is not an export'):
        greenview.export(town, "project.gpkg", level="capture")
    for level in ("district", "street", "district"):
        greenview.export(town, "project.gpkg", level=level)
    layers = {
        name: pyogrio.read_dataframe("project.gpkg", layer=name)
        for name, _ in pyogrio.list_layers("project.gpkg")
    }
    assert layers.keys() == {"parks", "Capture", "street", "district", "layer_styles"}
    assert layers["parks"].equals(parks)
    assert len(layers["district"]) == 3
    styles = layers["layer_styles"].set_index("f_table_name")
    assert styles.useAsDefault.tolist() == [True, True]
    with closing(sqlite3.connect("project.gpkg")) as database:
        for level, kind in (("district", "fill"), ("street", "line")):
            style = ElementTree.fromstring(styles.styleQML[level])
            assert {symbol.get("type") for symbol in style.iter("symbol")} == {kind}
            # Its rules are SQL too, and each row must be drawn by exactly one.
            matches = " + ".join(
                f"coalesce({rule.get('filter')}, 0)" for rule in style.iter("rule")
            )
            assert set(database.execute(f"SELECT {matches} FROM {level}")) == {(1,)}


def test_a_database_that_is_no_geopackage_is_left_alone(town):
    with closing(sqlite3.connect("notes.gpkg")) as database:
        database.execute("CREATE TABLE notes (words)")
    before = Path("notes.gpkg").read_bytes()
    with pytest.raises(InputError, match="Cannot write"):
        greenview.export(town, "notes.gpkg")
    assert Path("notes.gpkg").read_bytes() == before


def test_the_table_of_a_downloaded_folder_is_an_input(town):
    table = Path("photos/mly_pids.csv")
    table.write_text("id,captured_at,compass_angle,is_pano,lon,lat\n1,1717164673000,0,False,1,2\n")
    with pytest.raises(InputError, match="--source"):
        greenview.export(town, table)
    for _ in range(2):
        greenview.export(town, "photos/captures.csv", level="capture")
