"""Time writing and opening the report of a large city, whose rows are put straight in a database.

python -m benchmarks.report [--districts 5000] [--captures 200000] [--keep FOLDER]

GREENVIEW_DATABASE_URL may name an empty PostgreSQL database.
"""

import argparse
import json
import math
import statistics
import subprocess
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import shapely
from sqlalchemy import text

from greenview.api.results import open_results
from greenview.db import jobs
from greenview.db.database import open_database
from greenview.db.schema import captures
from greenview.db.statements import insert_many
from tests.browser import browser_page
from tests.jobs import EAST, GREENVIEW, NORTH, run
from tests.photos import save_photo, street_photo

SIDE_DEG = 0.2
VERTICES = 200
PHOTOS = 12


def write_districts(path: Path, count: int, rng: np.random.Generator) -> None:
    """Irregular cells with wavy borders, of about as many vertices as census areas have."""
    city = shapely.box(EAST, NORTH, EAST + SIDE_DEG, NORTH + SIDE_DEG)
    seeds = shapely.multipoints(rng.uniform(0, SIDE_DEG, (count, 2)) + np.array([EAST, NORTH]))
    cells = shapely.intersection(shapely.get_parts(shapely.voronoi_polygons(seeds)), city)
    cells = shapely.segmentize(cells, 4 * SIDE_DEG / math.sqrt(count) / VERTICES)
    cells = shapely.transform(cells, lambda at: at + 5e-5 * np.sin(at[:, ::-1] * 1.5e4))
    features = [
        {
            "type": "Feature",
            "properties": {"id": f"{number:05}", "name": f"みどり町 {number}", "ward": number % 11},
            "geometry": cell.__geo_interface__,
        }
        for number, cell in enumerate(cells)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def fill_city(district_count: int, capture_count: int) -> None:
    """Score a few real panoramas, then add captures that borrow their files."""
    rng = np.random.default_rng(0)
    write_districts(Path("districts.geojson"), district_count, rng)
    for number in range(PHOTOS):
        photo = street_photo(number, (2048, 1024), green=0.05 + number / 30)
        save_photo(Path(f"photos/{number}.jpg"), photo, NORTH + 0.01 * (number + 1), EAST + 0.01)
    run("city", source="photos", districts="districts.geojson", group_field="ward")

    count = capture_count - PHOTOS
    north, east = rng.uniform(0.001, SIDE_DEG - 0.001, (2, count))
    gvi = np.clip(25 + 15 * np.sin(north * 40) * np.cos(east * 30) + rng.normal(0, 9, count), 0, 99)
    days = np.datetime64("2022-01-01") + rng.integers(1000, size=count)
    columns = {
        "key": map(str, range(count)),
        "latitude": (NORTH + north).tolist(),
        "longitude": (EAST + east).tolist(),
        **dict.fromkeys(("gvi", "gvi_cells"), gvi.tolist()),
        **dict.fromkeys(("sky", "building"), ((100 - gvi) / 3).tolist()),
        "taken": days.astype(str).tolist(),
        "author": (f"author {number % 500}" for number in range(count)),
        "fingerprint": range(count),
    }
    with open_database().write() as connection:
        job = jobs.get_job(connection, "city")
        size = connection.exec_driver_sql("SELECT max(length(signature)) FROM captures").scalar()
        names = ("job_id", "state", "views", "panorama", "signature", *columns)
        fixed = (job.id, "scored", 4, True)
        rows = ((*fixed, rng.bytes(size), *row) for row in zip(*columns.values(), strict=True))
        insert_many(connection, captures, names, rows)
        borrow = f"""
            INSERT INTO images (capture_id, position, locator, projection, sha256, result, repeated)
            SELECT c.id, 0, i.locator, i.projection, i.sha256, i.result, i.repeated
            FROM captures c JOIN images i ON i.capture_id = 1 + c.id % {PHOTOS}
            WHERE c.id > {PHOTOS}
        """
        connection.execute(text(borrow))
        jobs.note_progress(connection, job.id, 0)


def timed(action) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def browser_seconds(file: Path) -> tuple[float, float]:
    """Time opening the page, then showing every capture, each until the next frame is painted."""
    painted = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
    with browser_page(viewport={"width": 1280, "height": 900}) as page:
        opening = timed(lambda: (page.goto(file.resolve().as_uri()), page.evaluate(painted)))
        return opening, timed(lambda: (page.check("#show-dots"), page.evaluate(painted)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--districts", type=int, default=5000)
    parser.add_argument("--captures", type=int, default=200_000)
    parser.add_argument("--keep", type=Path, help="Work in this folder, and reuse its city.")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, chdir(options.keep or scratch):
        if not Path("districts.geojson").exists():
            fill_city(options.districts, options.captures)
            summing_s = timed(lambda: open_results("city"))
            print(f"summing up first, as only an unfinished job needs: {summing_s:.1f} s")
        file = Path("city.html")
        command = [*GREENVIEW, "report", "city", file]
        writing = [timed(lambda: subprocess.run(command, check=True)) for _ in range(3)]
        opening, dots = zip(*(browser_seconds(file) for _ in range(3)), strict=True)
        print(f"size: {file.stat().st_size / 1e6:.1f} MB")
        for name, seconds in (("writing", writing), ("opening", opening), ("all dots", dots)):
            print(f"{name}: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
