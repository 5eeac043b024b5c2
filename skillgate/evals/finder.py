"""A skill's eval set: the places of its files, reading each, and adding other tools' suites."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from skillgate.evals import documents, evalsets, filenames, keys, patterns, promptfoo, shapes
from skillgate.evals.cases import EVERY_SKILL, EvalFile, Row
from skillgate.evals.evalsets import GIVEN, OWN, SHARED, EvalSet, Part, PassedOver, Reach
from skillgate.evals.keys import KNOWN, Keys
from skillgate.evals.suites import Suite, Suites
from skillgate.repo.snapshot import basename, join, parent
from skillgate.skills.discovery import Discovery
from skillgate.skills.faults import Fault
from skillgate.skills.groups import Groups
from skillgate.skills.skill import Skill


class Place(NamedTuple):
    path: str
    reach: Reach = OWN
    is_in_settings: bool = False
    # Whether the settings spell it out. Then it is read, or it is an error.
    is_named: bool = False
    # Of the skill whose own it is.
    skill_names: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """The file's name without its skill's, which says nothing about the file."""
        return filenames.neutral(self.path, self.skill_names)

    @property
    def is_required(self) -> bool:
        """Whether it has to be an eval set."""
        return self.is_named or filenames.is_trigger_set(self.name)


class Finder:
    def __init__(
        self,
        found: Discovery,
        settings_patterns: Sequence[str],
        spellings: Mapping[str, Sequence[str]],
        is_skill_name: Callable[[str], bool],
        groups: Callable[[], Groups],
    ) -> None:
        self._found = found
        self._snapshot = found.snapshot
        self._patterns = settings_patterns
        self._is_skill_name = is_skill_name
        self._groups = groups
        self.keys = Keys(spellings) if spellings else KNOWN
        self.suites = Suites(found, settings_patterns, groups)
        self._candidates: dict[tuple[str, tuple[str, ...]], list[Place]] = {}
        # Of the files that many skills read: their places by pattern, their content, and the cases that no skill gets.
        self._given: dict[str, list[Place]] = {}
        self._shared_files: dict[str, EvalFile] = {}
        self._for_nobody: dict[Place, list[PassedOver]] = {}

    def eval_set(self, skill: Skill) -> EvalSet:
        """Adds the skill's files and suites up, and names what in them is no case."""
        files = {place: self.read_place(place) for place in self.places(skill.folder, skill.names)}
        configs = self._configs_among(files.values())
        prefixes = self._groups().prefixes(skill.folder) if self._found.plugins.found else set()
        parts: list[Part] = []
        passed_over: list[PassedOver] = []
        for place, file in files.items():
            # A suite may take its tests from a file that has labels, or faults, of its own. That is still read.
            suite = None if file.rows else self.suite_with(file.path, configs)
            if suite and (suite.has_cases or not file.faults):
                if place.is_named and (fault := _no_case_in(suite)):
                    parts.append((EvalFile(place.path, faults=[fault], unreadable=True), []))
                continue
            rows = evalsets.rows_for(file, skill.names, place.reach, self._is_skill_name, prefixes)
            if rows or file.faults or (place.reach == OWN and place.is_required):
                parts.append((file, [row.case for row in rows]))
            passed_over += self._unplaced(place, file, rows)
            if rows or place.reach != SHARED or file.skill in skill.names:
                passed_over += evalsets.unused(file)

        # Suites come last. A case that was converted from a suite into an eval file is no repeat.
        if configs or self._found.suite_files:
            known = {case for _, cases in parts for case in cases}
            labelled = {file.path for file in files.values() if file.rows}
            for file in self.suites.files_for(skill.folder, configs, has_other_cases=bool(known)):
                if file.rows or file.faults:
                    parts.append((file, [row.case for row in file.rows if row.case not in known]))
                if file.path not in labelled:
                    passed_over += evalsets.unused(file)
        return evalsets.combine(parts, passed_over)

    def _unplaced(self, place: Place, file: EvalFile, rows: list[Row]) -> list[PassedOver]:
        """Names the cases of a file that no skill gets. They may have been meant for the one that `rows` are for."""
        if place.reach == OWN:
            return evalsets.for_others(file, rows)

        def is_skill(written: str) -> bool:
            return self._is_skill_name(written) or (written != EVERY_SKILL and self.suites.lookup.knows(written))

        if place not in self._for_nobody:
            self._for_nobody[place] = evalsets.for_nobody(file, place.reach, is_skill)
        return self._for_nobody[place]

    def _configs_among(self, files: Iterable[EvalFile]) -> list[Suite]:
        """Reads promptfoo's files under other names. A list of tests is a suite only if no configuration has it."""
        paths = [file.path for file in files if file.is_promptfoo and not self.suite_with(file.path)]
        suites = {path: self.suites.starting_at(path) for path in paths}
        taken_in = {other for path, suite in suites.items() for other in suite.inputs if other != path}
        return [suite for path, suite in suites.items() if path not in taken_in]

    def suite_with(self, path: str, configs: Sequence[Suite] = ()) -> Suite | None:
        """The suite that this file is a part of."""
        return next((suite for suite in configs if path in suite.inputs), None) or self.suites.by_input.get(path)

    # Places. These go by names alone, and open no file.

    def places(self, folder: str, skill_names: Iterable[str]) -> list[Place]:
        """The files to read for the skill in `folder`."""
        return list(filter(self.is_to_be_read, self.candidates(folder, skill_names)))

    def candidates(self, folder: str, skill_names: Iterable[str]) -> list[Place]:
        """The same, with the files in those places that are in no format of eval sets."""
        names = tuple(skill_names)
        if (folder, names) not in self._candidates:
            own = [path for path in self._files_in(folder) if filenames.hints_at_evals(basename(path))]
            own += self._files_in(join(folder, "evals"))
            places = []
            for name in names:
                places += [place for pattern in self._patterns for place in self.of_pattern(pattern, folder, name)]
                own += self._top_evals.get(name, ())
            places += [Place(path, skill_names=names) for path in own]
            places += [Place(path, SHARED) for path in self._top_evals.get("", ())]
            # A file that is found in several ways counts as it was found first.
            self._candidates[folder, names] = sorted({place.path: place for place in reversed(places)}.values())
        return self._candidates[folder, names]

    def forget(self) -> None:
        self._candidates.clear()

    def of_pattern(self, pattern: str, folder: str, name: str) -> list[Place]:
        """What one pattern of the `evals` setting gives to the skill of that folder and name."""
        steps = patterns.steps_of(pattern)
        if "{name}" in pattern or "{dir}" in pattern:
            marks = {"{name}": name, "{dir}": folder}
            return [
                Place(path, OWN, True, patterns.names_outright(steps, marks, path), (name,))
                for path in patterns.files(self._snapshot, steps, marks)
            ]
        if pattern not in self._given:
            paths = patterns.files(self._snapshot, steps, {})
            self._given[pattern] = [
                Place(path, GIVEN, True, patterns.names_outright(steps, {}, path)) for path in paths
            ]
            # A file that the settings spell out for every skill has to be there.
            if not paths and (missing := patterns.missing_file(self._snapshot, steps)):
                self._given[pattern] = [Place(missing, GIVEN, is_in_settings=True, is_named=True)]
        return self._given[pattern]

    @cached_property
    def _top_evals(self) -> dict[str, list[str]]:
        """The repository's `evals/`, by the skill that a folder or file is named after. "" is for all."""
        by_name: dict[str, list[str]] = {}
        for name in self._snapshot.children("evals"):
            path = f"evals/{name}"
            stem, dot, _ = name.partition(".")
            if files := self._files_in(path):
                by_name.setdefault(name, []).extend(files)
            elif dot and self._is_skill_name(stem):
                by_name.setdefault(stem, []).append(path)
            elif filenames.hints_at_evals(name):
                by_name.setdefault("", []).append(path)
        return by_name

    def _files_in(self, folder: str) -> list[str]:
        return [join(folder, name) for name, kind in self._snapshot.children(folder).items() if kind != "folder"]

    def is_to_be_read(self, place: Place) -> bool:
        return place.is_named or self.can_read(place.path)

    def can_read(self, path: str) -> bool:
        return filenames.is_data(path) or self._label_of_lines(path) is not None

    def _label_of_lines(self, path: str) -> bool | None:
        """What a text file's name says of its lines. `triggers.txt` says it only beside a file of negatives."""
        meaning = keys.name_meaning(basename(path), self._is_skill_name)
        if meaning is None:
            return None
        if meaning.is_bare:
            beside = (keys.name_meaning(name, self._is_skill_name) for name in self._snapshot.children(parent(path)))
            if not any(other and not other.should_trigger for other in beside):
                return None
        return meaning.should_trigger

    # One file.

    def read_place(self, place: Place) -> EvalFile:
        if place.reach != OWN and place.path in self._shared_files:
            return self._shared_files[place.path]
        required = place.is_required and not self.suite_with(place.path)
        file = self.read(place.path, required=required, name=place.name)
        if place.is_named and any(fault.rule == "evals-are-results" for fault in file.faults):
            file.refuse(file.faults[0]._replace(rule="evals-unreadable"))
        if place.reach != OWN:
            self._shared_files[place.path] = file
        return file

    def read(self, path: str, *, required: bool, name: str = "") -> EvalFile:
        content = self._snapshot.read(path, documents.MOST_BYTES + 1)
        if content is not None:
            return self.parse(path, content, required=required, name=name)
        file = EvalFile(path)
        if required and basename(path) in self._snapshot.children(parent(path)):
            file.refuse(Fault("broken-link", "this link leads nowhere, or out of the repository. Mend it."))
        elif required:
            file.refuse(Fault("evals-unreadable", "the evals setting names this file, and it is missing. Mend either."))
        return file

    def parse(self, path: str, content: bytes, *, required: bool, name: str = "") -> EvalFile:
        if promptfoo.is_its_file(path, content):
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

    def refers_to_others(self, path: str) -> bool:
        """Whether its cases can change while it stays the same."""
        if path.endswith((".yaml", ".yml")) and b"file://" in (self._snapshot.read(path) or b""):
            return True
        return self.may_name_a_folder(path)

    def may_name_a_folder(self, path: str) -> bool:
        """Whether it may name a workspace. Most sets have no folder beside them, and need not be read for that."""
        has_folders = "folder" in self._snapshot.children(parent(path)).values()
        return has_folders and b"workspace" in (self._snapshot.read(path) or b"").lower()


def _no_case_in(suite: Suite) -> Fault | None:
    """The fault of a suite that the settings name and that gives no case. A broken one has a fault already."""
    if suite.has_cases or any(skipped.fault for skipped in suite.skipped):
        return None
    why = suite.skipped[0].reason if suite.skipped else "no test has a skill-used or not-skill-used assertion"
    return Fault("evals-unreadable", f"the evals setting names it, and it gives no case: {why}.")
