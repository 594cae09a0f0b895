"""What a command costs, from its start to its exit."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

GREENVIEW = (sys.executable, "-m", "greenview")
CHECKOUT = Path(__file__).parent.parent


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str


def measure(*command: object, cwd: Path, environment: Mapping[str, str] | None = None) -> Cost:
    started = time.perf_counter()
    with (cwd / "command.log").open("w+") as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": str(CHECKOUT), **(environment or {})},
            stdout=log,
            stderr=log,
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(output)
    cpu_s = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - started, cpu_s, usage.ru_maxrss / 1024, output)
