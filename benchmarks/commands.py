"""What a command costs, from its start to its exit. Linux only."""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

GREENVIEW = (sys.executable, "-m", "greenview")
CHECKOUT = Path(__file__).parent.parent


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str = ""


def measure(*command: object, cwd: Path, environment: Mapping[str, str] | None = None) -> Cost:
    started, ended, peaks_kb = time.perf_counter(), threading.Event(), [0]
    with (cwd / "command.log").open("w+") as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=cwd,
            env={**os.environ, "PYTHONPATH": str(CHECKOUT), **(environment or {})},
            stdout=log,
            stderr=log,
        )
        threading.Thread(target=_watch_memory, args=(process.pid, ended, peaks_kb)).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise RuntimeError(output)
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, peaks_kb[-1] / 1024, output)


def _watch_memory(pid: int, ended: threading.Event, peaks_kb: list[int]) -> None:
    # The peak that `wait4` reports would include this process's own, inherited before the exec.
    while not ended.wait(0.05):
        with suppress(OSError):
            status = Path(f"/proc/{pid}/status").read_text()
            peaks_kb += map(int, re.findall(r"VmHWM:\s*(\d+)", status))
