"""Reading the files in a skill's places, and other tools' suites, into its eval set."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from skillgate.evals import documents, evalsets, shapes
from skillgate.evals.cases import EVERY_SKILL, Case, EvalFile, Row
from skillgate.evals.evalsets import OWN, SHARED, EvalSet, Part, PassedOver, combine, unused
from skillgate.evals.keys import KNOWN, Keys
from skillgate.evals.places import Place as Place
from skillgate.evals.places import Places
from skillgate.repo.snapshot import basename, parent
from skillgate.skills.discovery import Discovery
from skillgate.skills.faults import Fault
from skillgate.skills.groups import Groups
from skillgate.skills.skill import Skill

if TYPE_CHECKING:
    from skillgate.evals.suite import Suite
    from skillgate.evals.suites import Suites


class Finder(Places):
    def __init__(
        self,
        found: Discovery,
        patterns: Sequence[str],
        spellings: Mapping[str, Sequence[str]],
        is_skill_name: Callable[[str], bool],
        groups: Callable[[], Groups],
    ) -> None:
        super().__init__(found.snapshot, patterns, is_skill_name)
        self._found = found
        self._groups = groups
        self.keys = Keys(spellings) if spellings else KNOWN
        # Those that many skills read, and their cases that none of those gets.
        self._shared_files: dict[str, EvalFile] = {}
        self._for_nobody: dict[Place, list[PassedOver]] = {}

    def eval_set(self, skill: Skill) -> EvalSet:
        places = self.places(skill.folder, skill.names)
        files = list(map(self.read_place, places))
        configs = self._configs_among(files)
        builder = _SetBuilder(skill)
        for place, file in zip(places, files, strict=True):
            suite = self._suite_instead_of(file, configs)
            if suite:
                builder.refuse_if_empty(place, suite)
            else:
                rows = evalsets.rows_for(file, skill.names, place.reach, self._is_skill_name, self._prefixes(skill))
                builder.add_file(place, file, [row.case for row in rows], self._unplaced(place, file, rows))
        if configs or self._found.suite_files:
            builder.add_suites(self.suites, configs)
        return builder.eval_set()

    def _unplaced(self, place: Place, file: EvalFile, rows: list[Row]) -> list[PassedOver]:
        if place.reach == OWN:
            return evalsets.for_others(file, rows)
        if place not in self._for_nobody:
            self._for_nobody[place] = evalsets.for_nobody(file, place.reach, self._is_skill)
        return self._for_nobody[place]

    def _is_skill(self, written: str) -> bool:
        """By any name that a file may give it."""
        return self._is_skill_name(written) or (written != EVERY_SKILL and self.suites.lookup.knows(written))

    def _prefixes(self, skill: Skill) -> set[str]:
        if not self._found.plugins.found:
            return set()
        return self._groups().prefixes(skill.folder)

    @cached_property
    def suites(self) -> Suites:
        """Most repositories have none, and never pay for this import."""
        from skillgate.evals.suites import Suites

        return Suites(self._found, self._patterns, self._groups)

    def suite_with(self, path: str, configs: Sequence[Suite] = ()) -> Suite | None:
        """The suite that this file is a part of."""
        for suite in configs:
            if path in suite.inputs:
                return suite
        if not self._found.suite_files:
            return None
        return self.suites.with_input(path)

    def _suite_instead_of(self, file: EvalFile, configs: Sequence[Suite]) -> Suite | None:
        """A suite may take its tests from a file that has labels, or faults, of its own. That is still read."""
        if file.rows:
            return None
        suite = self.suite_with(file.path, configs)
        if suite and file.faults and not suite.has_cases:
            return None
        return suite

    def _configs_among(self, files: Iterable[EvalFile]) -> list[Suite]:
        """promptfoo's, under other names."""
        paths = [file.path for file in files if file.is_promptfoo and not self.suite_with(file.path)]
        if not paths:
            return []
        return self.suites.outermost(paths)

    def read_place(self, place: Place) -> EvalFile:
        if place.reach == OWN:
            return self._read_anew(place)
        if place.path not in self._shared_files:
            self._shared_files[place.path] = self._read_anew(place)
        return self._shared_files[place.path]

    def _read_anew(self, place: Place) -> EvalFile:
        required = place.is_required and not self.suite_with(place.path)
        file = self.read(place.path, required=required, name=place.name)
        if place.is_named and _holds_results(file):
            file.refuse(file.faults[0]._replace(rule="evals-unreadable"))
        return file

    def read(self, path: str, *, required: bool, name: str = "") -> EvalFile:
        content = self._snapshot.read(path, documents.MOST_BYTES + 1)
        if content is None:
            return self._absent(path, required=required)
        return self.parse(path, content, required=required, name=name)

    def parse(self, path: str, content: bytes, *, required: bool, name: str = "") -> EvalFile:
        if documents.is_promptfoo(path, content):
            return EvalFile(path, is_promptfoo=True)
        label = self._label_of_lines(path)
        return shapes.read(
            path,
            content,
            required=required or label is not None,
            is_skill_name=self._is_skill_name,
            keys=self.keys,
            label=label,
            snapshot=self._snapshot,
            name=name,
        )

    def _absent(self, path: str, *, required: bool) -> EvalFile:
        file = EvalFile(path)
        if not required:
            return file
        if basename(path) in self._snapshot.children(parent(path)):
            file.refuse(Fault("broken-link", "this link leads nowhere, or out of the repository. Mend it."))
        else:
            file.refuse(Fault("evals-unreadable", "the evals setting names this file, and it is missing. Mend either."))
        return file

    def refers_to_others(self, path: str) -> bool:
        """Whether its cases can change while it stays the same."""
        if path.endswith((".yaml", ".yml")) and b"file://" in self._content(path):
            return True
        return self.may_name_a_folder(path)

    def may_name_a_folder(self, path: str) -> bool:
        """As a workspace. Most sets have none beside them, and need not be read for that."""
        has_folders = "folder" in self._snapshot.children(parent(path)).values()
        return has_folders and b"workspace" in self._content(path).lower()

    def _content(self, path: str) -> bytes:
        return self._snapshot.read(path) or b""


def _holds_results(file: EvalFile) -> bool:
    return any(fault.rule == "evals-are-results" for fault in file.faults)


class _SetBuilder:
    """Decides which files are a part of one skill's eval set, and which are named as passed over."""

    def __init__(self, skill: Skill) -> None:
        self._skill = skill
        self._parts: list[Part] = []
        self._passed_over: list[PassedOver] = []
        self._labelled_paths: set[str] = set()

    def eval_set(self) -> EvalSet:
        return combine(self._parts, self._passed_over)

    def add_file(self, place: Place, file: EvalFile, cases: list[Case], unplaced: list[PassedOver]) -> None:
        """`cases` are those of the file that are this skill's. Those that are nobody's may have been meant for it."""
        self._passed_over += unplaced
        if file.rows:
            self._labelled_paths.add(file.path)
        if cases or _counts_with_no_case(place, file):
            self._parts.append((file, cases))
        is_for_this_skill = cases or place.reach != SHARED or file.skill in self._skill.names
        if is_for_this_skill:
            self._passed_over += unused(file)

    def refuse_if_empty(self, place: Place, suite: Suite) -> None:
        """A suite that the settings name has to give a case, as any other file has."""
        if not place.is_named or suite.has_cases or suite.is_broken:
            return
        file = EvalFile(place.path)
        message = f"the evals setting names it, and it gives no case: {suite.why_no_case}."
        file.refuse(Fault("evals-unreadable", message))
        self._parts.append((file, []))

    def add_suites(self, suites: Suites, configs: Sequence[Suite]) -> None:
        """They come last. A case that was converted from a suite into an eval file is no repeat."""
        known: set[Case] = set()
        for _, cases in self._parts:
            known.update(cases)
        for file in suites.files_for(self._skill.folder, configs, has_other_cases=bool(known)):
            self._add_suite_file(file, known)

    def _add_suite_file(self, file: EvalFile, known: set[Case]) -> None:
        if file.rows or file.faults:
            self._parts.append((file, [row.case for row in file.rows if row.case not in known]))
        if file.path not in self._labelled_paths:
            self._passed_over += unused(file)


def _counts_with_no_case(place: Place, file: EvalFile) -> bool:
    if file.faults:
        return True
    return place.reach == OWN and place.is_required
