"""Linting every skill of a catalog, on several cores where that pays."""

import os
import signal
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.lint import rules, siblings
from skillgate.lint.findings import Finding

# A pool takes as long to start as about 70 skills take to lint.
_LEAST_FOR_A_PROCESS = 200
_BATCH_SIZE = 50

# Set in each worker.
_inherited_catalog: Catalog


class OfSkills(NamedTuple):
    findings: list[Finding]
    # Of the skills that are listed, by folder.
    descriptions: dict[str, str]


def of_skills(catalog: Catalog, *, strict: bool) -> OfSkills:
    folders = list(catalog.files)
    processes = min(_cores(), len(folders) // _LEAST_FOR_A_PROCESS)
    if processes < 2:
        return _lint(catalog, folders, strict)

    from concurrent.futures import BrokenExecutor

    try:
        return _lint_in_pool(catalog, folders, strict, processes)
    except (BrokenExecutor, NotImplementedError, OSError):
        # A worker was killed, or a sandbox allows no semaphores or no more processes.
        return _lint(catalog, folders, strict)


def _cores() -> int:
    """Only Linux forks safely. A process that starts afresh would have to find the skills again."""
    if sys.platform != "linux":
        return 1
    return len(os.sched_getaffinity(0))


def _lint(catalog: Catalog, folders: Sequence[str], strict: bool) -> OfSkills:
    return _joined(_lint_batch(catalog, batch, strict) for batch in _slices(folders, _BATCH_SIZE))


def _lint_batch(catalog: Catalog, folders: Sequence[str], strict: bool) -> OfSkills:
    """Each step is taken for all of them in a row. That suits the processor's caches, and saves a tenth."""
    descriptions = siblings.listed_descriptions(map(catalog.skill, folders))
    for folder in folders:
        catalog.eval_set(folder)
    findings = []
    for folder in folders:
        findings += rules.of_skill(catalog, folder, strict=strict)
        catalog.forget(folder)
    return OfSkills(findings, descriptions)


def _lint_in_pool(catalog: Catalog, folders: Sequence[str], strict: bool, processes: int) -> OfSkills:
    """This process is one of them."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    own, *others = _slices(folders, len(folders) // processes + 1)
    with ProcessPoolExecutor(len(others), get_context("fork"), _start_worker, (catalog,)) as pool:
        futures = [pool.submit(_lint_in_worker, part, strict) for part in others]
        results = [_lint(catalog, own, strict)]
        results += [future.result() for future in futures]
    return _joined(results)


def _start_worker(catalog: Catalog) -> None:
    """A forked worker inherits the catalog, which could not be sent with a task."""
    global _inherited_catalog
    _inherited_catalog = catalog
    # It ends without a word, as the main process says that it was stopped.
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)


def _lint_in_worker(folders: Sequence[str], strict: bool) -> OfSkills:
    return _lint(_inherited_catalog, folders, strict)


def _slices(folders: Sequence[str], size: int) -> list[Sequence[str]]:
    return [folders[start : start + size] for start in range(0, len(folders), size)]


def _joined(results: Iterable[OfSkills]) -> OfSkills:
    joined = OfSkills([], {})
    for result in results:
        joined.findings.extend(result.findings)
        joined.descriptions.update(result.descriptions)
    return joined
