"""Other tools' suites in a snapshot, and which skill each of their cases is for."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from skillgate.evals import places
from skillgate.evals.callees import Callees
from skillgate.evals.cases import Case, EvalFile, Row, as_query
from skillgate.evals.scenarios import Expectation, Reading, Scenario, Skipped, Unusable
from skillgate.repo.snapshot import above, basename, join, parent
from skillgate.skills import names
from skillgate.skills.discovery import Discovery
from skillgate.skills.faults import quoted
from skillgate.skills.globs import glob
from skillgate.skills.groups import Groups


class Suite:
    """One configuration, or one folder of cases. Its files are given as each skill sees them."""

    def __init__(self, reading: Reading, near: Sequence[str], callees: Callees) -> None:
        """`near` are the skills that it lies with. A name means one of those if it can."""
        self.inputs = set(reading.inputs)
        self.skipped = list(reading.skipped)
        # By folder, then by path.
        self.files: dict[str, dict[str, EvalFile]] = {}
        # Negatives for whichever of `near` have a case.
        self.for_any: list[tuple[str, Case]] = []
        self.near = near
        self._callees = callees
        for scenario in reading.scenarios:
            try:
                self._add(scenario)
            except Unusable as reason:
                written = " ".join(item.written for item in scenario.expectations)
                self.skipped.append(Skipped(scenario.path, str(reason), written))
        self.has_cases = bool(self.files or self.for_any)
        for skipped in self.skipped:
            self._note(skipped)

    def _file(self, folder: str, path: str) -> EvalFile:
        files = self.files.setdefault(folder, {})
        return files.setdefault(path, EvalFile(path))

    def _add(self, scenario: Scenario) -> None:
        query = as_query(scenario.query)
        if not query:
            raise Unusable("its prompt is empty, or is not text")
        negative = Case(query, False).in_workspace(scenario.workspace)
        labels: dict[str, bool] = {}
        # A wide ban does not take back what the same case asks for.
        for expectation in sorted(scenario.expectations, key=lambda item: item.should_trigger):
            labels |= dict.fromkeys(self._folders(expectation, scenario.path), expectation.should_trigger)
        if any(not item.written and not item.should_trigger for item in scenario.expectations):
            self.for_any.append((scenario.path, negative))
        elif not labels:
            written = [item.written for item in scenario.expectations]
            raise Unusable(
                f"{quoted(written[0])} names no skill here" if written else "it requires and forbids no skill"
            )
        for folder, label in labels.items():
            self._file(folder, scenario.path).rows.append(Row(negative._replace(should_trigger=label)))

    def _folders(self, expectation: Expectation, path: str) -> Sequence[str]:
        found: Sequence[str] = ()
        if expectation.written:
            found = self._callees.meeting(expectation, self.near)
        elif expectation.should_trigger:
            found = self._callees.in_path(path, self.near) or self.near
        elif len(self.near) == 1:
            found = self.near
        if expectation.should_trigger and len({self._callees.name(folder) for folder in found}) > 1:
            raise Unusable("any of several skills may fire, so it is a positive of none")
        return found

    def _note(self, skipped: Skipped) -> None:
        """For the skills that it seems to be about, or else for all that it lies with."""
        named = self._callees.in_text(f"{skipped.path} {skipped.text}", self.near)
        for folder in named or self.near:
            file = self._file(folder, skipped.path)
            if skipped.fault:
                file.refuse(skipped.fault)
            else:
                file.skipped.append(skipped.reason)


class Suites:
    """Nothing is read until a skill's cases are asked for."""

    def __init__(self, found: Discovery, patterns: Sequence[str], groups: Callable[[], Groups]) -> None:
        self._found = found
        self._patterns = patterns
        self._callees = Callees(found, groups)
        self._by_config: dict[str, Suite] = {}
        # What the files say, whichever skills there are. Two snapshots with the same files can share it.
        self.readings: dict[tuple[str, ...], Reading] = {}

    @cached_property
    def all(self) -> list[Suite]:
        files = self._found.suite_files
        configs = [self.promptfoo(path) for path in sorted(files) if names.is_promptfoo_config(path)]
        folders = [self.of_cases(cases, top) for top, cases in self._case_folders.items()]
        return [*configs, *folders]

    def holding(self, path: str) -> Suite | None:
        return self._by_input.get(path)

    @cached_property
    def _by_input(self) -> dict[str, Suite]:
        return {path: suite for suite in self.all for path in suite.inputs}

    def files_for(self, folder: str, others: Sequence[Suite] = (), *, has_other_cases: bool = True) -> list[EvalFile]:
        """`others` are suites that were found by their content, among the skill's own eval files."""
        return _files_for(folder, [*self._by_skill.get(folder, ()), *others], has_other_cases=has_other_cases)

    @cached_property
    def _by_skill(self) -> dict[str, list[Suite]]:
        by_skill: dict[str, list[Suite]] = {}
        for suite in self.all:
            for folder in {*suite.files, *suite.near}:
                by_skill.setdefault(folder, []).append(suite)
        return by_skill

    def of_file(self, path: str) -> Suite:
        """The one configuration or case that it belongs to."""
        if not names.is_of_a_case_folder(path):
            return self.promptfoo(path)
        case = parent(path).removesuffix("/graders")
        return self.of_cases([case], case)

    def promptfoo(self, path: str) -> Suite:
        from skillgate.evals import promptfoo

        if path not in self._by_config:
            reading = self._reading((path,), promptfoo.read)
            self._by_config[path] = Suite(reading, self._callees.near(parent(path)), self._callees)
        return self._by_config[path]

    def of_cases(self, folders: Iterable[str], top: str) -> Suite:
        from skillgate.evals import plugin_evals

        return Suite(self._reading(tuple(folders), plugin_evals.read_case), self._callees.near(top), self._callees)

    def _reading(self, paths: tuple[str, ...], read: Callable[[Reading, str], None]) -> Reading:
        if paths not in self.readings:
            self.readings[paths] = Reading(self._found.snapshot)
            for path in paths:
                read(self.readings[paths], path)
        return self.readings[paths]

    @cached_property
    def _possible_cases(self) -> set[str]:
        return {parent(path) for path in self._found.suite_files if basename(path) in names.CASE_FILES}

    @cached_property
    def _case_folders(self) -> dict[str, list[str]]:
        """By the folder of the plugin or skill that they lie with."""
        by_top: dict[str, list[str]] = {}
        for folder in sorted(self._possible_cases):
            if (top := self._top_of(folder)) is not None:
                by_top.setdefault(top, []).append(folder)
        return by_top

    def _top_of(self, folder: str) -> str | None:
        for evals in above(folder):
            if evals in self._eval_folders:
                between = [path for path in above(folder) if len(path) > len(evals)]
                # What lies inside a case is its fixtures.
                is_case = self._possible_cases.isdisjoint(between) and "results" not in map(basename, between)
                return self._eval_folders[evals] if is_case else None
        return parent(folder) if self._has_graders(folder) and self._is_named(folder) else None

    def _has_graders(self, folder: str) -> bool:
        return not {"graders", "case.yaml"}.isdisjoint(self._found.snapshot.children(folder))

    @property
    def stray_cases(self) -> list[str]:
        """Case folders outside every folder of evals."""
        evals = self._eval_folders.keys()
        outside = (path for path in self._possible_cases if evals.isdisjoint((path, *above(path))))
        return sorted(folder for folder in outside if self._has_graders(folder) and not self._is_named(folder))

    @cached_property
    def _eval_folders(self) -> dict[str, str]:
        owners = {join(folder, "evals"): folder for folder in ("", *self._found.files)}
        owners |= {plugin.evals: plugin.root for plugin in self._found.plugins.found}
        real = {self._found.snapshot.resolve(path): owner for path, owner in owners.items()}
        return {path: owner for path, owner in real.items() if path}

    def _is_named(self, folder: str) -> bool:
        files = [join(folder, name) for name in names.CASE_FILES]
        paths = [path for path in (*files, folder, *above(folder)) if path]
        for pattern in self._patterns:
            wild = "/".join(places.steps(pattern)).replace("{name}", "*").replace("{dir}", "**")
            if any(map(glob(f"./{wild}").matches, paths)):
                return True
        return False


def _files_for(folder: str, suites: Sequence[Suite], *, has_other_cases: bool) -> list[EvalFile]:
    """A prompt may serve several of a suite's tests. It counts once, or not at all."""
    files = {path: file for suite in suites for path, file in suite.files.get(folder, {}).items()}
    rows = [(path, row.case) for path, file in files.items() for row in file.rows]
    if rows or has_other_cases:
        rows += [found for suite in suites if suite.for_any and folder in suite.near for found in suite.for_any]
    labels: dict[str, set[bool]] = {}
    for _, case in rows:
        labels.setdefault(case.prompt, set()).add(case.should_trigger)
    own = {path: file.without_rows() for path, file in files.items()}
    for path, case in rows:
        file, found = own.setdefault(path, EvalFile(path)), labels.pop(case.prompt, set())
        if len(found) == 1:
            file.rows.append(Row(case))
        elif found:
            file.skipped.append(f"{quoted(case.query)} is a positive in one test and a negative in another")
    return list(own.values())
