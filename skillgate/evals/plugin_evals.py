"""The case folders of `claude plugin eval`, as data. No scaffold script is run."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from skillgate.evals import documents, workspaces
from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.evals.scenarios import Expectation, Reading, Scenario, Skipped, Unusable
from skillgate.repo.snapshot import join, parent
from skillgate.skills.faults import Unreadable, quoted
from skillgate.skills.nested import as_list, value_at

_FRONTMATTER = re.compile(r"(---[ \t]*\r?\n(?:.*?\n)??)---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
# A pull request controls these patterns, and one can be written to run for ever.
_SECONDS_A_MATCH = 0.5


class _Broken(Exception):
    def __init__(self, path: str, error: UnicodeDecodeError | Unreadable) -> None:
        self.path = path
        self.error = error


def read_case(reading: Reading, folder: str) -> None:
    prompt_file, case_file = join(folder, "prompt.md"), join(folder, "case.yaml")
    graders = join(folder, "graders")
    grader_files = [join(graders, name) for name in sorted(reading.snapshot.children(graders)) if name.endswith(".md")]
    text = "\n".join(map(reading.rough_text, [prompt_file, case_file, *grader_files]))
    path = prompt_file if prompt_file in reading.inputs else case_file
    try:
        case = _parsed(reading, case_file, documents.other_yaml) or {}
        body = (_parsed(reading, prompt_file, _split) or ("", ""))[1]
        written = [*as_list(value_at(case, "graders")), *_graders(reading, grader_files)]
        expectations = tuple(_expectations(written))
        query = _query(body, case, expectations)
        reading.scenarios.append(Scenario(path, query, expectations, _fixtures(reading, case, case_file, text)))
    except Unusable as reason:
        reading.skipped.append(Skipped(path, str(reason), text))
    except _Broken as broken:
        fault = reading.fault(broken.path, broken.error)
        reading.skipped.append(Skipped(broken.path, fault.message, text, fault if _checks_a_skill(text) else None))


def _fixtures(reading: Reading, case: Any, case_file: str, text: str) -> Workspace:
    """Each folder keeps its name. The suite is another tool's, so fixtures that are refused do not cost the case."""
    files: dict[str, bytes] = {}
    try:
        for name in map(str, as_list(value_at(case, "context", "add_dirs"))):
            below = workspaces.files_below(reading.snapshot, parent(case_file), name)
            files |= {join(posixpath.normpath(name), path): content for path, content in below.items()}
        return workspaces.of_files(files)
    except workspaces.Refused as problem:
        reading.skipped.append(Skipped(case_file, f"the case is run without its fixtures, as {problem}", text))
        return NO_WORKSPACE


def _checks_a_skill(text: str) -> bool:
    return "tool_used" in text and "Skill" in text


def _parsed(reading: Reading, path: str, parse: Callable[[str], Any]) -> Any:
    content = reading.content(path)
    try:
        return None if content is None else parse(documents.decode(content))
    except (UnicodeDecodeError, Unreadable) as error:
        raise _Broken(path, error) from error


def _split(text: str) -> tuple[str, str]:
    """Its frontmatter, from the opening fence on, and its body."""
    found = _FRONTMATTER.match(text)
    if not found and re.match(r"---[ \t]*[\r\n]", text):
        raise Unreadable("its frontmatter is never closed by a line that holds only ---")
    return (found[1], text[found.end() :]) if found else ("", text)


def _graders(reading: Reading, files: list[str]) -> Iterator[Any]:
    for path in files:
        if _checks_a_skill(reading.rough_text(path)):
            yield _parsed(reading, path, lambda text: documents.other_yaml(_split(text)[0]))


def _query(body: str, case: Any, expectations: tuple[Expectation, ...]) -> str:
    query = body.strip() or value_at(case, "execution", "prompt")
    if not expectations:
        raise Unusable("it has no tool_used grader that requires or forbids a Skill call, and so no label")
    if value_at(case, "context", "history_file"):
        raise Unusable("its prompt continues a conversation, and a case is a first turn")
    if not isinstance(query, str) or not query.strip():
        raise Unusable("it has no prompt")
    return query


def _expectations(graders: list[Any]) -> Iterator[Expectation]:
    for grader in graders:
        if value_at(grader, "type") != "tool_used" or value_at(grader, "tool") != "Skill":
            continue
        least, most = str(grader.get("min") or 1), str(grader.get("max"))
        if not least.isdecimal() or not (most.isdecimal() or grader.get("max") is None):
            raise Unusable("the min or max of its Skill grader is no whole number")
        is_forbidden = not most.strip("0")
        if is_forbidden or least.strip("0"):
            pattern = str(grader.get("input_match") or "")
            yield Expectation(not is_forbidden, pattern, _matcher(pattern) if pattern else None)


@cache
def _matcher(pattern: str) -> Callable[[str], bool]:
    """The pattern is searched for in the JSON of the Skill tool's input."""
    import regex

    try:
        compiled = regex.compile(pattern, regex.ASCII)
    except (regex.error, RecursionError) as error:
        raise Unusable(f"its input_match {quoted(pattern)} is no regular expression: {error}") from error
    has_timed_out = False

    @cache
    def matches(name: str) -> bool:
        nonlocal has_timed_out
        call = json.dumps({"skill": name}, separators=(",", ":"), ensure_ascii=False)
        try:
            if not has_timed_out:
                return bool(compiled.search(call, timeout=_SECONDS_A_MATCH))
        except TimeoutError:
            has_timed_out = True
        raise Unusable(f"its input_match {quoted(pattern)} takes too long to match")

    return matches
