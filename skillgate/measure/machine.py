"""How many runs at a time this machine bears."""

import contextlib
import os
from pathlib import Path

import psutil

from skillgate import agents
from skillgate.measure.local import is_local
from skillgate.runners import RUNNERS
from skillgate.settings import MOST_WORKERS, Settings

# A local model answers a few at a time, and the others would time out in its queue.
_FOR_A_LOCAL_MODEL = 4
# The seconds that a run waits for a hosted model, in which others can have the processor.
_USUAL_WAIT = 10
# In a container, psutil gives the memory of the host.
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def workers(settings: Settings) -> int:
    """Runs may take half of the memory that is free. A number that the user set is held to that alone."""
    runner = RUNNERS[settings.runner]
    by_memory = _free_memory() / 2 / (runner.megabytes * 1e6)
    if settings.workers:
        most = float(settings.workers)
    elif is_local(settings.model or "", agents.address(settings.runner, settings.model)):
        most = _FOR_A_LOCAL_MODEL
    else:
        most = min(MOST_WORKERS, (os.cpu_count() or 1) * (1 + _USUAL_WAIT / runner.cpu_seconds))
    return max(int(min(most, by_memory)), 1)


def _free_memory() -> int:
    free = psutil.virtual_memory().available
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            free = min(free, int(Path(path).read_bytes()))
    return free
