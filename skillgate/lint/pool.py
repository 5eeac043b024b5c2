"""Linting every skill of a catalog, on several cores where that pays. A second core halves the wait for thousands."""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from concurrent import futures
from itertools import repeat
from multiprocessing import get_context

from skillgate.catalog.catalog import Catalog
from skillgate.lint import rules
from skillgate.lint.checks import Finding

# A pool takes as long to start as about 70 skills take to lint.
_LEAST_FOR_A_PROCESS = 200

# The findings, and the descriptions of the listed skills by folder, which the checks of siblings need.
_OfSkills = tuple[list[Finding], dict[str, str]]

# Set in each worker.
_inherited_catalog: Catalog


def of_skills(catalog: Catalog, *, strict: bool) -> _OfSkills:
    folders = list(catalog.files)
    # Only Linux forks safely. A process that starts afresh would have to find the skills again.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    processes = min(cores, len(folders) // _LEAST_FOR_A_PROCESS)
    if processes > 1:
        # A worker may be killed, and a sandbox may allow no semaphores or no more processes.
        with contextlib.suppress(futures.BrokenExecutor, NotImplementedError, OSError):
            return _lint_in_pool(catalog, folders, strict, processes)
    return _lint(catalog, folders, strict)


def _lint(catalog: Catalog, folders: Sequence[str], strict: bool) -> _OfSkills:
    findings = []
    descriptions = {}
    for folder in folders:
        findings += rules.of_skill(catalog, folder, strict=strict)
        descriptions.update(rules.listed_descriptions([catalog.skill(folder)]))
        catalog.forget(folder)
    return findings, descriptions


def _lint_in_pool(catalog: Catalog, folders: Sequence[str], strict: bool, processes: int) -> _OfSkills:
    """Shares the folders out among the processes, of which this is one."""
    size = len(folders) // processes + 1
    own, *others = (folders[start : start + size] for start in range(0, len(folders), size))
    with futures.ProcessPoolExecutor(len(others), get_context("fork"), _start_worker, (catalog,)) as pool:
        of_workers = pool.map(_lint_in_worker, others, repeat(strict))
        findings, descriptions = _lint(catalog, own, strict)
        for found, described in of_workers:
            findings += found
            descriptions |= described
    return findings, descriptions


def _start_worker(catalog: Catalog) -> None:
    """Keeps the catalog, which a forked worker inherits, and which could not be sent with a task."""
    global _inherited_catalog
    _inherited_catalog = catalog
    # It ends without a word, as the main process says that it was stopped.
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)


def _lint_in_worker(folders: Sequence[str], strict: bool) -> _OfSkills:
    return _lint(_inherited_catalog, folders, strict)
