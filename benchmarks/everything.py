"""Time every feature through every interface, on a small input and one ten times as large.

    python -m benchmarks.everything FLAT PANORAMAS [--preference MODEL] [--only peers photos ...]

FLAT is a folder of flat street photos, and PANORAMAS one of full-size panoramas. Preference is
timed if a model is given. Private servers are started, and no provider is asked. Linux only.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import shapely
from sqlalchemy import text

from benchmarks import sampling
from benchmarks.commands import GREENVIEW, Cost, measure
from benchmarks.exports import make_job
from benchmarks.interfaces import Call, by_cli, by_cluster, by_python
from benchmarks.private_cluster import private_cluster
from benchmarks.run import print_peers
from benchmarks.views import encoded_views, full_size, phone_photos, write_views
from greenview.db.database import Database
from tests.servers import PostgreSQL

_NUMBERS = count()
_EXPORTS = ("district.csv", "district.png", "capture.xlsx", "view.csv", "view.geojson", "view.gpkg")


def row(feature: str, small: int, interface: str, timed: Callable[[int], Cost]) -> None:
    one, ten = timed(small), timed(10 * small)
    cells = (
        f"{feature} | {small:,} | {interface} | {one.wall_s:.3g} | {ten.wall_s:.3g}",
        f"{ten.wall_s / one.wall_s:.1f} | {100 * ten.cpu_s / small:.3g}",
        f"{one.peak_mb:.0f}, {ten.peak_mb:.0f}" if ten.peak_mb else "",
    )
    print("|", " | ".join(cells), "|", flush=True)


def new_sqlite() -> str:
    return f"sqlite:///{Path.cwd()}/{next(_NUMBERS)}.db"


def time_photos(given: argparse.Namespace) -> None:
    panoramas = encoded_views(given.panoramas, (2048, 1024))
    kinds = {
        "640-pixel views": (encoded_views(given.flat), 500, {}),
        "2,048-pixel panoramas": (panoramas, 50, {}),
        "Full-size panoramas": (full_size(given.panoramas), 10, {}),
        "12-megapixel photos": (phone_photos(given.panoramas), 30, {}),
        "Panoramas, `--depth`": (panoramas, 20, {"depth": True}),
    }
    if given.preference:
        kinds["Panoramas, `--preference`"] = (panoramas, 5, {"preference": given.preference})
    work = Path.cwd()
    with private_cluster(work) as cluster:
        ways = {
            "CLI": lambda call: by_cli(call, work, new_sqlite()),
            "Python": lambda call: by_python(call, work, new_sqlite()),
            "cluster": partial(by_cluster, cluster=cluster),
        }
        for feature, (pictures, small, options) in kinds.items():
            lists = {
                size: write_views(work / str(next(_NUMBERS)), pictures, size, 1)
                for size in (small, 10 * small)
            }
            runs = {
                size: Call("run", (), {"name": f"job{source.parent.name}", "source": source})
                for size, source in lists.items()
            }
            runs = {n: call._replace(options=call.options | options) for n, call in runs.items()}
            for interface, way in ways.items():
                row(feature, small, interface, lambda n, way=way, runs=runs: way(runs[n]))
            if "preference" not in options:
                loose = ("depth", {"out": "maps"}) if options else ("score", {})
                files = {n: Call(loose[0], (s.parent,), loose[1]) for n, s in lists.items()}
                row(feature, small, f"`{loose[0]}`", lambda n, f=files: ways["CLI"](f[n]))


def sampler_options(sampler: str, points: int) -> dict[str, object]:
    """A square city that gives about this many points, or holds this many homes."""
    side_m = math.sqrt(points) * (100 if sampler == "streets" else 50)
    city = shapely.box(*sampling.CORNER, *(sampling.CORNER + side_m / sampling.DEGREE_M))
    options = {"source": "panoramax", "districts": sampling.saved([city], Path("city.gpkg"))}
    latitude, longitude = sampling.scattered(points, side_m, 0)
    if sampler == "streets":
        return options | {"streets": sampling.saved(sampling.lines(side_m, 400), Path("s.gpkg"))}
    if sampler == "buildings":
        houses = shapely.box(longitude, latitude, longitude + 2e-4, latitude + 1e-4)
        return options | {"buildings": sampling.saved(houses, Path("b.gpkg"))}
    if sampler in ("points", "buffer"):
        table = np.column_stack([latitude, longitude])
        np.savetxt("homes.csv", table, "%.6f,%.6f", header="latitude,longitude", comments="")
        options["points"] = "homes.csv"
    return options | ({"buffer": "100,300,500"} if sampler == "buffer" else {})


def time_samplers(_: argparse.Namespace) -> None:
    work = Path.cwd()
    # No worker serves this database, so a submitted job asks nobody.
    with PostgreSQL(durable=True) as server:
        ways = {
            "CLI": lambda options: by_cli(Call("estimate", (), options), work, new_sqlite()),
            "Python": lambda options: by_python(Call("estimate", (), options), work, new_sqlite()),
            "`submit`": lambda options: by_cli(
                Call("submit", (), options | {"name": "sampled"}), work, server.new_database()
            ),
        }
        for sampler in ("grid", "streets", "buildings", "points", "buffer"):
            for interface, way in ways.items():
                options = partial(sampler_options, sampler)
                row(f"`--{sampler}`", 10_000, interface, lambda n, w=way, o=options: w(o(n)))


def result_calls(views: int) -> Iterator[tuple[str, Call]]:
    job = f"before-{views}"
    yield "`districts`", Call("districts", (job,))
    yield "`compare`", Call("compare", (job, f"after-{views}"))
    yield "`report`", Call("report", (job, "report.html"))
    for file in _EXPORTS:
        yield f"`export` {file}", Call("export", (job, file), {"level": Path(file).stem})


def one_district_by_sql(url: str, views: int) -> Cost:
    query = text("SELECT * FROM district_gvi WHERE job = :job AND district = :district")
    times = []
    with Database(url).read() as connection:
        for district in range(21):
            started = time.perf_counter()
            connection.execute(
                query, {"job": f"before-{views}", "district": f"{district:05}"}
            ).one()
            times.append(time.perf_counter() - started)
    return Cost(statistics.median(times), math.nan, 0)


def aggregated_afresh(url: str, views: int) -> Cost:
    with Database(url).write() as connection:
        connection.execute(text("UPDATE jobs SET revision = revision + 1"))
    return by_cli(Call("districts", (f"before-{views}",)), Path.cwd(), url)


def time_results(given: argparse.Namespace) -> None:
    small, work = given.result_views, Path.cwd()
    with PostgreSQL(durable=True) as server:
        urls = {"SQLite": new_sqlite(), "PostgreSQL": server.new_database()}
        for os.environ["GREENVIEW_DATABASE_URL"] in urls.values():
            for views in (small, 10 * small):
                make_job(f"before-{views}", views, 0)
                make_job(f"after-{views}", views, 1)
        ways = {
            "CLI": partial(by_cli, work=work, database=urls["SQLite"]),
            "Python": partial(by_python, work=work, database=urls["SQLite"]),
            "CLI, PostgreSQL": partial(by_cli, work=work, database=urls["PostgreSQL"]),
        }
        calls = {views: dict(result_calls(views)) for views in (small, 10 * small)}
        for feature in calls[small]:
            for interface, way in ways.items():
                row(feature, small, interface, lambda n, w=way, f=feature: w(calls[n][f]))
        for name, url in urls.items():
            row("One district", small, f"SQL, {name}", partial(one_district_by_sql, url))
            row("Aggregation", small, f"CLI, {name}", partial(aggregated_afresh, url))


def time_peers(given: argparse.Namespace) -> None:
    source = write_views(Path.cwd() / "peers", encoded_views(given.flat), 600, 1)
    print_peers(Path.cwd(), source.parent)
    print(measure(sys.executable, "-m", "benchmarks.models", given.flat, cwd=Path.cwd()).output)
    helps = [measure(*GREENVIEW, "--help", cwd=Path.cwd()).wall_s for _ in range(5)]
    print(f"--help: {statistics.median(helps):.2f} s\n")


def main() -> None:
    groups = {"photos": time_photos, "samplers": time_samplers, "results": time_results}
    parser = argparse.ArgumentParser(description=__doc__)
    whole_path = lambda name: Path(name).resolve()  # noqa: E731
    parser.add_argument("flat", type=whole_path)
    parser.add_argument("panoramas", type=whole_path)
    parser.add_argument("--preference", type=whole_path)
    parser.add_argument("--result-views", type=int, default=20_000)
    parser.add_argument("--only", nargs="+", choices=["peers", *groups], default=["peers", *groups])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        if "peers" in given.only:
            time_peers(given)
        print("| Feature | Small | Through | Small, s | Large, s | Ratio | CPU ms an item | MB |")
        print("|---" * 8 + "|")
        for name, group in groups.items():
            if name in given.only:
                group(given)


if __name__ == "__main__":
    main()
