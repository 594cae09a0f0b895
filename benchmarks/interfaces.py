"""One call of greenview, made and timed through each of its interfaces."""

import json
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.commands import GREENVIEW, Cost, measure
from benchmarks.private_cluster import Cluster
from greenview.options import flag

# The imports are left out of the time, as in a notebook that has made them already.
_PYTHON = """
import json, sys, time, greenview, geopandas
name, arguments, options = json.loads(sys.argv[1])
function = getattr(greenview, name)
wall, cpu = time.perf_counter(), time.process_time()
function(*arguments, **options)
print("\\n", time.perf_counter() - wall, time.process_time() - cpu)
"""


class Call(NamedTuple):
    function: str
    arguments: tuple[Any, ...] = ()
    options: dict[str, Any] = {}  # noqa: RUF012

    @property
    def words(self) -> list[str]:
        flags = (flag(k) if v is True else f"{flag(k)}={v}" for k, v in self.options.items())
        return [self.function, *map(str, self.arguments), *flags]


def by_cli(call: Call, work: Path, database: str) -> Cost:
    environment = {"GREENVIEW_DATABASE_URL": database}
    return measure(*GREENVIEW, *call.words, cwd=work, environment=environment)


def by_python(call: Call, work: Path, database: str) -> Cost:
    command = (sys.executable, "-c", _PYTHON, json.dumps(call, default=str))
    whole = measure(*command, cwd=work, environment={"GREENVIEW_DATABASE_URL": database})
    wall_s, cpu_s = map(float, whole.output.split()[-2:])
    return Cost(wall_s, cpu_s, whole.peak_mb)


def by_cluster(call: Call, cluster: Cluster) -> Cost:
    """From the start of `submit` until the job is done. The memory is a worker process's."""
    before, started = sum(cluster.cpu_s().values()), time.perf_counter()
    submit = cluster.command(*call._replace(function="submit").words)
    cluster.wait(call.options["name"])
    cpu_s = submit.cpu_s + sum(cluster.cpu_s().values()) - before
    return Cost(time.perf_counter() - started, cpu_s, cluster.peak_mb["worker"])
