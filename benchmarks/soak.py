"""Keep three jobs going on a cluster whose parts are killed at random, with flaky providers.

    python -m benchmarks.soak PHOTOS [--minutes 20] [--seed 0]

PHOTOS is a folder of street photos for the stand-in providers to serve. It exits with 1 unless
every job finishes with the counts and rows of an undisturbed local run.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from typing import Any

import psutil

import greenview
from benchmarks.views import encoded_views
from greenview.errors import DatabaseUnavailableError
from tests.jobs import all_rows, run, write_boxes
from tests.processes import Processes
from tests.servers import PostgreSQL, Redis, wait_until
from tests.standins.google import GoogleStandIn
from tests.standins.mapillary import MapillaryStandIn
from tests.standins.panoramax import PanoramaxStandIn
from tests.standins.world import World

_WEST, _SOUTH, _JOB_DEG, _JOBS_A_ROW = 135.0, 35.0, 0.006, 30
_GOOGLE = {"have_google_licence": True, "max_images": 100_000}
_FLAKINESS, _REPLY_S = 0.03, 1.5
_BETWEEN_FAULTS_S = (15, 45)


class Chaos:
    """One worker is never killed, so that its memory shows any leak."""

    def __init__(self, processes: Processes, postgresql: PostgreSQL, redis: Redis) -> None:
        self._processes, self._postgresql, self._redis = processes, postgresql, redis
        self._victims = {name: processes.start(name) for name in ("coordinator", "worker")}
        self._survivor = processes.start("worker", "--concurrency", 1)
        self.faults: Counter[str] = Counter()

    def strike(self, chance: random.Random) -> None:
        if any(each.poll() is not None for each in (*self._victims.values(), self._survivor)):
            sys.exit(f"{self._processes.logs()}\nA process ended by itself after {self.faults}.")
        fault = chance.choice(
            ["coordinator", "worker", "pool child", "Redis", "Redis emptied", "PostgreSQL"]
        )
        if fault in self._victims:
            self._processes.kill(self._victims[fault])
            self._victims[fault] = self._processes.start(fault)
        elif fault == "pool child":
            worker = psutil.Process(self._victims["worker"].pid)
            chance.choice(wait_until(worker.children, "a pool")).kill()
        elif fault == "Redis emptied":
            self._redis.client.flushall()
        else:
            (self._redis if fault == "Redis" else self._postgresql).restart(chance.uniform(0, 5))
        self.faults[fault] += 1

    def memory_mb(self) -> tuple[int, ...]:
        main = psutil.Process(self._survivor.pid)
        return tuple(part.memory_info().rss >> 20 for part in (main, *main.children()))


def job_options(source: str, number: int) -> dict[str, Any]:
    """Each job gets an area of its own, so that it reuses nothing."""
    row, column = divmod(number, _JOBS_A_ROW)
    west, south = _WEST + 2 * _JOB_DEG * column, _SOUTH + 2 * _JOB_DEG * row
    box = (west, south, west + _JOB_DEG, south + _JOB_DEG)
    districts = write_boxes(f"{number}.geojson", {"area": box})
    return {"source": source, "districts": districts, **(_GOOGLE if source == "google" else {})}


def soak(chaos: Chaos, sources: list[str], minutes: float, seed: int) -> dict[str, dict[str, Any]]:
    """Start a source's next job as its last ends. Give each job's options once all are done."""
    chance, jobs, latest = random.Random(seed), {}, {}
    started = next_reading = time.monotonic()
    next_fault = started + 45
    while (now := time.monotonic()) < started + 60 * minutes:
        with suppress(DatabaseUnavailableError):
            for source in sources:
                if source not in latest or greenview.status(latest[source]).state == "done":
                    name, options = f"job{len(jobs)}", job_options(source, len(jobs))
                    greenview.submit(name=name, **options)
                    latest[source], jobs[name] = name, options
        if now > next_fault:
            chaos.strike(chance)
            next_fault = now + chance.uniform(*_BETWEEN_FAULTS_S)
        if now > next_reading:
            print(f"{(now - started) / 60:2.0f} min: {len(jobs)} jobs, MB", chaos.memory_mb())
            next_reading += 6 * minutes
        time.sleep(2)
    wait_until(
        lambda: all(job.state == "done" for job in greenview.jobs()),
        "the last jobs",
        timeout_s=600,
        errors=DatabaseUnavailableError,
        every_s=2,
    )
    return jobs


def outcome(name: str) -> tuple[Any, ...]:
    status = greenview.status(name)
    return status.points, status.captures, status.images, all_rows(name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    photos = encoded_views(given.photos)
    world = World((_WEST, _SOUTH, _WEST + 0.5, _SOUTH + 0.5), spacing_m=45, coverage=0.8)
    with ExitStack() as stack:
        stack.enter_context(chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        providers = [
            stack.enter_context(kind(world, photos=photos, delay_s=_REPLY_S, flakiness=_FLAKINESS))
            for kind in (GoogleStandIn, MapillaryStandIn, PanoramaxStandIn)
        ]
        for provider in providers:
            os.environ |= provider.environment
        postgresql, redis = stack.enter_context(PostgreSQL()), stack.enter_context(Redis())
        os.environ |= {
            "GREENVIEW_DATABASE_URL": postgresql.new_database(),
            "GREENVIEW_BROKER_URL": redis.url,
            "GREENVIEW_STORE": "store",
        }
        with Processes(".", print_logs=False) as processes:
            chaos = Chaos(processes, postgresql, redis)
            jobs = soak(chaos, [each.name for each in providers], given.minutes, given.seed)
        disturbed = {name: outcome(name) for name in jobs}
        print("faults:", dict(chaos.faults))
        print("images:", dict(sum((Counter(each[2]) for each in disturbed.values()), Counter())))
        again = sum(each.downloads.total() - len(each.downloads) for each in providers)
        print("downloaded again:", again)

        del os.environ["GREENVIEW_DATABASE_URL"], os.environ["GREENVIEW_STORE"]
        os.environ["GREENVIEW_PANORAMAX_RATE"] = "500"
        for provider in providers:
            provider.delay_s = provider.flakiness = 0
        differing = [
            name
            for name, options in jobs.items()
            if outcome(run(name, **options).name) != disturbed[name]
        ]
    for name in differing:
        print(name, "differs:", *disturbed[name][:3])
    print(f"{len(jobs) - len(differing)} of {len(jobs)} jobs equal an undisturbed local run")
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
