"""City-wide jobs on the cluster, against the stand-in Google.

    python -m benchmarks.survey paper DISTRICTS PHOTOS [--images 47000]
    python -m benchmarks.survey million DISTRICTS

`paper` surveys 224 of the districts, as Kameoka et al. did, with 100 ms to each reply and the
street photos under PHOTOS as the pictures. `million` only samples and submits a million points.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import geopandas
import psutil
import shapely

from benchmarks.commands import CHECKOUT, GREENVIEW, measure
from benchmarks.private_cluster import private_cluster
from benchmarks.views import encoded_views
from greenview.geo.plan import plan_job
from greenview.tasks.job_options import check_settings
from tests.servers import PostgreSQL

_PAPER_DISTRICTS = 224
_POINTS_PER_PANORAMA = 2
_GOOGLE = ("--source", "google", "--have-google-licence", "--max-images", "1000000")


def read_districts(file: Path, work: Path) -> geopandas.GeoDataFrame:
    found = plan_job(check_settings({"source": work, "districts": file}), work).districts
    shapes = [district.geometry for district in found]
    districts = geopandas.GeoDataFrame({"id": [d.id for d in found]}, geometry=shapes, crs=4326)
    return districts.assign(area_m2=districts.to_crs(districts.estimate_utm_crs()).area)


def paper(work: Path, districts: geopandas.GeoDataFrame, photos: Path, images: int) -> None:
    # The paper drew from densely inhabited districts, which are the small ones.
    drawn = districts[districts.area_m2 < 200_000].sample(_PAPER_DISTRICTS, random_state=0)
    drawn.to_file(work / "drawn.gpkg")
    spacing_m = math.sqrt(drawn.area_m2.sum() / (images / 4)) * 1.03
    (work / "photos").mkdir()
    for number, view in enumerate(encoded_views(photos)):
        (work / "photos" / f"{number}.jpg").write_bytes(view)

    box = shapely.box(*drawn.total_bounds).buffer(0.001).bounds
    serving = ["--box", *box, "--spacing-m", spacing_m, "--photos", work / "photos"]
    command = [sys.executable, "-m", "tests.standins.google", *map(str, serving)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=CHECKOUT, **pipes) as google:
        with private_cluster(work, **json.loads(google.stdout.readline())) as cluster:
            cluster.parts["stand-in"] = psutil.Process(google.pid)
            before, started = cluster.cpu_s(), time.perf_counter()
            grid = ("--grid", "--spacing", spacing_m / math.sqrt(_POINTS_PER_PANORAMA))
            cluster.command(
                "submit", "--name", "paper", *_GOOGLE, "--districts", "drawn.gpkg", *grid
            )
            cluster.wait("paper")
            wall_s = time.perf_counter() - started
            cpu_s = {name: total - before[name] for name, total in cluster.cpu_s().items()}
            status = json.loads(cluster.command("status", "paper", "--format", "json").output)
        served = json.loads(google.communicate()[0])

    print(f"{wall_s:.0f} s; CPU seconds:", *(f"{name} {s:.0f};" for name, s in cpu_s.items()))
    print(*(f"{level}: {status[level]}" for level in ("points", "captures", "images")), sep="\n")
    print("the stand-in counted:", served)
    counted = {sum(status["images"].values()), status["requested"]}
    if counted | {served["images"], served["downloads"]} != {served["images"]}:
        sys.exit("The counts do not reconcile.")
    if sum(status["points"].values()) != served["requests"]["search"]:
        sys.exit("The points and the searches differ.")


def million(work: Path, districts: geopandas.GeoDataFrame) -> None:
    districts.to_file(work / "all.gpkg")
    spacing_m = math.sqrt(districts.area_m2.sum() / 1_000_000)
    with PostgreSQL(durable=True) as server:
        options = ("--name", "million", *_GOOGLE, "--districts", "all.gpkg", "--spacing", spacing_m)
        environment = {"GREENVIEW_DATABASE_URL": server.new_database()}
        cost = measure(*GREENVIEW, "submit", *options, cwd=work, environment=environment)
    print(f"{cost.output}{cost.wall_s:.1f} s, {cost.peak_mb:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("paper", "million"))
    parser.add_argument("districts", type=Path)
    parser.add_argument("photos", type=Path, nargs="?")
    parser.add_argument("--images", type=int, default=47_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        districts = read_districts(given.districts, Path(folder))
        if given.what == "paper":
            paper(Path(folder), districts, given.photos, given.images)
        else:
            million(Path(folder), districts)


if __name__ == "__main__":
    main()
