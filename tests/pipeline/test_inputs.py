"""An input is what was read from it, and a job that finds nothing to score says why."""

import hashlib
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import geopandas
import pytest
import shapely
from sqlalchemy import text

import greenview
from greenview.db import jobs
from greenview.db.database import open_database
from greenview.errors import JobError
from tests.jobs import EAST, METRE, NORTH, by, photo_street, rows, run, write_boxes, write_csv
from tests.photos import save_photo, street_photo

BOXES = {
    "south": (EAST - 0.001, NORTH - 0.001, EAST + 0.001, NORTH + 100 * METRE),
    "north": (EAST - 0.001, NORTH + 100 * METRE, EAST + 0.001, NORTH + 0.01),
}


def save_districts(path, names=("Alder", "Birch")):
    shapes = [shapely.box(*box) for box in BOXES.values()]
    geopandas.GeoDataFrame({"id": list(BOXES), "name": names}, geometry=shapes, crs=4326).to_file(
        path
    )
    if Path(path).suffix == ".shp":
        Path(path).with_suffix(".dbf").rename(Path(path).with_suffix(".DBF"))
    return path


def rename_alder(part):
    Path(part).write_bytes(Path(part).read_bytes().replace(b"Alder", b"Aspen"))


@pytest.mark.parametrize(("file", "part"), [("d.shp", "d.DBF"), ("d.tab", "d.dat")])
def test_an_edit_to_any_part_of_a_layer_is_noticed(file, part):
    options = {"source": photo_street("photos", 1), "districts": save_districts(file)}
    run(**options)
    assert run(**options).state == "done"
    rename_alder(part)
    with pytest.raises(JobError, match="--districts is not the file that it was"):
        run(**options)


def test_an_edit_that_still_lies_in_a_geopackages_log_is_noticed():
    options = {"source": photo_street("photos", 1), "districts": save_districts("d.gpkg")}
    # In a process of its own, which ends without moving the log into the file.
    program = (
        "import os, sqlite3, sys; db = sqlite3.connect('d.gpkg', isolation_level=None); "
        "[db.create_function(f'ST_{n}', 1, id) for n in 'IsEmpty MinX MaxX MinY MaxY'.split()]; "
        "db.execute(sys.argv[1]); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program, "PRAGMA journal_mode = WAL"], check=True)
    run(**options)
    before = Path("d.gpkg").read_bytes()
    subprocess.run([sys.executable, "-c", program, "UPDATE d SET name = 'Aspen'"], check=True)
    assert Path("d.gpkg").read_bytes() == before
    with pytest.raises(JobError, match="--districts is not the file that it was"):
        run(**options)


def test_a_photo_moved_with_its_size_and_date_kept_changes_district():
    photo = save_photo(Path("photos/a.jpg"), street_photo(0), NORTH, EAST)
    options = {"source": "photos", "districts": write_boxes("d.geojson", BOXES)}
    run(**options)
    before = photo.stat()
    save_photo(photo, street_photo(0), NORTH + 200 * METRE, EAST)
    os.utime(photo, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert photo.stat().st_size == before.st_size
    run(**options)
    found = by("district", rows("job", "district_gvi"))
    assert (found["north"]["captures"], found["south"]["captures"]) == (1, 0)


@pytest.mark.parametrize("edit", ["districts", "photos"])
def test_a_finished_job_of_the_first_release_can_be_asked_again(edit):
    options = {"source": photo_street("photos", 2), "districts": save_districts("d.shp")}
    run(**options)
    digests = (hashlib.sha256(Path(f"d.{s}").read_bytes()).digest() for s in ("shp", "prj", "cpg"))
    first = {"districts": hashlib.sha256(b"".join(digests)).hexdigest()}
    with open_database().write() as connection:
        job = jobs.get_job(connection, "job")
        jobs.change_job(connection, job.id, method=1, model_hash="old", input_hashes=first)
        connection.execute(
            text("UPDATE images SET stamp = substr(stamp, 1, instr(stamp, '|') - 1)")
        )
        connection.execute(text("UPDATE captures SET gvi = 12.5"))
    assert run(**options).state == "done"
    if edit == "districts":
        rename_alder("d.DBF")
    else:
        photo_street("photos", 1, first=2)
    with pytest.raises(JobError, match="under a new name"):
        run(**options)
    assert [row["gvi"] for row in rows("job", "capture_gvi")] == [12.5, 12.5]


@pytest.mark.skipif(os.name == "nt", reason="needs named pipes and links")
def test_odd_files_and_names(capsys):
    folder = photo_street(unicodedata.normalize("NFD", "Töölö"), 1)
    os.mkfifo(folder / "pipe.jpg")
    (folder / "loop.jpg").symlink_to("loop.jpg")
    listed = [f"Töölö/{name}.jpg" for name in ("0000", "pipe", "loop")]
    write_csv(folder / "list.csv", [{"path": f"../{p}", "lat": NORTH, "lon": EAST} for p in listed])
    greenview.run(name=":x:", source="Töölö/list.csv")
    assert greenview.status(":x:").captures == {"scored": 1, "unreadable": 2}
    assert ":x: " in capsys.readouterr().err.replace(":x::", ":x:")
    scored = greenview.score("Töölö")
    assert [Path(path).name for path in scored.path] == ["0000.jpg", "loop.jpg", "pipe.jpg"]


@pytest.mark.parametrize(
    ("row", "options", "cause"),
    [
        ({"lat": 7.75, "lon": 48.5}, {}, "Latitude and longitude seem swapped"),
        ({"lat": 10, "lon": 10}, {}, "of the same city"),
        ({"lat": "", "lon": ""}, {}, "The photos have no positions"),
        ({"lat": 48.5, "lon": 7.75}, {"months": "5-9"}, r"is from January \(2024\)"),
    ],
)
def test_a_job_with_nothing_scored_fails_with_the_cause(row, options, cause):
    photo_street("photos", 1)
    source = write_csv("list.csv", [{"path": "photos/0000.jpg", "taken": "2024-01-05", **row}])
    districts = write_boxes("d.geojson", {"a": (7.7, 48.4, 7.8, 48.6)})
    with pytest.raises(JobError, match=f"has failed. Nothing was scored.*{cause}"):
        run(source=source, districts=districts, **options)
    assert greenview.status("job").state == greenview.jobs()[0].state == "failed"
    with pytest.raises(JobError, match=cause):
        greenview.resume("job")
