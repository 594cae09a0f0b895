"""`python -m tests.faulty ...` is the greenview command with faults that the environment sets.

FAULT_GATE     while this file exists, scoring writes its process id beside it and waits
FAULT_POISON   a picture that ends with these bytes kills the process that scores it
FAULT_SPAWN    a worker's processes are spawned, as on macOS, and so have none of these faults
FAULT_TWICE    every message is published twice
FAULT_WEIGHTS  the shipped model is this folder
"""

import os
import signal
import time
from pathlib import Path

import billiard

from greenview.cli.main import main
from greenview.models import folder
from greenview.models.greenery import scorer
from greenview.workers import coordinator


class _Faulty:
    def __init__(self, real):
        self._real, self.runtime = real, real.runtime

    def score(self, pictures, scheme):
        poison, gate = os.environ.get("FAULT_POISON"), os.environ.get("FAULT_GATE")
        if poison and any(picture.data.endswith(poison.encode()) for picture in pictures):
            os.kill(os.getpid(), signal.SIGKILL)
        while gate and Path(gate).exists():
            Path(f"{gate}.{os.getpid()}").touch()
            time.sleep(0.05)
        return self._real.score(pictures, scheme)


if __name__ == "__main__":
    open_scorer, send = scorer.open_scorer, coordinator.send
    scorer.open_scorer = lambda *arguments: _Faulty(open_scorer(*arguments))
    if os.environ.get("FAULT_TWICE"):
        coordinator.send = lambda *arguments: (send(*arguments), send(*arguments))
    if os.environ.get("FAULT_SPAWN"):
        billiard.set_start_method("spawn", force=True)
    if weights := os.environ.get("FAULT_WEIGHTS"):
        folder._SHIPPED["greenery"]["default"] = Path(weights)
    main()
