"""Real greenview processes, started and ended by a test."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.servers import wait_until

_CHECKOUT = Path(__file__).parent.parent


class Processes:
    """Each runs in a session of its own, so that it can be killed with its children."""

    def __init__(self, folder, *, print_logs=True):
        self._folder = Path(folder)
        self._print_logs = print_logs
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in filter(None, self._started):
            self.kill(process)
        if self._print_logs:
            print(self.logs())

    def start(self, *arguments, **environment):
        faulty = any(name.startswith("FAULT_") for name in environment)
        with (self._folder / f"process-{len(self._started)}.log").open("w") as log:
            process = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    "tests.faulty" if faulty else "greenview",
                    *map(str, arguments),
                ],
                env={**os.environ, "PYTHONPATH": str(_CHECKOUT), **environment},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._started.append(process)
        return process

    def kill(self, process):
        if process in self._started:
            self._started[self._started.index(process)] = None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def logs(self):
        return "\n".join(log.read_text() for log in sorted(self._folder.glob("process-*.log")))


class Gate:
    """Stops faulty processes in the middle of scoring, so that a fault meets work in hand."""

    def __init__(self, folder):
        self._file = Path(folder) / "gate"
        self._file.touch()
        self.environment = {"FAULT_GATE": str(self._file)}

    def wait_for_scorer(self):
        """Give the id of a process that holds a claim."""
        mark = wait_until(lambda: next(self._file.parent.glob("gate.*"), None), "a scorer")
        return int(mark.suffix[1:])

    def open(self):
        self._file.unlink()
