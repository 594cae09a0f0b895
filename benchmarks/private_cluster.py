"""PostgreSQL, Redis, a coordinator and a worker on this machine, with their CPU time and memory."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.commands import CHECKOUT, GREENVIEW, Cost, measure
from greenview.db import jobs, work
from greenview.db.database import Database
from tests.servers import PostgreSQL, Redis, wait_until


class Cluster:
    def __init__(self, work: Path, environment: Mapping[str, str], pids: Mapping[str, int]) -> None:
        self.work, self.environment = work, environment
        self.database = Database(environment["GREENVIEW_DATABASE_URL"])
        self.parts = {name: psutil.Process(pid) for name, pid in pids.items()}
        self.peak_mb: dict[str, float] = {}

    def command(self, *arguments: object) -> Cost:
        return measure(*GREENVIEW, *arguments, cwd=self.work, environment=self.environment)

    def cpu_s(self) -> dict[str, float]:
        """Of each part so far, with its children, living or ended."""
        return {
            name: sum(sum(each.cpu_times()[:4]) for each in (part, *part.children(recursive=True)))
            for name, part in self.parts.items()
        }

    def wait(self, name: str) -> None:
        """Return when the job is done, having noted each part's largest process meanwhile."""
        self.peak_mb = dict.fromkeys(self.parts, 0.0)
        while True:
            for part_name, part in self.parts.items():
                with suppress(psutil.NoSuchProcess):
                    largest = max(each.memory_info().rss for each in (part, *part.children()))
                    self.peak_mb[part_name] = max(self.peak_mb[part_name], largest / 2**20)
            with self.database.read() as connection:
                job = jobs.get_job(connection, name)
                if job.state == "done":
                    return
                if jobs.at_standstill(connection, job.id):
                    raise RuntimeError(jobs.list_holds(connection, job.id))
            time.sleep(0.5)

    def is_up(self) -> bool:
        with self.database.read() as connection:
            return len(work.live_processes(connection)) == 2


@contextmanager
def private_cluster(
    work: Path, *, worker_module: str = "greenview", **variables: str
) -> Iterator[Cluster]:
    with ExitStack() as stack:
        postgresql = stack.enter_context(PostgreSQL(durable=True))
        redis = stack.enter_context(Redis())
        environment = {
            "GREENVIEW_DATABASE_URL": postgresql.new_database(),
            "GREENVIEW_BROKER_URL": redis.url,
            "GREENVIEW_STORE": str(work / "store"),
            **variables,
        }
        pids = {"PostgreSQL": postgresql.process.pid, "Redis": redis.process.pid}
        measure(*GREENVIEW, "migrate", cwd=work, environment=environment)
        for name, module in (("coordinator", "greenview"), ("worker", worker_module)):
            process = stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-m", module, name],
                    cwd=work,
                    env={**os.environ, "PYTHONPATH": str(CHECKOUT), **environment},
                    stdout=subprocess.DEVNULL,
                )
            )
            stack.callback(process.terminate)
            pids[name] = process.pid
        cluster = Cluster(work, environment, pids)
        wait_until(cluster.is_up, "the cluster")
        yield cluster
