"""The case folders of `claude plugin eval`, as data. No scaffold script is run."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from skillgate.evals import documents, history, input_match, logs, workspaces
from skillgate.evals.prompts import NO_HISTORY, NO_WORKSPACE, Context, Dialogue, Workspace
from skillgate.evals.scenarios import Expectation, Scenario, Skipped, SuiteReading, TooLarge, Unusable
from skillgate.repo.snapshot import join
from skillgate.skills.faults import Unreadable, quoted
from skillgate.skills.nested import as_list, value_at

_FRONTMATTER = re.compile(r"(---[ \t]*\r?\n(?:.*?\n)??)---[ \t]*(?:\r?\n|\Z)", re.DOTALL)


class _Broken(Exception):
    def __init__(self, path: str, error: UnicodeDecodeError | Unreadable) -> None:
        self.path = path
        self.error = error


def read(reading: SuiteReading, *folders: str) -> None:
    # They are all loaded first, so that their files count as this suite's whatever is wrong with one.
    for case_folder in [_CaseFolder(reading, folder) for folder in folders]:
        try:
            reading.scenarios.append(case_folder.scenario())
        except Unusable as reason:
            reading.skipped.append(Skipped(case_folder.main_file, str(reason), case_folder.text))
        except _Broken as broken:
            text = case_folder.text
            reading.skip_broken(broken.path, broken.error, text, is_about_skills=_checks_a_skill(text))
        except TooLarge as problem:
            reading.refuse(case_folder.main_file, problem)
            return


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

    @property
    def main_file(self) -> str:
        if self._reading.content(self._prompt_file) is None:
            return self._case_file
        return self._prompt_file

    def scenario(self) -> Scenario:
        case = self._parsed(self._case_file, documents.other_yaml)
        body = self._parsed(self._prompt_file, _body) or ""
        expectations = tuple(_expectations(self._graders(case), self._reading))
        return Scenario(
            path=self.main_file,
            query=_query(body, case, expectations),
            expectations=expectations,
            context=Context(self._fixtures(case), self._history(case)),
        )

    def _parsed(self, path: str, parse: Callable[[str], Any]) -> Any:
        """None if there is no such file."""
        content = self._reading.content(path)
        if content is None:
            return None
        try:
            return parse(documents.text_of(content))
        except (UnicodeDecodeError, Unreadable) as error:
            raise _Broken(path, error) from error

    def _graders(self, case: Any) -> list[Any]:
        graders = list(as_list(value_at(case, "graders")))
        for path in self._grader_files:
            if _checks_a_skill(self._reading.rough_text(path)):
                graders.append(self._parsed(path, _frontmatter))
        return graders

    def _fixtures(self, case: Any) -> Workspace:
        """Each folder keeps its name. The suite is another tool's, so refused fixtures do not cost the case."""
        files: dict[str, bytes] = {}
        try:
            written = as_list(value_at(case, "context", "add_dirs"))
            for name in dict.fromkeys(workspaces.folder_name(str(name)) for name in written):
                for path, content in workspaces.files_below(self._reading.snapshot, self._folder, name).items():
                    files[join(name, path)] = content
            return workspaces.of_files(files)
        except workspaces.Refused as problem:
            reason = f"the case is run without its fixtures, as {problem}"
            self._reading.skipped.append(Skipped(self._case_file, reason, self.text))
            return NO_WORKSPACE

    def _history(self, case: Any) -> Dialogue:
        """Without its turns, the prompt would be another case."""
        written = value_at(case, "context", "history_file")
        if not written:
            return NO_HISTORY
        name = workspaces.folder_name(str(written))
        try:
            workspaces.path_below(self._reading.snapshot, self._folder, name, "file")
        except workspaces.Refused as problem:
            reason = f"its history_file {quoted(str(written))} is missing, a link or outside the case's folder"
            raise Unusable(reason) from problem
        content = self._reading.content(join(self._folder, name)) or b""
        if len(content) > documents.MOST_BYTES:
            raise Unusable(f"its history_file {quoted(name)} is over 5 MiB")
        turns = logs.turns(content)
        if not turns:
            raise Unusable(f"its history_file {quoted(name)} holds no turn of a Claude Code log")
        try:
            return history.of_turns(turns)
        except history.BadHistory as problem:
            raise Unusable(f"its history_file {quoted(name)} is refused: {problem}") from problem


def _checks_a_skill(text: str) -> bool:
    return ("tool_used" in text or "tool_order" in text) and "Skill" in text


def _frontmatter(text: str) -> Any:
    return documents.other_yaml(_split(text)[0])


def _body(text: str) -> str:
    return _split(text)[1]


def _split(text: str) -> tuple[str, str]:
    """Its frontmatter, from the opening fence on, and its body."""
    found = _FRONTMATTER.match(text)
    if found:
        return found[1], text[found.end() :]
    if re.match(r"---[ \t]*[\r\n]", text):
        raise Unreadable("its frontmatter is never closed by a line that holds only ---")
    return "", text


def _query(body: str, case: Any, expectations: tuple[Expectation, ...]) -> str:
    query = body.strip() or value_at(case, "execution", "prompt")
    if not expectations:
        raise Unusable("it has no grader that requires or forbids a Skill call, and so no label")
    if not isinstance(query, str) or not query.strip():
        raise Unusable("it has no prompt")
    return query


def _expectations(graders: list[Any], reading: SuiteReading) -> Iterator[Expectation]:
    for call, label in chain.from_iterable(map(_calls, graders)):
        reading.spend()
        if pattern := str(call.get("input_match") or ""):
            yield Expectation(label, pattern, input_match.matcher(pattern, reading))
        else:
            yield Expectation(label)


def _calls(grader: Any) -> Iterator[tuple[dict[str, Any], bool]]:
    """The calls of the Skill tool that it requires or forbids. An order holds only if both of its calls are made."""
    kind = value_at(grader, "type")
    if kind == "tool_used" and grader.get("tool") == "Skill" and (label := _label(grader)) is not None:
        yield grader, label
    elif kind == "tool_order":
        for side in (grader.get("before"), grader.get("after")):
            call = side if isinstance(side, dict) else {"tool": side}
            if call.get("tool") == "Skill":
                yield call, True


def _label(grader: dict[str, Any]) -> bool | None:
    """None where a call is allowed and not required."""
    is_optional = _is_zero(grader.get("min") or 1)
    if grader.get("max") is not None and _is_zero(grader["max"]):
        return False
    if is_optional:
        return None
    return True


def _is_zero(bound: Any) -> bool:
    digits = str(bound)
    if not digits.isdecimal():
        raise Unusable("the min or max of its Skill grader is no whole number")
    return not digits.strip("0")
