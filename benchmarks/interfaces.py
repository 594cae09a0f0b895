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
        words = [self.function, *map(str, self.arguments)]
        for name, value in self.options.items():
            words += [flag(name)] if value is True else [flag(name), str(value)]
        return words


def by_cli(call: Call, database: str) -> Cost:
    environment = {"GREENVIEW_DATABASE_URL": database}
    return measure(*GREENVIEW, *call.words, cwd=Path.cwd(), environment=environment)


def by_python(call: Call, database: str) -> Cost:
    command = (sys.executable, "-c", _PYTHON, json.dumps(call, default=str))
    whole = measure(*command, cwd=Path.cwd(), environment={"GREENVIEW_DATABASE_URL": database})
    wall_s, cpu_s = map(float, whole.output.split()[-2:])
    return Cost(wall_s, cpu_s, whole.peak_mb)


def by_cluster(call: Call, cluster: Cluster) -> Cost:
    """From the start of `submit` until the job is done. The memory is a worker process's."""
    before, started = sum(cluster.cpu_s().values()), time.perf_counter()
    submit = cluster.command(*call._replace(function="submit").words)
    cluster.wait(call.options["name"])
    cpu_s = submit.cpu_s + sum(cluster.cpu_s().values()) - before
    return Cost(time.perf_counter() - started, cpu_s, cluster.peak_mb["worker"])
