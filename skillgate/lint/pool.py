"""Linting the skills of a catalog, on several cores where that pays."""

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.lint import rules
from skillgate.lint.findings import Finding

# With fewer skills than this for each, more processes cost more than they save.
_LEAST_FOR_A_PROCESS = 400


class Batch(NamedTuple):
    """What came of some skills."""

    findings: list[Finding]
    # Of those that are listed, by folder.
    descriptions: dict[str, str]


def of_skills(catalog: Catalog, *, strict: bool) -> list[Batch]:
    folders = list(catalog.files)
    processes = min(_cores(), len(folders) // _LEAST_FOR_A_PROCESS)
    if processes < 2:
        return [_lint(catalog, folders, strict)]
    return _in_pool(catalog, folders, strict, processes)


def _cores() -> int:
    """Only Linux forks safely. A process that starts afresh would have to find the skills again."""
    if sys.platform != "linux":
        return 1
    return len(os.sched_getaffinity(0))


def _lint(catalog: Catalog, folders: Sequence[str], strict: bool) -> Batch:
    batch = Batch([], {})
    for folder in folders:
        batch.findings.extend(rules.of_skill(catalog, folder, strict=strict))
        batch.descriptions.update(rules.listed_descriptions([catalog.skill(folder)]))
        catalog.forget(folder)
    return batch


def _in_pool(catalog: Catalog, folders: Sequence[str], strict: bool, processes: int) -> list[Batch]:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    own, *others = (folders[start::processes] for start in range(processes))
    with ProcessPoolExecutor(len(others), get_context("fork"), _adopt, (catalog,)) as pool:
        futures = [pool.submit(_lint_in_worker, part, strict) for part in others]
        return [_lint(catalog, own, strict), *(future.result() for future in futures)]


_workers_catalog: Catalog


def _adopt(catalog: Catalog) -> None:
    """A forked worker inherits the catalog, which is too large to send with each task."""
    global _workers_catalog
    _workers_catalog = catalog


def _lint_in_worker(folders: Sequence[str], strict: bool) -> Batch:
    return _lint(_workers_catalog, folders, strict)
