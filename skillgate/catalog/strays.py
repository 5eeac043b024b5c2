"""Eval sets that lie where skillgate does not look, each with a line for the `evals` setting that takes it in."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, EvalFile, Row
from skillgate.evals.suites import Suite
from skillgate.repo.snapshot import parent
from skillgate.skills import names
from skillgate.skills.discovery import is_installed

# A check reads only the files whose path has a skill's name or one of these words. `init` reads them all.
_LIKELY = re.compile(r"eval|trigger|quer|activat|invoca|routing|should|positive|negative|prompt", re.IGNORECASE)
_SIGNS = rb"trigger|expect|positive|negative|should|skill|forbid"
_AFTER_A_NAME = r"(?=[/._]|-(?:eval|trigger|should|positive|negative|case|test|quer))"


class Stray(NamedTuple):
    path: str
    pattern: str
    # The folders of the skills that it has cases for.
    folders: frozenset[str]
    is_shared_negatives: bool = False


class Strays:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._read: dict[str, Stray | None] = {}

    def of(self, folder: str) -> list[Stray]:
        name = self._catalog.found.name(folder)
        paths = [*self._candidates.get(name, ()), *filter(_LIKELY.search, self._candidates.get("", ()))]
        known = self._catalog.eval_set(folder).files
        found = [*(self._stray(path) for path in paths if path not in known), *self._case_folders]
        return [stray for stray in found if stray and folder in stray.folders]

    def every(self) -> list[Stray]:
        known = {path for folder in self._catalog.files for path in self._catalog.eval_set(folder).files}
        paths = [path for found in self._candidates.values() for path in found if path not in known]
        return [*filter(None, map(self._stray, sorted(paths))), *self._case_folders]

    @cached_property
    def _candidates(self) -> dict[str, list[str]]:
        """By the name of the skill that the path gives them to. "" is for the rest."""
        catalog = self._catalog
        found: dict[str, list[str]] = {}
        for path, kind in catalog.snapshot.walk(""):
            if kind == "file" and names.may_hold_cases(path) and not path.startswith(names.RECORDINGS):
                found.setdefault(self._by_path(path)[0], []).append(path)
        return found

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for folder in self._catalog.files:
            by_name.setdefault(self._catalog.found.name(folder), []).append(folder)
        return by_name

    def _by_path(self, path: str) -> tuple[str, str]:
        """The name of the skill that the path gives it to, if any, and its pattern."""
        if owner := self._catalog.owner(path):
            return self._catalog.found.name(owner), "{dir}" + path[len(owner) :]
        starts = [0, *(found.end() for found in re.finditer("/", path))]
        ends = [found.start() for found in re.finditer(_AFTER_A_NAME, path)]
        spans = [(start, end) for start in starts for end in ends if path[start:end] in self._folders]
        if not spans:
            return "", path
        start, end = max(spans, key=lambda span: span[1] - span[0])
        name = path[start:end]
        return name, re.sub(rf"(?<![^/]){re.escape(name)}{_AFTER_A_NAME}", "{name}", path)

    def _stray(self, path: str) -> Stray | None:
        if path not in self._read:
            self._read[path] = self._look_at(path)
        return self._read[path]

    def _look_at(self, path: str) -> Stray | None:
        if not self._is_worth_reading(path):
            return None
        finder = self._catalog.finder
        file = finder.read(path, required=False)
        if file.is_promptfoo:
            return _of_suite(path, finder.suites.promptfoo(path))
        return self._of_file(file) if file.rows else None

    def _is_worth_reading(self, path: str) -> bool:
        catalog = self._catalog
        if catalog.found.is_excluded(path) or is_installed(path) or not catalog.finder.can_read(path):
            return False
        suite = catalog.finder.suite_with(path)
        if suite and suite.has_cases:
            return False
        return not names.is_data(path) or bool(re.search(_SIGNS, (catalog.snapshot.read(path, 20_000) or b"").lower()))

    def _of_file(self, file: EvalFile) -> Stray | None:
        catalog, path = self._catalog, file.path
        name, pattern = self._by_path(path)
        if name:
            owner = catalog.owner(path)
            return Stray(path, pattern, frozenset([owner] if owner else self._folders[name]))
        if folders := frozenset(self._addressed(file)):
            return Stray(path, path, folders)
        is_negative = not file.skill and all(map(_is_negative_for_all, file.rows))
        if is_negative or len(catalog.files) == 1:
            return Stray(path, path, frozenset(catalog.files), is_negative)
        return None

    def _addressed(self, file: EvalFile) -> Iterator[str]:
        for name in {file.skill, *(row.skill for row in file.rows)}:
            if name:
                yield from self._folders.get(name.lstrip(UNKNOWN_KEY).rpartition(":")[2], ())

    @cached_property
    def _case_folders(self) -> list[Stray]:
        suites = self._catalog.finder.suites
        by_parent: dict[str, list[str]] = {}
        for folder in suites.stray_cases:
            by_parent.setdefault(parent(folder) or folder, []).append(folder)
        found = (_of_suite(top, suites.of_cases(folders, top)) for top, folders in by_parent.items())
        return list(filter(None, found))


def _is_negative_for_all(row: Row) -> bool:
    is_for_all = row.skill is None or row.skill.startswith((EVERY_SKILL, UNKNOWN_KEY))
    return is_for_all and not row.case.should_trigger


def _of_suite(path: str, suite: Suite) -> Stray | None:
    folders = {folder for folder, files in suite.files.items() if any(file.rows for file in files.values())}
    return Stray(path, path, frozenset(folders)) if folders else None
