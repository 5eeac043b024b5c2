"""One suite of another tool's, and which skill each of its cases is for."""

from collections.abc import Sequence

from skillgate.evals.cases import MOST_LABELS, Case, EvalFile, Row, as_query
from skillgate.evals.lookup import SkillLookup
from skillgate.evals.scenarios import Expectation, Scenario, Skipped, SuiteReading, TooLarge, Unusable
from skillgate.skills.faults import quoted

# A case, after the path of the file that holds it.
_Located = tuple[str, Case]


class Suite:
    """One configuration, or one folder of cases. Its files are given as each skill sees them."""

    def __init__(self, reading: SuiteReading, near: Sequence[str], lookup: SkillLookup) -> None:
        """`near` are the skills that it lies with. A name means one of those if it can."""
        self.inputs = set(reading.inputs)
        # By the skill's folder, then by path.
        self.files: dict[str, dict[str, EvalFile]] = {}
        # Those that forbid every skill. They count for whichever of `near` have another case.
        self.negatives_for_all: list[_Located] = []
        self.near = near
        self._lookup = lookup
        self._meant: dict[tuple[str, bool], list[str]] = {}
        self._labels = 0
        self._unusable: list[Skipped] = []
        for scenario in reading.scenarios:
            try:
                self._add(scenario)
            except Unusable as reason:
                written = " ".join(item.written for item in scenario.expectations)
                self._unusable.append(Skipped(scenario.path, str(reason), written))
            except TooLarge as problem:
                reading.refuse(scenario.path, problem)
                self.files, self.negatives_for_all, self._unusable = {}, [], []
                break
        self.skipped = [*reading.skipped, *self._unusable]
        self.has_cases = bool(self.files or self.negatives_for_all)
        self._note_skipped()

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
        if path not in files:
            files[path] = EvalFile(path)
        return files[path]

    def _add(self, scenario: Scenario) -> None:
        query = as_query(scenario.query)
        if not query:
            raise Unusable("its prompt is empty, or is not text")
        negative = Case(query, False).in_context(scenario.context)
        cases = self._cases(scenario, negative)
        if any(item.forbids_every_skill for item in scenario.expectations):
            self.negatives_for_all.append((scenario.path, negative))
        elif not cases:
            raise Unusable(_why_no_label(scenario))
        for item in scenario.expectations:
            if item.should_trigger and item.written and not self._folders(item, scenario.path):
                # The rest of the test counts, and the skill that was meant would go without it.
                self._unusable.append(Skipped(scenario.path, _names_no_skill(item)))
        self._labels += len(cases)
        if self._labels > MOST_LABELS:
            raise TooLarge(f"its cases name skills over {MOST_LABELS:,} times")
        for folder, case in cases.items():
            self._file(folder, scenario.path).rows.append(Row(case))

    def _cases(self, scenario: Scenario, negative: Case) -> dict[str, Case]:
        """By folder. Positives come last, so that a wide ban does not take back what the same case asks for."""
        cases: dict[str, Case] = {}
        # Each is met by any one of its skills.
        demands: list[list[str]] = [[]]
        for expectation in dict.fromkeys(scenario.expectations):
            folders = self._folders(expectation, scenario.path)
            if not expectation.should_trigger:
                cases |= dict.fromkeys(folders, negative)
            elif not expectation.written and len(set(map(self._lookup.name, folders))) > 1:
                raise Unusable("any of several skills may fire, and it names none")
            elif expectation.is_one_of_several:
                demands[0] += folders
            else:
                demands.append(list(folders))
        for folders in sorted(demands, key=len, reverse=True):
            names = sorted(set(map(self._lookup.name, folders)))
            positive = negative._replace(should_trigger=True, alternatives=tuple(names) if len(names) > 1 else ())
            cases |= dict.fromkeys(folders, positive)
        return cases

    def _folders(self, expectation: Expectation, path: str) -> Sequence[str]:
        if expectation.written:
            key = (expectation.written, expectation.matches is None)
            if key not in self._meant:
                self._meant[key] = self._lookup.meant_by(expectation, self.near)
            return self._meant[key]
        if expectation.should_trigger:
            return self._lookup.in_path(path, self.near) or self.near
        if len(self.near) == 1:
            return self.near
        return ()

    def _note_skipped(self) -> None:
        """Each for the skills that it seems to be about, or else for all that it lies with."""
        by_place: dict[tuple[str, tuple[str, ...]], list[Skipped]] = {}
        for skipped in self.skipped:
            named = self._lookup.in_text(f"{skipped.path} {skipped.text}")
            by_place.setdefault((skipped.path, tuple(sorted(named))), []).append(skipped)
        near = set(self.near)
        for (path, folders), found in by_place.items():
            reasons = [skipped.reason for skipped in found if not skipped.fault]
            faults = [skipped.fault for skipped in found if skipped.fault]
            for folder in near.intersection(folders) or near:
                self._file(folder, path).skipped += reasons
                if faults:
                    self._file(folder, path).refuse(faults[-1])


def _why_no_label(scenario: Scenario) -> str:
    if not scenario.expectations:
        return "it requires and forbids no skill"
    return _names_no_skill(scenario.expectations[0])


def _names_no_skill(expectation: Expectation) -> str:
    return f"{quoted(expectation.written)} names no skill here"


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
        file = files.get(path) or files.setdefault(path, EvalFile(path))
        if case.prompt in seen:
            continue
        seen.add(case.prompt)
        if len(labels[case.prompt]) == 1:
            file.rows.append(Row(case))
        else:
            file.skipped.append(f"{quoted(case.query)} is a positive in one test and a negative in another")
