"""All the suites of other tools in a snapshot."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from skillgate.evals.case_folders import CaseFolders
from skillgate.evals.cases import EvalFile
from skillgate.evals.lookup import SkillLookup
from skillgate.evals.scenarios import SuiteReading
from skillgate.evals.suite import Suite, files_of_skill
from skillgate.repo.snapshot import parent
from skillgate.skills import names
from skillgate.skills.discovery import Discovery
from skillgate.skills.groups import Groups


class Suites:
    """Nothing is read until a skill's cases are asked for. Each tool's reader is imported only if it has files."""

    def __init__(self, found: Discovery, patterns: Sequence[str], groups: Callable[[], Groups]) -> None:
        self._found = found
        self.lookup = SkillLookup(found, groups)
        self._by_config: dict[str, Suite] = {}
        self.case_folders = CaseFolders(found, patterns)
        # What the files say, whichever skills there are. Two snapshots with the same files can share it.
        self.readings: dict[tuple[str, ...], SuiteReading] = {}

    @cached_property
    def _all(self) -> list[Suite]:
        configs = filter(names.is_promptfoo_config, sorted(self._found.suite_files))
        suites = list(map(self.promptfoo, configs))
        for owner, folders in self.case_folders.by_owner().items():
            suites.append(self.of_cases(folders, owner))
        return suites

    def with_input(self, path: str) -> Suite | None:
        return self._by_input.get(path)

    @cached_property
    def _by_input(self) -> dict[str, Suite]:
        by_input: dict[str, Suite] = {}
        for suite in self._all:
            by_input |= dict.fromkeys(suite.inputs, suite)
        return by_input

    def files_for(self, folder: str, others: Sequence[Suite] = (), *, has_other_cases: bool = True) -> list[EvalFile]:
        """`others` are suites that were found by their content, among the skill's own eval files."""
        return files_of_skill(folder, [*self._by_skill.get(folder, ()), *others], has_other_cases=has_other_cases)

    @cached_property
    def _by_skill(self) -> dict[str, list[Suite]]:
        by_skill: dict[str, list[Suite]] = {}
        for suite in self._all:
            for folder in {*suite.files, *suite.near}:
                by_skill.setdefault(folder, []).append(suite)
        return by_skill

    def of_file(self, path: str) -> Suite:
        """The one configuration or case that it belongs to."""
        if not names.is_of_a_case_folder(path):
            return self.promptfoo(path)
        case = parent(path).removesuffix("/graders")
        return self.of_cases([case], case)

    def outermost(self, paths: Sequence[str]) -> list[Suite]:
        """Of these files of promptfoo's. A list of tests is a suite by itself only if no configuration takes it in."""
        taken_in: set[str] = set()
        for path in paths:
            taken_in |= self.promptfoo(path).inputs - {path}
        return [self.promptfoo(path) for path in paths if path not in taken_in]

    def promptfoo(self, path: str) -> Suite:
        from skillgate.evals import promptfoo

        if path not in self._by_config:
            reading = self._reading((path,), promptfoo.read)
            self._by_config[path] = Suite(reading, self.lookup.near(parent(path)), self.lookup)
        return self._by_config[path]

    def of_cases(self, folders: Iterable[str], owner: str) -> Suite:
        from skillgate.evals import plugin_evals

        reading = self._reading(tuple(folders), plugin_evals.read)
        return Suite(reading, self.lookup.near(owner), self.lookup)

    def _reading(self, paths: tuple[str, ...], read: Callable[..., None]) -> SuiteReading:
        if paths not in self.readings:
            self.readings[paths] = SuiteReading(self._found.snapshot)
            read(self.readings[paths], *paths)
        return self.readings[paths]
