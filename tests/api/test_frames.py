"""A frame gives the rows that the same data gives in a file."""

import tempfile
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
import shapely

import greenview
from greenview.api import jobs
from greenview.errors import InputError, JobError
from tests.jobs import EAST, METRE, NORTH, all_rows, photo_street, rows, run, write_boxes

UTM = 32653


def north(metres):
    return NORTH + metres * METRE


@pytest.fixture
def frames():
    photo_street("photos", 4)
    west, east = EAST - 0.001, EAST + 0.001
    boxes = {"01": (west, north(-20), east, north(45)), "02": (west, north(45), east, north(200))}
    street = shapely.LineString([(EAST, north(-10)), (EAST, north(150))])
    return {
        "source": pd.DataFrame(
            {
                "path": [Path(f"photos/{number:04}.jpg") for number in range(4)],
                "capture": [1, 2, None, 4],
                "lat": [north(0), north(31), north(62), None],
                "lon": EAST,
                "heading": [0, 1e-7, None, 270],
                "taken": pd.to_datetime(["2024-06-01 23:30", None, "2024-07-02 00:00", None]),
            }
        ),
        "districts": gpd.read_file(write_boxes("d.geojson", boxes, name=["北区", "B"], pop=[5, 9])),
        "streets": gpd.GeoDataFrame({"name": ["High Street"]}, geometry=[street], crs=4326),
        "points": pd.DataFrame({"id": ["007", "b"], "lat": [north(5), None], "lon": EAST}),
    }


def located(table, crs):
    points = gpd.points_from_xy(table.lon, table.lat, crs=4326)
    layer = gpd.GeoDataFrame(table.drop(columns=["lat", "lon"]), geometry=points)
    layer.loc[table.lat.isna(), "geometry"] = None
    return layer.to_crs(crs)


@pytest.mark.parametrize("crs", [4326, UTM])
def test_frames_give_the_rows_of_files(frames, crs):
    frames |= {option: frames[option].to_crs(crs) for option in ("districts", "streets")}
    files = {"source": "list.csv", "points": "p.csv", "districts": "d.gpkg", "streets": "s.gpkg"}
    frames["source"].astype({"capture": "Int64"}).to_csv("list.csv", index=False)
    frames["points"].to_csv("p.csv", index=False)
    for option in ("districts", "streets"):
        frames[option].to_file(files[option])
    more = {"buffer": 100, "weight_field": "pop"}
    run("files", **files, **more)
    frames["districts"] = frames["districts"].set_index("id")
    found = greenview.run(name="frames", progress=False, **frames, **more)
    assert dict(zip(found.district, found.captures, strict=True)) == {"01": 2, "02": 1}
    assert all_rows("frames") == all_rows("files")
    streets = [greenview.results(name, level="street") for name in ("frames", "files")]
    pd.testing.assert_frame_equal(*(each.drop(columns="job", errors="ignore") for each in streets))
    assert greenview.estimate(**frames, **more).images == 4


def test_geometry_places_photos_and_points(frames):
    run("plain", **frames)
    placed = {option: located(frames[option], UTM) for option in ("source", "points")}
    placed["source"]["Latitude"] = 1.0
    run("layers", **frames | placed)
    for level in ("capture", "point"):
        plain, layers = (greenview.results(name, level=level) for name in ("plain", "layers"))
        assert plain.gvi.notna().any()
        pd.testing.assert_frame_equal(
            *(
                pd.DataFrame(each).drop(columns=["geometry", "job"], errors="ignore")
                for each in (plain, layers)
            ),
            atol=1e-6,
        )


def test_a_job_goes_on_without_its_frames_and_keeps_no_copy(frames, monkeypatch):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("scratch").resolve()))
    with monkeypatch.context() as stopped:
        stopped.setattr(jobs, "_work_here", lambda *_: None)
        run("stopped", **frames)
    assert not [*Path().glob("*frame*"), *Path("scratch").iterdir()]
    assert greenview.status("stopped").source == str(Path("(DataFrame)").resolve())
    assert greenview.resume("stopped", progress=False).state == "done"
    run("whole", **frames)
    assert all_rows("stopped") == all_rows("whole")
    report = greenview.report("stopped", "report.html", show_points=True)
    assert "data:image" in report.read_text(encoding="utf-8")


def test_an_edited_frame_is_noticed(frames):
    run(**frames)
    before = all_rows("job")
    run(**{option: frame.copy() for option, frame in frames.items()})
    assert all_rows("job") == before
    for option, edit in (("districts", {"name": "C"}), ("points", {"lon": EAST + 1e-9})):
        with pytest.raises(JobError, match=rf"--{option} is not .*\(the {option} frame\)"):
            run(**frames | {option: frames[option].assign(**edit)})
    run(**frames | {"source": frames["source"].iloc[1:]})
    assert len(rows("job", "capture_gvi")) == len(before["capture_gvi"]) - 1


def test_streets_as_osmnx_gives_them(frames):
    index = pd.MultiIndex.from_tuples([(1, 2, 0)], names=["u", "v", "key"])
    edges = frames["streets"].set_axis(index).assign(osmid=[[5, 6]], highway=[["primary", "road"]])
    edges["middle"] = edges.representative_point()
    run(source="photos", streets=edges)
    assert greenview.results("job", level="street").captures.tolist() == [4]


@pytest.mark.parametrize(
    ("option", "spoil", "message"),
    [
        ("districts", lambda d: d.set_crs(None, allow_override=True), "no coordinate system"),
        ("districts", pd.DataFrame, "The districts frame has no geometry"),
        ("districts", lambda d: d.iloc[:0], "The districts frame is empty"),
        ("points", lambda p: p.drop(columns="lat"), '"latitude" in the points frame'),
        ("source", lambda s: s.assign(lat=99), "the source frame, line 2"),
    ],
)
def test_a_frame_that_cannot_be_used_is_named(frames, option, spoil, message):
    with pytest.raises(InputError, match=message):
        run(**frames | {option: spoil(frames[option])})
    assert not list(Path().glob("*frame*"))
