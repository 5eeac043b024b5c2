"""Eval sets that lie where skillgate does not look, each with a line for the `evals` setting that takes it in."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, product
from typing import NamedTuple

from skillgate.catalog.catalog import Catalog
from skillgate.evals.cases import EVERY_SKILL, UNKNOWN_KEY, EvalFile, Row
from skillgate.evals.suite import Suite
from skillgate.repo.snapshot import parent
from skillgate.skills import names
from skillgate.skills.discovery import is_installed

# A check reads only the files whose path has a skill's name or one of these words. `init` reads them all.
_LIKELY = re.compile(r"eval|trigger|quer|activat|invoca|routing|should|positive|negative|prompt", re.IGNORECASE)
# A file of data is parsed only if one of these words is near its start.
_SIGNS = rb"trigger|expect|positive|negative|should|skill|forbid"
_BYTES_SEARCHED = 20_000
_AFTER_A_NAME = r"(?=[/._]|-(?:eval|trigger|should|positive|negative|case|test|quer))"


class Stray(NamedTuple):
    path: str
    pattern: str
    # The folders of the skills that it has cases for.
    folders: frozenset[str]
    is_shared_negatives: bool = False


class _Claim(NamedTuple):
    """Whose a file is, by its path alone."""

    # Empty if the path has no skill's name.
    skill_name: str
    pattern: str


class Strays:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._read: dict[str, Stray | None] = {}

    def of(self, folder: str) -> list[Stray]:
        name = self._catalog.found.name(folder)
        paths = [*self._candidates.get(name, ()), *filter(_LIKELY.search, self._candidates.get("", ()))]
        known = self._catalog.eval_set(folder).files
        strays = self._among(path for path in paths if path not in known)
        return [stray for stray in strays if folder in stray.folders]

    def every(self) -> list[Stray]:
        paths = set(chain.from_iterable(self._candidates.values()))
        for folder in self._catalog.files:
            paths.difference_update(self._catalog.eval_set(folder).files)
        return self._among(sorted(paths))

    def _among(self, paths: Iterable[str]) -> list[Stray]:
        """With every stray folder of cases."""
        return [*filter(None, map(self._stray, paths)), *self._case_folders]

    @cached_property
    def _candidates(self) -> dict[str, list[str]]:
        """By the name of the skill that the path gives them to. "" is for the rest."""
        catalog = self._catalog
        found: dict[str, list[str]] = {}
        for path, kind in catalog.snapshot.walk(""):
            if kind == "file" and names.may_hold_cases(path) and not path.startswith(names.RECORDINGS):
                found.setdefault(self._claim(path).skill_name, []).append(path)
        return found

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for folder in self._catalog.files:
            by_name.setdefault(self._catalog.found.name(folder), []).append(folder)
        return by_name

    def _claim(self, path: str) -> _Claim:
        if owner := self._catalog.owner(path):
            return _Claim(self._catalog.found.name(owner), "{dir}" + path.removeprefix(owner))
        name = self._longest_name_in(path)
        if not name:
            return _Claim("", path)
        return _Claim(name, re.sub(rf"(?<![^/]){re.escape(name)}{_AFTER_A_NAME}", "{name}", path))

    def _longest_name_in(self, path: str) -> str:
        """A skill's name counts at the start of a folder's or the file's, as in `qa/pdf-triggers.json`."""
        starts = [0, *(found.end() for found in re.finditer("/", path))]
        ends = [found.start() for found in re.finditer(_AFTER_A_NAME, path)]
        pieces = (path[start:end] for start, end in product(starts, ends))
        return max((piece for piece in pieces if piece in self._folders), key=len, default="")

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
        if not file.rows:
            return None
        return self._of_file(file)

    def _is_worth_reading(self, path: str) -> bool:
        catalog = self._catalog
        if catalog.found.is_excluded(path) or is_installed(path) or not catalog.finder.can_read(path):
            return False
        suite = catalog.finder.suite_with(path)
        if suite and suite.has_cases:
            return False
        return not names.is_data(path) or self._has_signs_of_cases(path)

    def _has_signs_of_cases(self, path: str) -> bool:
        start = self._catalog.snapshot.read(path, _BYTES_SEARCHED) or b""
        return bool(re.search(_SIGNS, start.lower()))

    def _of_file(self, file: EvalFile) -> Stray | None:
        path = file.path
        claim = self._claim(path)
        if owner := self._catalog.owner(path):
            return Stray(path, claim.pattern, frozenset([owner]))
        if claim.skill_name:
            return Stray(path, claim.pattern, self._folders_named([claim.skill_name]))
        if folders := self._folders_named(file.named_skills):
            return Stray(path, path, folders)
        every_skill = frozenset(self._catalog.files)
        if _holds_negatives_for_all(file):
            return Stray(path, path, every_skill, is_shared_negatives=True)
        if len(every_skill) == 1:
            return Stray(path, path, every_skill)
        return None

    def _folders_named(self, skill_names: Iterable[str]) -> frozenset[str]:
        return frozenset(chain.from_iterable(self._folders.get(name, ()) for name in skill_names))

    @cached_property
    def _case_folders(self) -> list[Stray]:
        suites = self._catalog.finder.suites
        by_parent: dict[str, list[str]] = {}
        for folder in suites.case_folders.strays():
            by_parent.setdefault(parent(folder) or folder, []).append(folder)
        found = (_of_suite(top, suites.of_cases(folders, top)) for top, folders in by_parent.items())
        return list(filter(None, found))


def _holds_negatives_for_all(file: EvalFile) -> bool:
    return not file.skill and all(map(_is_negative_for_all, file.rows))


def _is_negative_for_all(row: Row) -> bool:
    is_for_all = row.skill is None or row.skill.startswith((EVERY_SKILL, UNKNOWN_KEY))
    return is_for_all and not row.case.should_trigger


def _of_suite(path: str, suite: Suite) -> Stray | None:
    folders = set()
    for folder, files in suite.files.items():
        if any(file.rows for file in files.values()):
            folders.add(folder)
    if not folders:
        return None
    return Stray(path, path, frozenset(folders))
