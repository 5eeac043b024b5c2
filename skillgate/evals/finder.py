"""Where a skill's eval files lie, and reading them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from skillgate.evals import documents, keys, places, shapes
from skillgate.evals.cases import EvalFile
from skillgate.evals.evalsets import EvalSet, Part, PassedOver, cases_for, combine, unused
from skillgate.repo.snapshot import basename, join, parent
from skillgate.skills import names
from skillgate.skills.discovery import Discovery
from skillgate.skills.faults import Fault
from skillgate.skills.groups import Groups
from skillgate.skills.skill import Skill

if TYPE_CHECKING:
    from skillgate.evals.suites import Suite, Suites


class Place(NamedTuple):
    path: str
    # "own": it lies with the skill. "given": the settings give it to every skill. "shared": it is only
    # for the skills that it names.
    reach: str = "own"
    is_in_settings: bool = False
    # Whether they spell it out. Then it is read, or it is an error.
    is_named: bool = False
    # Of the skill whose own it is.
    skill_names: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What the file's name says about it."""
        return names.neutral(self.path, self.skill_names)


class Finder:
    def __init__(
        self,
        found: Discovery,
        patterns: Sequence[str],
        is_skill_name: Callable[[str], bool],
        groups: Callable[[], Groups],
    ) -> None:
        self._snapshot = found.snapshot
        self._patterns = patterns
        self._is_skill_name = is_skill_name
        self._found = found
        self._groups = groups
        self._shared_files: dict[str, EvalFile] = {}
        self._given: dict[str, list[Place]] = {}
        self._candidates: dict[tuple[str, ...], list[Place]] = {}

    @cached_property
    def suites(self) -> Suites:
        """Most repositories have none, and never pay for this import."""
        from skillgate.evals.suites import Suites

        return Suites(self._found, self._patterns, self._groups)

    def suite_with(self, path: str, others: Sequence[Suite] = ()) -> Suite | None:
        for suite in others:
            if path in suite.inputs:
                return suite
        return self.suites.holding(path) if self._found.suite_files else None

    def places(self, folder: str, skill_names: Iterable[str]) -> list[Place]:
        return [place for place in self.candidates(folder, skill_names) if place.is_named or self.can_read(place.path)]

    def candidates(self, folder: str, skill_names: Iterable[str]) -> list[Place]:
        """With the files in those places that are in no format of eval sets."""
        key = (folder, *skill_names)
        if key not in self._candidates:
            self._candidates[key] = self._search(folder, key[1:])
        return self._candidates[key]

    def forget(self) -> None:
        self._candidates.clear()

    def _search(self, folder: str, skill_names: tuple[str, ...]) -> list[Place]:
        own = [path for path in places.files_in(self._snapshot, folder) if names.hints_at_evals(path[len(folder) :])]
        own += places.files_in(self._snapshot, join(folder, "evals"))
        found: list[Place] = []
        for name in skill_names:
            own += self._top_evals.get(name, [])
            for pattern in self._patterns:
                found += self.of_pattern(pattern, folder, name)
        found += [Place(path, skill_names=skill_names) for path in own]
        found += [Place(path, "shared") for path in self._top_evals.get("", [])]
        first: dict[str, Place] = {}
        for place in found:
            first.setdefault(place.path, place)
        return sorted(first.values())

    def of_pattern(self, pattern: str, folder: str, name: str) -> list[Place]:
        if "{name}" in pattern or "{dir}" in pattern:
            found = self._matches(pattern, "own", {"{name}": name, "{dir}": folder})
            return [place._replace(skill_names=(name,)) for place in found]
        if pattern not in self._given:
            self._given[pattern] = self._matches(pattern, "given", {}) or _missing(pattern, self._snapshot.resolve)
        return self._given[pattern]

    def _matches(self, pattern: str, reach: str, values: dict[str, str]) -> list[Place]:
        steps = places.steps(pattern)
        last = steps[-1] if steps else ""
        for mark, value in values.items():
            last = last.replace(mark, value)
        found = []
        for path in places.expand(self._snapshot, steps, values):
            # `*.json` may match results too. `*.md` or `*.txt` can only have been meant.
            is_by_suffix = "." in last and not last.endswith("*") and not names.is_data(path)
            is_spelt_out = "*" not in last and (places.is_glob(last) or basename(path) == last)
            is_named = is_spelt_out or (is_by_suffix and places.is_glob(last))
            found.append(Place(path, reach, is_in_settings=True, is_named=is_named))
        return found

    def can_read(self, path: str) -> bool:
        return names.is_data(path) or self._label_of(path) is not None

    def _label_of(self, path: str) -> bool | None:
        """What a text file's name says of its lines. `triggers.txt` says it only beside a file of negatives."""
        meaning = keys.name_meaning(basename(path), self._is_skill_name)
        if not meaning or not meaning.is_bare:
            return meaning.should_trigger if meaning else None
        beside = (keys.name_meaning(name, self._is_skill_name) for name in self._snapshot.children(parent(path)))
        return any(other and not other.should_trigger for other in beside) or None

    def eval_set(self, skill: Skill) -> EvalSet:
        read = {place: self.read_place(place) for place in self.places(skill.folder, skill.names)}
        configs = self._configs_among(read.values())
        parts: list[Part] = []
        passed_over: list[PassedOver] = []
        for place, file in read.items():
            suite = self.suite_with(place.path, configs)
            # A suite may take its tests from a file that has labels of its own.
            if suite and not file.rows and (suite.has_cases or not file.faults):
                parts += _refusal(place, suite)
                continue
            own = cases_for(file, skill.names, place.reach, self._is_skill_name, self._prefixes(skill))
            if own or file.faults or (place.reach == "own" and _is_required(place)):
                parts.append((file, own))
            if (file.unlabelled or file.skipped) and (own or place.reach != "shared" or file.skill in skill.names):
                passed_over += unused(file)
        if configs or self._found.suite_files:
            labelled = {file.path for file in read.values() if file.rows}
            for file, own in self._of_suites(skill, configs, parts):
                if file.rows or file.faults:
                    parts.append((file, own))
                if file.path not in labelled:
                    passed_over += unused(file)
        return combine(parts, passed_over)

    def _configs_among(self, files: Iterable[EvalFile]) -> list[Suite]:
        """promptfoo's, under other names. A list of tests is read by itself only if no configuration takes it in."""
        paths = [file.path for file in files if file.is_promptfoo and not self.suite_with(file.path)]
        if not paths:
            return []
        configs = {path: self.suites.promptfoo(path) for path in paths}
        taken = {read for path, suite in configs.items() for read in suite.inputs - {path}}
        return [suite for path, suite in configs.items() if path not in taken]

    def _of_suites(self, skill: Skill, configs: Sequence[Suite], others: Sequence[Part]) -> list[Part]:
        """A case that was converted from the suite is no repeat."""
        known = {case for _, own in others for case in own}
        files = self.suites.files_for(skill.folder, configs, has_other_cases=bool(known))
        return [(file, [row.case for row in file.rows if row.case not in known]) for file in files]

    def _prefixes(self, skill: Skill) -> set[str]:
        return self._groups().prefixes(skill.folder) if self._found.plugins.found else set()

    def read_place(self, place: Place) -> EvalFile:
        if place.reach == "own":
            return self._read_place(place)
        if place.path not in self._shared_files:
            self._shared_files[place.path] = self._read_place(place)
        return self._shared_files[place.path]

    def _read_place(self, place: Place) -> EvalFile:
        required = _is_required(place) and not self.suite_with(place.path)
        file = self.read(place.path, required=required, name=place.name)
        if place.is_named and not file.rows and file.faults and file.faults[0].rule == "evals-are-results":
            file.refuse(file.faults[0]._replace(rule="evals-unreadable"))
        return file

    def read(self, path: str, *, required: bool, name: str = "") -> EvalFile:
        content = self._snapshot.read(path, documents.MOST_BYTES + 1)
        if content is None:
            return self._absent(path, required=required)
        if documents.is_promptfoo(path, content):
            return EvalFile(path, is_promptfoo=True)
        label = self._label_of(path)
        required = required or label is not None
        return shapes.read(
            path,
            content,
            required=required,
            is_skill_name=self._is_skill_name,
            label=label,
            snapshot=self._snapshot,
            name=name,
        )

    def _absent(self, path: str, *, required: bool) -> EvalFile:
        file = EvalFile(path)
        if required and places.is_listed(self._snapshot, path):
            file.refuse(Fault("broken-link", "this link leads nowhere, or out of the repository. Mend it."))
        elif required:
            file.refuse(Fault("evals-unreadable", "the evals setting names this file, and it is missing. Mend either."))
        return file

    def refers_to_others(self, path: str) -> bool:
        """Whether its cases can change while it stays the same."""
        if path.endswith((".yaml", ".yml")) and b"file://" in (self._snapshot.read(path) or b""):
            return True
        return self.may_name_a_folder(path)

    def may_name_a_folder(self, path: str) -> bool:
        """As a workspace. Most sets have none beside them, and need not be read for that."""
        has_folders = "folder" in self._snapshot.children(parent(path)).values()
        return has_folders and b"workspace" in (self._snapshot.read(path) or b"").lower()

    @cached_property
    def _top_evals(self) -> dict[str, list[str]]:
        """The repository's `evals/`, by the skill that a folder or file is named after. "" is for all."""
        by_name: dict[str, list[str]] = {}
        for name in self._snapshot.children("evals"):
            path = f"evals/{name}"
            if files := places.files_in(self._snapshot, path):
                by_name.setdefault(name, []).extend(files)
            elif "." in name and self._is_skill_name(stem := name.partition(".")[0]):
                by_name.setdefault(stem, []).append(path)
            elif names.hints_at_evals(name):
                by_name.setdefault("", []).append(path)
        return by_name


def _is_required(place: Place) -> bool:
    return place.is_named or names.is_trigger_set(place.name)


def _missing(pattern: str, resolve: Callable[[str], str | None]) -> list[Place]:
    """A file that the settings spell out for every skill has to be there."""
    steps = places.steps(pattern)
    path = "/".join(steps)
    is_one_file = bool(steps) and "." in steps[-1][1:] and not any(map(places.is_glob, steps))
    return [Place(path, "given", is_in_settings=True, is_named=True)] if is_one_file and resolve(path) is None else []


def _refusal(place: Place, suite: Suite) -> Iterator[Part]:
    if place.is_named and not suite.has_cases and not any(skipped.fault for skipped in suite.skipped):
        reason = suite.skipped[0].reason if suite.skipped else "no test has a skill-used or not-skill-used assertion"
        file = EvalFile(place.path)
        file.refuse(Fault("evals-unreadable", f"the evals setting names it, and it gives no case: {reason}."))
        yield file, []
