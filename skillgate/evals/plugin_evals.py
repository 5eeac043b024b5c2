"""The case folders of `claude plugin eval`: which they are, and what each says. No scaffold script is run."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

import regex

from skillgate.evals import documents, history, logs, patterns, workspaces
from skillgate.evals.filenames import CASE_FILES
from skillgate.evals.prompts import NO_HISTORY, NO_WORKSPACE, Context, Dialogue, Workspace
from skillgate.evals.tools import Expectation, NoCase, Scenario, Skipped, SuiteReading, TooLarge
from skillgate.repo.snapshot import above, basename, join, parent
from skillgate.skills.discovery import Discovery
from skillgate.skills.faults import Unreadable, quoted
from skillgate.skills.nested import as_list, value_at

_FRONTMATTER = re.compile(r"(---[ \t]*\r?\n(?:.*?\n)??)---[ \t]*(?:\r?\n|\Z)", re.DOTALL)

# Of an `input_match`: in characters, once its repeats are written out, as the compiler does.
_LARGEST_PATTERN = 20_000
_SECONDS_A_MATCH = 0.1
# An ordinary match takes a thousandth of this. Slower ones count towards their suite's limit.
_SLOW_SECONDS = 0.002
_STEPS_A_SECOND = 400_000

# Whether a call of the skill of this name meets an `input_match`.
_Matches = Callable[[str], bool]


class CaseFolders:
    """Which folders of a snapshot are cases, and whose."""

    def __init__(self, found: Discovery, settings_patterns: Sequence[str]) -> None:
        self._found = found
        self._patterns = settings_patterns
        self._possible = {parent(path) for path in found.suite_files if basename(path) in CASE_FILES}

    def by_owner(self) -> dict[str, list[str]]:
        """The cases, by the folder of the plugin or skill that they lie with."""
        by_owner: dict[str, list[str]] = {}
        for folder in sorted(self._possible):
            owner = self._owner(folder)
            if owner is not None:
                by_owner.setdefault(owner, []).append(folder)
        return by_owner

    def strays(self) -> list[str]:
        """The cases that lie outside every folder of evals, and that the settings do not name."""
        outside = (
            folder for folder in self._possible if self._eval_folders.keys().isdisjoint((folder, *above(folder)))
        )
        return sorted(folder for folder in outside if self._has_graders(folder) and not self._is_in_settings(folder))

    def _owner(self, folder: str) -> str | None:
        """The folder of its plugin or skill. None if it is no case."""
        is_nested = False
        for outer in above(folder):
            if outer in self._eval_folders:
                return None if is_nested else self._eval_folders[outer]
            # What lies inside a case is its fixtures.
            is_nested |= outer in self._possible or basename(outer) == "results"
        if self._has_graders(folder) and self._is_in_settings(folder):
            return parent(folder)
        return None

    @cached_property
    def _eval_folders(self) -> dict[str, str]:
        """Each folder of evals, with its links followed, and its owner."""
        owners = {join(folder, "evals"): folder for folder in ("", *self._found.files)}
        owners |= {plugin.evals: plugin.root for plugin in self._found.plugins.found}
        return {target: owner for path, owner in owners.items() if (target := self._found.snapshot.resolve(path))}

    def _has_graders(self, folder: str) -> bool:
        children = self._found.snapshot.children(folder)
        return "graders" in children or "case.yaml" in children

    def _is_in_settings(self, folder: str) -> bool:
        """Whether a pattern names one of its files, itself, or a folder above it."""
        paths = [*(join(folder, name) for name in CASE_FILES), folder, *above(folder)]
        return any(patterns.may_match(pattern, path) for path in paths if path for pattern in self._patterns)


def read(reading: SuiteReading, *folders: str) -> None:
    """Adds a scenario for each case folder."""
    matcher = cache(partial(_input_matcher, reading))
    # They are all loaded first, so that their files count as this suite's whatever is wrong with one.
    for case_folder in [_CaseFolder(reading, folder) for folder in folders]:
        text = case_folder.text
        try:
            reading.scenarios.append(case_folder.scenario(matcher))
        except NoCase as reason:
            reading.skipped.append(Skipped(case_folder.main_file, str(reason), text))
        except _BrokenFile as broken:
            reading.skip_broken(broken.path, broken.error, text, is_about_skills=_checks_a_skill(text))
        except TooLarge as problem:
            reading.refuse(case_folder.main_file, problem)
            return


class _BrokenFile(Exception):
    def __init__(self, path: str, error: UnicodeDecodeError | Unreadable) -> None:
        self.path = path
        self.error = error


class _CaseFolder:
    def __init__(self, reading: SuiteReading, folder: str) -> None:
        self._reading = reading
        self._folder = folder
        self._prompt_file = join(folder, "prompt.md")
        self._case_file = join(folder, "case.yaml")
        graders = join(folder, "graders")
        names = sorted(reading.snapshot.children(graders))
        self._grader_files = [join(graders, name) for name in names if name.endswith(".md")]
        self.text = "\n".join(map(reading.rough_text, [self._prompt_file, self._case_file, *self._grader_files]))
        self.main_file = self._prompt_file if self._prompt_file in reading.inputs else self._case_file

    def scenario(self, matcher: Callable[[str], _Matches]) -> Scenario:
        yaml = partial(documents.yaml, is_another_tools=True)
        case = self._parsed(self._case_file, yaml)
        body = self._parsed(self._prompt_file, lambda text: _split(text)[1])
        graders = list(as_list(value_at(case, "graders")))
        for path in self._grader_files:
            if _checks_a_skill(self._reading.rough_text(path)):
                graders.append(self._parsed(path, lambda text: yaml(_split(text)[0])))

        expectations = []
        for grader in graders:
            for call, label in _skill_calls(grader):
                self._reading.spend()
                pattern = str(call.get("input_match") or "")
                expectations.append(Expectation(label, pattern, matcher(pattern) if pattern else None))
        if not expectations:
            raise NoCase("it has no grader that requires or forbids a Skill call, and so no label")
        query = body.strip() or value_at(case, "execution", "prompt")
        if not isinstance(query, str) or not query.strip():
            raise NoCase("it has no prompt")
        return Scenario(self.main_file, query, tuple(expectations), Context(self._fixtures(case), self._history(case)))

    def _parsed(self, path: str, parse: Callable[[str], Any]) -> Any:
        """Parses one of its files. One that is missing counts as empty."""
        try:
            return parse(self._reading.text(path))
        except (UnicodeDecodeError, Unreadable) as error:
            raise _BrokenFile(path, error) from error

    def _fixtures(self, case: Any) -> Workspace:
        """Reads `add_dirs`, each under its name. The suite is another tool's, so a refusal does not cost the case."""
        files: dict[str, bytes] = {}
        try:
            written = as_list(value_at(case, "context", "add_dirs"))
            for name in dict.fromkeys(workspaces.folder_name(str(name)) for name in written):
                for path, content in workspaces.files_below(self._reading.snapshot, self._folder, name).items():
                    files[join(name, path)] = content
            return workspaces.of_files(files)
        except workspaces.BadWorkspace as problem:
            reason = f"the case is run without its fixtures, as {problem}"
            self._reading.skipped.append(Skipped(self._case_file, reason, self.text))
            return NO_WORKSPACE

    def _history(self, case: Any) -> Dialogue:
        """Reads `history_file`. A refusal does cost the case, as without its turns the prompt would be another."""
        written = value_at(case, "context", "history_file")
        if not written:
            return NO_HISTORY
        name = workspaces.folder_name(str(written))
        try:
            workspaces.path_below(self._reading.snapshot, self._folder, name, "file")
        except workspaces.BadWorkspace as problem:
            reason = f"its history_file {quoted(str(written))} is missing, a link or outside the case's folder"
            raise NoCase(reason) from problem
        content = self._reading.content(join(self._folder, name)) or b""
        if len(content) > documents.MOST_BYTES:
            raise NoCase(f"its history_file {quoted(name)} is over 5 MiB")
        turns = logs.turns(content)
        if not turns:
            raise NoCase(f"its history_file {quoted(name)} holds no turn of a Claude Code log")
        try:
            return history.of_turns(turns)
        except history.BadHistory as problem:
            raise NoCase(f"its history_file {quoted(name)} is refused: {problem}") from problem


def _checks_a_skill(text: str) -> bool:
    return ("tool_used" in text or "tool_order" in text) and "Skill" in text


def _split(text: str) -> tuple[str, str]:
    """Splits Markdown into its frontmatter, from the opening fence on, and its body."""
    if found := _FRONTMATTER.match(text):
        return found[1], text[found.end() :]
    if re.match(r"---[ \t]*[\r\n]", text):
        raise Unreadable("its frontmatter is never closed by a line that holds only ---")
    return "", text


def _skill_calls(grader: Any) -> Iterator[tuple[dict[str, Any], bool]]:
    """Finds the calls of the Skill tool that a grader requires or forbids, each with its label."""
    kind = value_at(grader, "type")
    if kind == "tool_used" and grader.get("tool") == "Skill":
        is_optional = _is_zero(grader.get("min") or 1)
        if grader.get("max") is not None and _is_zero(grader["max"]):
            yield grader, False
        elif not is_optional:
            yield grader, True
    elif kind == "tool_order":
        # An order holds only if both of its calls are made.
        for side in (grader.get("before"), grader.get("after")):
            call = side if isinstance(side, dict) else {"tool": side}
            if call.get("tool") == "Skill":
                yield call, True


def _is_zero(bound: Any) -> bool:
    digits = str(bound)
    if not digits.isdecimal():
        raise NoCase("the min or max of its Skill grader is no whole number")
    return not digits.strip("0")


def _input_matcher(reading: SuiteReading, pattern: str) -> _Matches:
    """Compiles an `input_match`, which is searched for in the JSON of the Skill tool's input.

    A pull request controls it, and a short one can be written to run for ever. Unlike `re`, `regex` takes a time limit.
    """
    named = f"its input_match {quoted(pattern)}"
    if re.search(r"\(\?(#|[\w-]*x[\w-]*[:)])", pattern):
        # They could hide a repeat from the count.
        raise NoCase(f"{named} has comments or free spacing, which JavaScript's regular expressions lack")
    size = len(pattern) if len(pattern) > _LARGEST_PATTERN else _written_out_size(pattern)
    if size > _LARGEST_PATTERN:
        raise NoCase(f"{named} has over {_LARGEST_PATTERN:,} characters once its repeats are written out")
    reading.spend(size)
    try:
        compiled = regex.compile(pattern, regex.ASCII)
    except (regex.error, ValueError, KeyError, RecursionError) as error:
        raise NoCase(f"{named} is no regular expression: {error}") from error
    has_timed_out = False

    @cache
    def matches(name: str) -> bool:
        nonlocal has_timed_out
        call = json.dumps({"skill": name}, separators=(",", ":"), ensure_ascii=False)
        if not has_timed_out:
            start = time.thread_time()
            try:
                return bool(compiled.search(call, timeout=_SECONDS_A_MATCH))
            except TimeoutError:
                has_timed_out = True
            finally:
                if (seconds := time.thread_time() - start) > _SLOW_SECONDS:
                    reading.spend(seconds * _STEPS_A_SECOND)
        raise NoCase(f"{named} takes too long to match")

    return matches


def _written_out_size(pattern: str) -> int:
    """Bounds it from above: each repeated group is taken to hold all the others."""
    of_groups, of_characters = [1], [1]
    for group, fewest in re.findall(r"(\))?(?:\+|\{0*(\d{1,9}))", pattern):
        (of_groups if group else of_characters).append(int(fewest or 1) + 1)
    return len(pattern) * math.prod(of_groups) * max(of_characters)
