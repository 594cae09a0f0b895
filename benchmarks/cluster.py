"""What the cluster costs beyond a local run, and what its queue and database can carry.

    python -m benchmarks.cluster overhead PHOTOS [--views 10000]
    python -m benchmarks.cluster capacity PHOTOS [--views 50000 500000] [--per-capture 4]

PHOTOS is a folder of street photos. Everything runs on this machine, on private servers.
"""

import argparse
import tempfile
import time
from pathlib import Path

from sqlalchemy import text

from benchmarks.commands import GREENVIEW, measure
from benchmarks.private_cluster import Cluster, private_cluster
from benchmarks.views import encoded_views, write_views


def timed_job(cluster: Cluster, source: Path, count: int) -> float:
    """Print one job's figures, from the start of `submit` to done, and give its CPU seconds."""
    before, started = cluster.cpu_s(), time.perf_counter()
    submit = cluster.command("submit", "--name", source.parent.name, "--source", source)
    cluster.wait(source.parent.name)
    wall_s = time.perf_counter() - started
    cpu_s = {name: total - before[name] for name, total in cluster.cpu_s().items()}
    cpu_s["submit"] = submit.cpu_s
    with cluster.database.read() as connection:
        size = connection.scalar(text("SELECT pg_database_size(current_database())"))
    print(f"{count:,} views in {wall_s:.1f} s: {count / wall_s:,.0f} a second")
    print("  ms of CPU a view:", *(f"{name} {1000 * s / count:.3f};" for name, s in cpu_s.items()))
    print("  peak MB a process:", *(f"{name} {mb:.0f};" for name, mb in cluster.peak_mb.items()))
    print(f"  database: {size / count:.0f} bytes a view")
    return sum(cpu_s.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("overhead", "capacity"))
    parser.add_argument("photos", type=Path)
    parser.add_argument("--views", type=int, nargs="+")
    parser.add_argument("--per-capture", type=int, default=4)
    given = parser.parse_args()
    scoring = given.what == "overhead"
    # Half a million files must fit on the disk, and nothing decodes them.
    views = encoded_views(given.photos, (640, 640) if scoring else (32, 32))
    for count in given.views or ([10_000] if scoring else [50_000, 500_000]):
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            source = write_views(work / "views", views, count, given.per_capture)
            module = "greenview" if scoring else "benchmarks.without_scoring"
            with private_cluster(work, worker_module=module) as cluster:
                cluster_s = timed_job(cluster, source, count)
            if scoring:
                local = measure(*GREENVIEW, "run", "--name", "local", "--source", source, cwd=work)
                print(f"  {cluster_s / local.cpu_s:.2f} times the CPU of a local run", end=" ")
                print(f"({1000 * local.cpu_s / count:.2f} ms a view)")


if __name__ == "__main__":
    main()
