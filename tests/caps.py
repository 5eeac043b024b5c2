"""A cap on processor time and memory, so that work which multiplies fails a test and does not hang it."""

import contextlib
import signal
import sys

import psutil


class OutOfTime(BaseException):
    """It is no `Exception`, so that the code under test cannot catch it."""


def _stop(number, frame):
    raise OutOfTime


@contextlib.contextmanager
def capped(seconds=3, megabytes=600):
    """On top of what this process has used so far. Only Linux enforces both, so elsewhere there is no cap."""
    if sys.platform != "linux":
        yield
        return
    import resource

    limits = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, _stop)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + megabytes * 2**20, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGPROF, handler)
