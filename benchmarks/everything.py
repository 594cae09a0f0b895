"""Time every feature through every interface, on a small input and one ten times as large.

    python -m benchmarks.everything [--photos FLAT PANORAMAS [--preference MODEL]] [--sampling]
        [--results DISTRICTS STREETS] [--match TEXT ...] [--through COLUMN ...]

Each of the three options prints a table of CPU seconds. FLAT is a folder of flat street photos,
and PANORAMAS one of full-size panoramas. DISTRICTS and STREETS are the layers of one real city.
`--match` keeps the rows whose names hold a text, and `--through` some columns. Private servers
are started, and no real provider is asked. Linux only.
"""

import argparse
import math
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import psutil
import shapely
from sqlalchemy import func, select, text

from benchmarks import sampling, video
from benchmarks.commands import Cost
from benchmarks.interfaces import Call, by_cli, by_cluster, by_python
from benchmarks.private_cluster import private_cluster
from benchmarks.views import encoded_views, full_size, phone_photos, write_views
from greenview.db.database import Database
from greenview.db.views import public_view
from greenview.measures import EVERY_LEVEL
from tests.scored_jobs import Shot, scored_job
from tests.servers import PostgreSQL
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import World

Way = Callable[[Any], Cost | None]

_NUMBERS = count()
_CAPTURES_PER_HOME = 5
_EXPORTS = (
    *("district.png", "street.gpkg", "point.csv", "point.xlsx", "capture.xlsx"),
    *("view.csv", "view.geojson", "view.parquet"),
)


class Table:
    """Prints a row for each feature, with a column for each way of asking for it."""

    def __init__(self, given: argparse.Namespace, title: str, ways: Mapping[str, Way]) -> None:
        self._match = given.match
        self._ways = {k: way for k, way in ways.items() if k in (given.through or ways)}
        print(f"\n| {title} | Small | {' | '.join(self._ways)} | Peak MB |")
        print("|---" * (len(self._ways) + 3) + "|")

    def row(self, feature: str, small: int, make: Callable[[int], Any]) -> None:
        """`make` prepares an input of a size. A way gives None for one that it does not take."""
        if self._ways and any(words in feature for words in self._match):
            inputs = make(small), make(10 * small)
            costs = [[*filter(None, map(way, inputs))] for way in self._ways.values()]
            cells = (", ".join(f"{float(f'{c.cpu_s:.2g}'):g}" for c in pair) for pair in costs)
            peaks = ", ".join(f"{cost.peak_mb:.0f}" for cost in costs[0] if cost.peak_mb)
            print(f"| {feature} | {small:,} | {' | '.join(cells)} | {peaks} |", flush=True)


def new_path(suffix: str = "") -> Path:
    return Path.cwd() / f"{next(_NUMBERS)}{suffix}"


def new_sqlite() -> str:
    return f"sqlite:///{new_path('.db')}"


def running(pictures: Callable[[], list[bytes]], files: int, **options: object) -> Call:
    source = write_views(new_path(), pictures(), files, 1)
    return Call("run", (), {"name": source.parent.name, "source": source, **options})


def loose(function: str, pictures: list[bytes], files: int, **options: object) -> Call:
    return Call(function, (write_views(new_path(), pictures, files, 1).parent,), options)


def riding(photos: Path, seconds: int) -> Call:
    if not Path("clip.mp4").exists():
        video.write_clip(Path("clip.mp4"), sorted(photos.rglob("*.jpg")), 20)
    (folder := new_path()).mkdir()
    shutil.copy("clip.mp4", folder)
    video.write_ride(folder, seconds, 4.9)
    placing = {"source": folder / "ride.mp4", "gpx": folder / "ride.gpx", "gpx_offset": 0}
    return Call("run", (), {"name": folder.name, **placing})


def time_photos(given: argparse.Namespace, stack: ExitStack) -> None:
    flat, full = given.photos
    views, panoramas = encoded_views(flat), encoded_views(full, (2048, 1024))
    cluster = cache(lambda: stack.enter_context(private_cluster(Path.cwd())))
    audited = new_sqlite()

    def locally(way: Callable[[Call, str], Cost], call: Call) -> Cost:
        if "count" in call.options:
            shutil.rmtree(call.arguments[1], ignore_errors=True)
        return way(call, audited if call.function == "audit" else new_sqlite())

    @cache
    def audit(files: int) -> Call:
        by_cli(job := running(lambda: views, files), audited)
        return Call("audit", (job.options["name"], new_path()), {"count": files // 4})

    def answers(files: int) -> Call:
        name, folder = audit(files).arguments
        if not folder.exists():
            by_cli(audit(files), audited)
        spots = pd.read_csv(folder / "points.csv")[["point"]]
        spots.assign(answer="other").to_csv(file := new_path(".csv"), index=False)
        return Call("audit", (name,), {"answers": file})

    ways: dict[str, Way] = {
        "CLI": partial(locally, by_cli),
        "Python": partial(locally, by_python),
        "Cluster": lambda call: by_cluster(call, cluster()) if call.function == "run" else None,
    }
    table = Table(given, "Files, or seconds of video", ways)
    table.row("`run`, 640-pixel views", 200, partial(running, lambda: views))
    table.row("`run`, 2,048-pixel panoramas", 20, partial(running, lambda: panoramas))
    table.row("`run`, full-size panoramas", 4, partial(running, cache(lambda: full_size(full))))
    table.row("`run`, 12-megapixel photos", 20, partial(running, cache(lambda: phone_photos(full))))
    table.row("`run`, 1080p video", 6, partial(riding, flat))
    table.row("`run --depth`, panoramas", 10, partial(running, lambda: panoramas, depth=True))
    if model := given.preference:
        preferring = partial(running, lambda: panoramas, preference=model)
        table.row("`run --preference`, panoramas", 4, preferring)
    table.row("`score`, views", 200, partial(loose, "score", views))
    table.row("`score --overlays`, views", 20, partial(loose, "score", views, overlays="overlays"))
    table.row("`depth`, panoramas", 10, partial(loose, "depth", panoramas, out="maps"))
    table.row("`audit`, with a spot for four views", 200, audit)
    table.row("`audit --answers`", 200, answers)


def cohort(latitude: np.ndarray, longitude: np.ndarray, suffix: str) -> Path:
    """Homes with ten other columns."""
    others = np.random.default_rng(0).integers(1000, size=(10, len(latitude)))
    homes = pd.DataFrame({"latitude": latitude.round(6), "longitude": longitude.round(6)})
    homes = homes.assign(**{f"answer {at}": cells for at, cells in enumerate(others)})
    (homes.to_csv if suffix == ".csv" else homes.to_excel)(file := new_path(suffix), index=False)
    return file


def sampled(sampler: str, points: int) -> Call:
    """A square city that gives about this many points, or holds this many homes."""
    side_m = math.sqrt(points) * (100 if sampler == "streets" else 50)
    city = shapely.box(*sampling.CORNER, *(sampling.CORNER + side_m / sampling.DEGREE_M))
    options = {"source": "panoramax", "districts": sampling.saved([city], new_path(".gpkg"))}
    latitude, longitude = sampling.scattered(points, side_m, 0)
    if sampler == "streets":
        options["streets"] = sampling.saved(sampling.lines(side_m, 400), new_path(".gpkg"))
    elif sampler == "buildings":
        houses = shapely.box(longitude, latitude, longitude + 2e-4, latitude + 1e-4)
        options["buildings"] = sampling.saved(houses, new_path(".gpkg"))
    elif sampler != "grid":
        options["points"] = cohort(latitude, longitude, Path(sampler).suffix or ".csv")
    return Call(
        "estimate", (), options | ({"buffer": "100,300,500"} if sampler == "buffer" else {})
    )


def time_sampling(given: argparse.Namespace, stack: ExitStack) -> None:
    # No worker serves this database, so a submitted job asks nobody.
    server = stack.enter_context(PostgreSQL(durable=True))
    world = World((*sampling.CORNER, *(sampling.CORNER + 0.1)), spacing_m=25)
    os.environ.update(stack.enter_context(PanoramaxStandIn(world)).environment)

    def submit(call: Call) -> Cost | None:
        submitting = Call("submit", (), call.options | {"name": "sampled"})
        return by_cli(submitting, server.new_database()) if call.function == "estimate" else None

    ways: dict[str, Way] = {
        "CLI": lambda call: by_cli(call, new_sqlite()),
        "Python": lambda call: by_python(call, new_sqlite()),
        "`submit`": submit,
    }
    table = Table(given, "Points or homes", ways)
    for sampler in (
        "grid",
        "streets",
        "buildings",
        "points homes.csv",
        "points homes.xlsx",
        "buffer",
    ):
        table.row(f"`estimate --{sampler}`", 10_000, partial(sampled, sampler))
    table.row("`inventory`", 1_000, lambda n: sampled("grid", n)._replace(function="inventory"))


def along(streets: np.ndarray, places: int, spread_m: float, seed: int) -> np.ndarray:
    """Give latitudes and longitudes that lie about so far from the streets."""
    random, lengths = np.random.default_rng(seed), shapely.length(streets)
    chosen = random.choice(streets, places, p=lengths / lengths.sum())
    on_them = shapely.line_interpolate_point(chosen, random.random(places), normalized=True)
    return shapely.get_coordinates(on_them).T[::-1] + random.normal(0, spread_m / 1e5, (2, places))


def shots(streets: np.ndarray, captures: int, seed: int) -> Iterator[Shot]:
    """Half are flat photos, so the basis is the window ahead, and a sixth are from winter."""
    random = np.random.default_rng(seed)
    latitude, longitude = along(streets, captures, 3, seed)
    gvi = 25 + 15 * np.sin(latitude * 900) * np.cos(longitude * 500) + random.normal(0, 8, captures)
    for at, shot in enumerate(np.column_stack([latitude, longitude, gvi.clip(0, 100)]).tolist()):
        taken = f"{2020 + seed}-{7 if at % 6 else 1:02}-15"
        yield Shot(random.bytes(16).hex(), *shot, taken, 90.0 if at % 4 < 2 else None)


def by_sql(url: str, query: Any, server: PostgreSQL) -> Cost:
    """The client's CPU time and the server's, for the best of three."""

    def cpu_s() -> float:
        # Only this counter is finer than a hundredth of a second.
        backends = psutil.Process(server.process.pid).children()
        ran_ns = (Path(f"/proc/{each.pid}/schedstat").read_text().split()[0] for each in backends)
        return sum(map(int, ran_ns)) / 1e9 if url.startswith("postgresql") else 0

    times = []
    with Database(url).read() as connection:
        for _ in range(3):
            before, started = cpu_s(), time.thread_time()
            connection.execute(query).all()
            times.append(time.thread_time() - started + cpu_s() - before)
    return Cost(math.nan, min(times), 0)


def time_results(given: argparse.Namespace, stack: ExitStack) -> None:
    districts, layer = given.results
    streets = geopandas.read_file(layer).to_crs(4326).geometry.to_numpy()
    server = stack.enter_context(PostgreSQL(durable=True))
    sqlite, postgresql = new_sqlite(), server.new_database()

    @cache
    def job(url: str, name: str) -> str:
        seed, captures = map(int, name.split("-"))
        homes = cohort(*along(streets, captures // _CAPTURES_PER_HOME, 20, 9), ".csv")
        options = {"districts": districts, "streets": layer, "points": homes, "buffer": "100,300"}
        os.environ["GREENVIEW_DATABASE_URL"] = url
        return scored_job(name, shots(streets, captures, seed), **options)

    def call_on(url: str, way: Callable[[Call, str], Cost], call: Call) -> Cost:
        for name in call.arguments[: 1 + (call.function == "compare")]:
            job(url, name)
        if call.function != "sum up":
            return way(call, url)
        with Database(url).write() as connection:
            stale = text("UPDATE jobs SET revision = revision + 1 WHERE name = :name")
            connection.execute(stale, {"name": call.arguments[0]})
        return way(call._replace(function="districts"), url)

    def calling(function: str, *more: str, **options: object) -> Callable[[int], Call]:
        return lambda n: Call(function, (f"0-{n}", *(each.format(n) for each in more)), options)

    ways: dict[str, Way] = {
        "CLI": partial(call_on, sqlite, by_cli),
        "Python": partial(call_on, sqlite, by_python),
        "CLI on PostgreSQL": partial(call_on, postgresql, by_cli),
    }
    table, small = Table(given, "Captures", ways), given.captures
    table.row("Summing up", small, calling("sum up"))
    table.row("`districts`", small, calling("districts"))
    for level in ("district", "street", "point"):
        table.row(f"`compare --level {level}`", small, calling("compare", "1-{}", level=level))
    table.row("`report`", small, calling("report", "report.html"))
    table.row("`report --show-points`", small, calling("report", "report.html", show_points=True))
    for file in _EXPORTS:
        table.row(f"`export` {file}", small, calling("export", file, level=Path(file).stem))

    def averaging(url: str, asked: tuple[Any, int]) -> Cost:
        view, name = asked[0], job(url, f"0-{asked[1]}")
        return by_sql(url, select(func.avg(view.c.gvi)).where(view.c.job == name), server)

    ways = {"SQLite": partial(averaging, sqlite), "PostgreSQL": partial(averaging, postgresql)}
    table = Table(given, "Captures", ways)
    for view in map(public_view, EVERY_LEVEL):
        table.row(f"The mean of `{view.name}`", small, lambda n, view=view: (view, n))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    whole_path = lambda name: Path(name).resolve()  # noqa: E731
    parser.add_argument("--photos", type=whole_path, nargs=2)
    parser.add_argument("--preference", type=whole_path)
    parser.add_argument("--sampling", action="store_true")
    parser.add_argument("--results", type=whole_path, nargs=2)
    parser.add_argument("--captures", type=int, default=2_500, help="in the small job's results")
    parser.add_argument("--match", nargs="+", default=[""])
    parser.add_argument("--through", nargs="+")
    given = parser.parse_args()
    groups = {"photos": time_photos, "sampling": time_sampling, "results": time_results}
    for name, group in groups.items():
        if getattr(given, name):
            with tempfile.TemporaryDirectory() as folder, chdir(folder), ExitStack() as stack:
                group(given, stack)


if __name__ == "__main__":
    main()
