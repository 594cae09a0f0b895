"""Time and memory of sampling and of the statistics, on a made-up city at Helsinki's latitude.

    python benchmarks/sampling.py [CASE ...]

Each case runs in a process of its own. Memory is that process's peak, libraries and input included.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from threading import Event, Thread

import numpy as np
import psutil
import shapely

from greenview.errors import InputError
from greenview.geo.features import (
    Captures,
    District,
    Floats,
    Geometries,
    Points,
    SnappedPoints,
    Street,
    Study,
)
from greenview.geo.hexagons import hexagon_districts
from greenview.geo.plan import plan_job
from greenview.geo.summary import summarise
from greenview.measures import SHARES
from greenview.settings import JobSettings

CORNER = np.array([24.5, 60.0])
DEGREE_M = np.array([55_800, 111_400])
RADII_M = (100, 300, 500)
Work = Callable[[], str]


def scattered(count: int, side_m: float, seed: int) -> tuple[Floats, Floats]:
    metres = np.random.default_rng(seed).uniform(0, side_m, (count, 2))
    longitude, latitude = (CORNER + metres / DEGREE_M).T
    return latitude, longitude


def polygons(side_m: float) -> Geometries:
    """5,000 irregular districts of about 50 corners each."""
    city = shapely.box(*CORNER, *(CORNER + side_m / DEGREE_M))
    seeds = shapely.multipoints(np.column_stack(scattered(5000, side_m, 0)[::-1]))
    cells = shapely.get_parts(shapely.voronoi_polygons(seeds)) & city
    return shapely.segmentize(cells, side_m / 800 / DEGREE_M[0])


def lines(side_m: float, block_m: float) -> Geometries:
    steps = np.arange(0, side_m, block_m)
    starts = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    ends = [np.stack([starts, starts + step], axis=1) for step in np.eye(2) * block_m]
    return shapely.linestrings(CORNER + np.concatenate(ends) / DEGREE_M)


def saved(geometries: Geometries, path: Path) -> Path:
    import geopandas

    geopandas.GeoDataFrame(geometry=geometries, crs=4326).to_file(path)
    return path


def planning(folder: Path, **options: object) -> Work:
    def work() -> str:
        with suppress(InputError):
            settings = JobSettings.model_validate({"source": "panoramax", **options})
            return f"{len(plan_job(settings, folder).points):,} points"
        return "refused"

    return work


def grid(folder: Path, spacing: float = 50) -> Work:
    return planning(folder, districts=saved(polygons(50_000), folder / "d.gpkg"), spacing=spacing)


def streets(folder: Path) -> Work:
    districts = saved(polygons(50_000), folder / "d.gpkg")
    network = saved(lines(50_000, 200), folder / "s.gpkg")
    return planning(folder, districts=districts, streets=network, spacing=25)


def homes(folder: Path) -> Work:
    table = np.column_stack([np.arange(40_000), *scattered(40_000, 25_000, 1)])
    path = folder / "homes.csv"
    np.savetxt(path, table, "%d,%.6f,%.6f", header="id,latitude,longitude", comments="")
    return planning(folder, points=path, buffer=RADII_M)


def summary(_: Path, *, own: bool = False, buffers: bool = False, network: bool = False) -> Work:
    """250,000 captures, as dense as a 50 m grid."""
    count, side_m, random = 250_000, 25_000, np.random.default_rng(2)
    latitude, longitude = scattered(count, side_m, 3)
    measures = random.uniform(0, 60, (len(SHARES), count))
    taken = np.datetime64("2020-01-01") + random.integers(0, 1500, count)
    views = np.full(count, 4)
    districts = [
        District(str(index), "", str(index % 20), 1.0 + index % 7, polygon)
        for index, polygon in enumerate([] if buffers else polygons(side_m))
    ]
    study = Study(
        districts,
        [
            Street(str(i), None, line)
            for i, line in enumerate(lines(side_m, 200) if network else [])
        ],
        Points.at(*scattered(40_000 if buffers else 0, side_m, 1)),
        RADII_M,
        50,
        Captures(
            latitude, longitude, dict(zip(SHARES, measures, strict=True)), views, views > 0, taken
        ),
        None if own else SnappedPoints(latitude, longitude, np.arange(count)),
    )
    table = "buffers" if buffers else "districts"
    return lambda: f"{len(getattr(summarise(study), table)['gvi']):,} {table}"


def hexagons(_: Path) -> Work:
    positions = scattered(250_000, 25_000, 3)
    return lambda: f"{len(hexagon_districts(*positions)):,} hexagons"


CASES: dict[str, Callable[[Path], Work]] = {
    "grid": grid,
    "streets": streets,
    "homes": homes,
    "refusal": partial(grid, spacing=0.05),
    "hexagons": hexagons,
    "districts": summary,
    "districts-streets": partial(summary, network=True),
    "districts-photos": partial(summary, own=True),
    "buffers": partial(summary, buffers=True),
    "buffers-photos": partial(summary, buffers=True, own=True),
    "buffers-photos-streets": partial(summary, buffers=True, own=True, network=True),
}


def measure(case: str) -> str:
    process, done = psutil.Process(), Event()
    with tempfile.TemporaryDirectory() as folder:
        work = CASES[case](Path(folder))
        resident = [process.memory_info().rss]

        def watch() -> None:
            while not done.wait(0.005):
                resident.append(process.memory_info().rss)

        Thread(target=watch, daemon=True).start()
        start = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - start
        done.set()
    peak, added = max(resident) / 1e6, (max(resident) - resident[0]) / 1e6
    return f"| {case} | {result} | {seconds:.1f} | {peak:.0f} | {added:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, help=", ".join(CASES))
    print("| Case | Result | Seconds | Peak MB | Of which added |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in pool.map(measure, parser.parse_args().cases):
            print(row, flush=True)


if __name__ == "__main__":
    main()
