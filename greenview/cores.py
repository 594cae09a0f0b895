"""How many processor cores this process may use."""

import os


def usable_cores() -> int:
    """Count cores, honouring an affinity mask (`taskset`, a batch scheduler) where there is one."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
