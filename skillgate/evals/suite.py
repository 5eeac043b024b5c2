"""One suite of another tool's, and which skill each of its cases is for."""

from collections.abc import Sequence

from skillgate.evals.cases import Case, EvalFile, Row, as_query
from skillgate.evals.lookup import SkillLookup
from skillgate.evals.scenarios import Expectation, Scenario, Skipped, SuiteReading, Unusable
from skillgate.skills.faults import quoted

# A case, after the path of the file that holds it.
_Located = tuple[str, Case]


class Suite:
    """One configuration, or one folder of cases. Its files are given as each skill sees them."""

    def __init__(self, reading: SuiteReading, near: Sequence[str], lookup: SkillLookup) -> None:
        """`near` are the skills that it lies with. A name means one of those if it can."""
        self.inputs = set(reading.inputs)
        self.skipped = list(reading.skipped)
        # By the skill's folder, then by path.
        self.files: dict[str, dict[str, EvalFile]] = {}
        # Those that forbid every skill. They count for whichever of `near` have another case.
        self.negatives_for_all: list[_Located] = []
        self.near = near
        self._lookup = lookup
        for scenario in reading.scenarios:
            try:
                self._add(scenario)
            except Unusable as reason:
                written = " ".join(item.written for item in scenario.expectations)
                self.skipped.append(Skipped(scenario.path, str(reason), written))
        self.has_cases = bool(self.files or self.negatives_for_all)
        for skipped in self.skipped:
            self._note(skipped)

    @property
    def is_broken(self) -> bool:
        return any(skipped.fault for skipped in self.skipped)

    @property
    def why_no_case(self) -> str:
        if self.skipped:
            return self.skipped[0].reason
        return "no test has a skill-used or not-skill-used assertion"

    def _file(self, folder: str, path: str) -> EvalFile:
        files = self.files.setdefault(folder, {})
        return files.setdefault(path, EvalFile(path))

    def _add(self, scenario: Scenario) -> None:
        query = as_query(scenario.query)
        if not query:
            raise Unusable("its prompt is empty, or is not text")
        negative = Case(query, False).in_workspace(scenario.workspace)
        labels = self._labels(scenario)
        if any(item.forbids_every_skill for item in scenario.expectations):
            self.negatives_for_all.append((scenario.path, negative))
        elif not labels:
            raise Unusable(_why_no_label(scenario))
        for folder, label in labels.items():
            self._file(folder, scenario.path).rows.append(Row(negative._replace(should_trigger=label)))

    def _labels(self, scenario: Scenario) -> dict[str, bool]:
        """By folder. Positives come last, so that a wide ban does not take back what the same case asks for."""
        labels = {}
        for expectation in sorted(scenario.expectations, key=lambda item: item.should_trigger):
            folders = self._folders(expectation, scenario.path)
            names = set(map(self._lookup.name, folders))
            if expectation.should_trigger and len(names) > 1:
                raise Unusable("any of several skills may fire, so it is a positive of none")
            for folder in folders:
                labels[folder] = expectation.should_trigger
        return labels

    def _folders(self, expectation: Expectation, path: str) -> Sequence[str]:
        if expectation.written:
            return self._lookup.meant_by(expectation, self.near)
        if expectation.should_trigger:
            return self._lookup.in_path(path, self.near) or self.near
        if len(self.near) == 1:
            return self.near
        return ()

    def _note(self, skipped: Skipped) -> None:
        """For the skills that it seems to be about, or else for all that it lies with."""
        named = self._lookup.in_text(f"{skipped.path} {skipped.text}", self.near)
        for folder in named or self.near:
            file = self._file(folder, skipped.path)
            if skipped.fault:
                file.refuse(skipped.fault)
            else:
                file.skipped.append(skipped.reason)


def _why_no_label(scenario: Scenario) -> str:
    if not scenario.expectations:
        return "it requires and forbids no skill"
    return f"{quoted(scenario.expectations[0].written)} names no skill here"


def files_of_skill(folder: str, suites: Sequence[Suite], *, has_other_cases: bool) -> list[EvalFile]:
    """The files of these suites, with only the cases of the skill in `folder`."""
    files: dict[str, EvalFile] = {}
    for suite in suites:
        files |= suite.files.get(folder, {})
    cases: list[_Located] = []
    for file in files.values():
        cases += [(file.path, row.case) for row in file.rows]
    if cases or has_other_cases:
        cases += _negatives_for_all(folder, suites)
    copies = {path: file.without_rows() for path, file in files.items()}
    _add_once(cases, copies)
    return list(copies.values())


def _negatives_for_all(folder: str, suites: Sequence[Suite]) -> list[_Located]:
    negatives = []
    for suite in suites:
        if suite.negatives_for_all and folder in suite.near:
            negatives += suite.negatives_for_all
    return negatives


def _add_once(cases: list[_Located], files: dict[str, EvalFile]) -> None:
    """A prompt may serve several of a suite's tests. It counts once, and not at all if it has both labels."""
    labels: dict[str, set[bool]] = {}
    for _, case in cases:
        labels.setdefault(case.prompt, set()).add(case.should_trigger)
    seen = set()
    for path, case in cases:
        file = files.setdefault(path, EvalFile(path))
        if case.prompt in seen:
            continue
        seen.add(case.prompt)
        if len(labels[case.prompt]) == 1:
            file.rows.append(Row(case))
        else:
            file.skipped.append(f"{quoted(case.query)} is a positive in one test and a negative in another")
