"""Other tools' suites in a snapshot, and which skill each of their cases is for. Skills are given by their folders."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from skillgate.evals import plugin_evals, promptfoo
from skillgate.evals.cases import MOST_LABELS, Case, EvalFile, Row, as_query, without_plugin
from skillgate.evals.filenames import is_of_a_case_folder
from skillgate.evals.tools import Expectation, NoCase, Scenario, Skipped, SuiteReading, TooLarge, tool_of
from skillgate.repo.snapshot import above, basename, parent, under
from skillgate.skills.discovery import Discovery
from skillgate.skills.faults import Unreadable, quoted
from skillgate.skills.groups import Groups


class Suites:
    """Nothing is read until a skill's cases are asked for."""

    def __init__(self, found: Discovery, patterns: Sequence[str], groups: Callable[[], Groups]) -> None:
        self._found = found
        self.lookup = SkillLookup(found, groups)
        self.case_folders = plugin_evals.CaseFolders(found, patterns)
        # What the files say, whichever skills there are. Two snapshots with the same files can share it.
        self.readings: dict[tuple[str, ...], SuiteReading] = {}
        self._by_first_file: dict[str, Suite] = {}

    def files_for(self, folder: str, others: Sequence["Suite"] = (), *, has_other_cases: bool = True) -> list[EvalFile]:
        """The suites' files, with only the cases of the skill in `folder`.

        `others` are suites that were found by their content, among the skill's own eval files.
        """
        suites = [*self._by_skill.get(folder, ()), *others]
        own = {path: file for suite in suites for path, file in suite.files.get(folder, {}).items()}
        cases = [(path, row.case) for path, file in own.items() for row in file.rows]
        if cases or has_other_cases:
            for suite in suites:
                # `near` may be every skill, so it is searched only where that can add something.
                if suite.negatives_for_all and folder in suite.near:
                    cases += suite.negatives_for_all

        # A prompt may serve several of a suite's tests. It counts once, and not at all if it has both labels.
        files = {path: replace(file, rows=[], skipped=list(file.skipped)) for path, file in own.items()}
        labels = {(case.prompt, case.should_trigger) for _, case in cases}
        seen = set()
        for path, case in cases:
            if path not in files:
                files[path] = EvalFile(path)
            if case.prompt in seen:
                continue
            seen.add(case.prompt)
            if (case.prompt, not case.should_trigger) in labels:
                files[path].skipped.append(f"{quoted(case.query)} is a positive in one test and a negative in another")
            else:
                files[path].rows.append(Row(case))
        return list(files.values())

    @cached_property
    def by_input(self) -> dict[str, "Suite"]:
        """The suite that each file is a part of."""
        return {path: suite for suite in self._all for path in suite.inputs}

    @cached_property
    def _by_skill(self) -> dict[str, list["Suite"]]:
        by_skill: dict[str, list[Suite]] = {}
        for suite in self._all:
            for folder in {*suite.files, *suite.near}:
                by_skill.setdefault(folder, []).append(suite)
        return by_skill

    @cached_property
    def _all(self) -> list["Suite"]:
        suites = [self.starting_at(path) for path in sorted(self._found.suite_files) if tool_of(path)]
        return suites + [self.of_cases(folders, owner) for owner, folders in self.case_folders.by_owner().items()]

    def of_file(self, path: str) -> "Suite":
        """Reads the one configuration or case folder that the file belongs to."""
        if is_of_a_case_folder(path):
            folder = parent(path).removesuffix("/graders")
            return self.of_cases([folder], folder)
        return self.starting_at(path)

    def starting_at(self, path: str) -> "Suite":
        """Reads the suite that starts at a file. One whose name is no tool's was told as promptfoo's by its content."""
        if path not in self._by_first_file:
            tool = tool_of(path)
            self._by_first_file[path] = self._suite(tool.read if tool else promptfoo.read, (path,), parent(path))
        return self._by_first_file[path]

    def of_cases(self, folders: Iterable[str], owner: str) -> "Suite":
        """Reads case folders of `claude plugin eval` as one suite."""
        return self._suite(plugin_evals.read, tuple(folders), owner)

    def _suite(self, read: Callable[..., None], paths: tuple[str, ...], folder: str) -> "Suite":
        if paths not in self.readings:
            reading = self.readings[paths] = SuiteReading(self._found.snapshot)
            try:
                read(reading, *paths)
            except (UnicodeDecodeError, Unreadable) as error:
                reading.skip_broken(paths[0], error)
        return Suite(self.readings[paths], self.lookup.near(folder), self.lookup)


class Suite:
    """One configuration, or one folder of cases, with its files as each skill sees them."""

    def __init__(self, reading: SuiteReading, near: Sequence[str], lookup: "SkillLookup") -> None:
        """`near` are the skills that it lies with. A name means one of those if it can."""
        self.inputs = set(reading.inputs)
        self.near = near
        # By the skill's folder, then by path.
        self.files: dict[str, dict[str, EvalFile]] = {}
        # Those that forbid every skill, each after its path. They count for whichever of `near` have another case.
        self.negatives_for_all: list[tuple[str, Case]] = []
        self._lookup = lookup
        self._meant: dict[tuple[str, bool], list[str]] = {}
        self._labels = 0
        self._unplaced: list[Skipped] = []
        for scenario in reading.scenarios:
            try:
                self._add(scenario)
            except NoCase as reason:
                written = " ".join(item.written for item in scenario.expectations)
                self._unplaced.append(Skipped(scenario.path, str(reason), written))
            except TooLarge as problem:
                reading.refuse(scenario.path, problem)
                self.files, self.negatives_for_all, self._unplaced = {}, [], []
                break
        self.has_cases = bool(self.files or self.negatives_for_all)
        self.skipped = [*reading.skipped, *self._unplaced]
        self._note_skipped()

    def _add(self, scenario: Scenario) -> None:
        query = as_query(scenario.query)
        if not query:
            raise NoCase("its prompt is empty, or is not text")
        negative = Case(query, False).in_context(scenario.context)
        cases = self._cases(scenario, negative)
        if any(not item.written and not item.should_trigger for item in scenario.expectations):
            self.negatives_for_all.append((scenario.path, negative))
        elif not scenario.expectations:
            raise NoCase("it requires and forbids no skill")
        elif not cases:
            raise NoCase(f"{quoted(scenario.expectations[0].written)} names no skill here")
        for item in scenario.expectations:
            if item.should_trigger and item.written and not self._folders(item, scenario.path):
                # The rest of the test counts, and the skill that was meant would go without it.
                self._unplaced.append(Skipped(scenario.path, f"{quoted(item.written)} names no skill here"))
        self._labels += len(cases)
        if self._labels > MOST_LABELS:
            raise TooLarge(f"its cases name skills over {MOST_LABELS:,} times")
        for folder, case in cases.items():
            self._file(folder, scenario.path).rows.append(Row(case))

    def _cases(self, scenario: Scenario, negative: Case) -> dict[str, Case]:
        """The scenario as each skill's case. Positives come last, so that a wide ban does not take one back."""
        cases: dict[str, Case] = {}
        # Each is met by any one of its skills.
        demands: list[list[str]] = [[]]
        for expectation in dict.fromkeys(scenario.expectations):
            folders = self._folders(expectation, scenario.path)
            if not expectation.should_trigger:
                cases |= dict.fromkeys(folders, negative)
            elif not expectation.written and len(set(map(self._lookup.name, folders))) > 1:
                raise NoCase("any of several skills may fire, and it names none")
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
        """The skills that an expectation in the file at `path` is about."""
        if expectation.written:
            key = (expectation.written, expectation.matches is None)
            if key not in self._meant:
                self._meant[key] = self._lookup.meant_by(expectation, self.near)
            return self._meant[key]
        if expectation.should_trigger:
            return self._lookup.in_path(path, self.near) or self.near
        return self.near if len(self.near) == 1 else ()

    def _note_skipped(self) -> None:
        """Tells of each skipped test the skills that it seems to be about, or else all that the suite lies with."""
        by_place: dict[tuple[str, frozenset[str]], list[Skipped]] = {}
        for skipped in self.skipped:
            named = self._lookup.in_text(f"{skipped.path} {skipped.text}")
            by_place.setdefault((skipped.path, named), []).append(skipped)
        for (path, folders), found in by_place.items():
            reasons = [skipped.reason for skipped in found if not skipped.fault]
            faults = [skipped.fault for skipped in found if skipped.fault]
            for folder in folders.intersection(self.near) or self.near:
                self._file(folder, path).skipped += reasons
                if faults:
                    self._file(folder, path).refuse(faults[-1])

    def _file(self, folder: str, path: str) -> EvalFile:
        files = self.files.setdefault(folder, {})
        if path not in files:
            files[path] = EvalFile(path)
        return files[path]


class SkillLookup:
    """Which skills a suite means: by a name, by a pattern, or by where it lies."""

    def __init__(self, found: Discovery, groups: Callable[[], Groups]) -> None:
        self._found = found
        self._groups = groups
        self._declared_name = cache(lambda folder: found.read(folder).names[-1])
        self._calls: dict[tuple[str, str], list[str]] = {}

    def name(self, folder: str) -> str:
        return basename(folder) or self._declared_name(folder)

    def near(self, start: str) -> list[str]:
        """The skills of the nearest folder, from `start` upwards, that holds or loads any."""
        for top in (start, *above(start)):
            if top and top in self._found.files:
                return [top]
            folders = {folder for folder in self._found.files if under(folder, top)}
            for mounts in self._groups().mounts.values():
                folders.update(mount.folder for mount in mounts if under(mount.place, top) and not mount.command)
            if folders:
                return sorted(folders)
        return []

    def meant_by(self, expectation: Expectation, near: Sequence[str]) -> list[str]:
        """The skills that it names. A pattern that is a skill's whole name means that one, and no longer names."""
        if named := self._named(expectation.written):
            return [folder for folder in named if folder in near] or named
        return (
            self._matching(expectation, near, self.name)
            or self._matching(expectation, self._found.files, self.name)
            # This reads each skill's file, for a frontmatter name that is not the folder's.
            or self._matching(expectation, near, self._declared_name)
        )

    def knows(self, written: str) -> bool:
        """Whether it is a skill's whole name."""
        if without_plugin(written) in self._by_name:
            return bool(self._named(written))
        return without_plugin(written) in self._declared_names

    def in_path(self, path: str, near: Sequence[str]) -> list[str]:
        """The skill that the innermost of its folders is named after."""
        for step in reversed(path.split("/")[:-1]):
            if found := [folder for folder in self._by_name.get(step, ()) if folder in near]:
                return found
        return []

    def in_text(self, text: str) -> frozenset[str]:
        return frozenset(folder for word in set(re.findall(r"[\w-]+", text)) for folder in self._by_name.get(word, ()))

    def _named(self, written: str) -> list[str]:
        """The skills of that name. `plugin:name` is not another plugin's skill, but may be one that is in no plugin."""
        prefix, _, name = written.removeprefix("/").rpartition(":")
        if not re.fullmatch(r"[\w.-]*", prefix):
            return []
        folders = self._by_name.get(name, [])
        if not prefix:
            return folders
        return [folder for folder in folders if prefix in (self._groups().prefixes(folder) or {prefix})]

    def _matching(self, expectation: Expectation, folders: Iterable[str], name_of: Callable[[str], str]) -> list[str]:
        """The skills for which a call meets it, by the bare name or as `plugin:skill`."""
        found = []
        for folder in folders:
            name = name_of(folder)
            if (folder, name) not in self._calls:
                # `claude plugin eval` takes a folder with no manifest for a plugin of that folder's name.
                prefixes = self._groups().prefixes(folder) or {name, basename(parent(parent(folder))) or name}
                self._calls[folder, name] = [name, *(f"{prefix}:{name}" for prefix in sorted(prefixes))]
            if any(map(expectation.is_met, self._calls[folder, name])):
                found.append(folder)
        return found

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """The skills, by their own name and by that of each link to them."""
        by_name: dict[str, list[str]] = {}
        for folder in self._found.files:
            mounted_as = [basename(mount.place) for mount in self._groups().mounts.get(folder, ())]
            for name in {self.name(folder), *filter(None, mounted_as)}:
                by_name.setdefault(name, []).append(folder)
        return by_name

    @cached_property
    def _declared_names(self) -> set[str]:
        return set(map(self._declared_name, self._found.files))
