"""Inputs for whole jobs, and ways to run them and read their rows."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

from sqlalchemy import text

from greenview.api.demo import TOWN
from greenview.api.jobs import run_job
from greenview.api.results import open_results
from tests.photos import save_photo, street_photo

GREENVIEW = [sys.executable, "-m", "greenview"]
NORTH, EAST = 35.031, 135.751
# Degrees of latitude to a metre.
METRE = 1 / 111_000
VIEWS = ("district_gvi", "group_gvi", "capture_gvi", "image_gvi", "point_gvi", "buffer_gvi")


def run(name="job", *, workers=None, **options):
    return run_job(None, name, options, device="cpu", workers=workers, progress=False)


def cli(*arguments, status=0):
    done = subprocess.run([*GREENVIEW, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def photo_street(folder, count, *, first=0, step_m=30, **tags):
    """Distinct photos along a street that runs north."""
    for number in range(first, first + count):
        picture = street_photo(number, green=0.1 + number % 5 / 10)
        latitude = NORTH + number * step_m * METRE
        save_photo(Path(folder) / f"{number:04}.jpg", picture, latitude, EAST, **tags)
    return Path(folder)


def rendered_street(folder, count):
    """A few of the demo's panoramas."""
    Path(folder).mkdir()
    for number in range(1, count + 1):
        shutil.copy(TOWN / "photos" / f"old-town-{number}.jpg", folder)
    return Path(folder)


def write_csv(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def write_boxes(path, boxes, **columns):
    """A GeoJSON file of districts, from {id: (west, south, east, north)}."""
    features = [
        {
            "type": "Feature",
            "properties": {"id": key, **{name: values[at] for name, values in columns.items()}},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[w, s], [e, s], [e, n], [w, n], [w, s]]],
            },
        }
        for at, (key, (w, s, e, n)) in enumerate(boxes.items())
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return Path(path)


def rows(name, view):
    """A job's rows in a SQL view, without the job's name, in an order that is always the same."""
    database, _ = open_results(name)
    with database.read() as connection:
        found = connection.execute(text(f"SELECT * FROM {view} WHERE job = :job"), {"job": name})
        # SQLite has no booleans.
        plain = [
            {key: int(value) if isinstance(value, bool) else value for key, value in row.items()}
            for row in found.mappings()
        ]
    return sorted(({k: v for k, v in row.items() if k != "job"} for row in plain), key=repr)


def all_rows(name):
    return {view: rows(name, view) for view in VIEWS}


def view_gvis(name, capture):
    """By heading."""
    views = [row for row in rows(name, "image_gvi") if row["capture"] == capture]
    return {row["heading"]: row["gvi"] for row in views}


def by(key, found):
    return {row[key]: row for row in found}
