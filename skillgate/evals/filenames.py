"""What a file's name says about cases in it. This decides whether a commit is worth a look, so it stays light."""

import re
from collections.abc import Iterable

from skillgate.evals.documents import SYNTAXES
from skillgate.evals.tools import tool_of
from skillgate.repo.snapshot import basename, parent

DATA_SUFFIXES = tuple(suffix for syntax in SYNTAXES for suffix in syntax.suffixes)
# Formats that people keep queries in, and that are not read as data.
DOCUMENT_SUFFIXES = (".md", ".txt", ".xlsx", ".xls", ".ods", ".xml", ".json5", ".jsonc", ".feature", ".ini")
_CODE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".bats", ".rb", ".go")
# Either makes its folder a case of `claude plugin eval`.
CASE_FILES = ("prompt.md", "case.yaml")

_TESTS = r"(?<![a-z])(eval|test|qa(?![a-z])|specs?(?![a-z])|fixture)"
_CHOICE = r"activation|invocation|routing"
_QUERIES = r"queries|prompts|phrases|utterances|(?<![a-z])(positives?|negatives?|near.?miss(es)?)[./]"
_RESULT_WORDS = ("result", "report", "baseline", "history", "benchmark", "score", "schema", "config")


def is_data(path: str) -> bool:
    return path.lower().endswith(DATA_SUFFIXES)


def may_hold_cases(path: str) -> bool:
    return is_data(path) or path.lower().endswith(".txt")


def hints_at_evals(path: str) -> bool:
    lower = path.lower()
    if lower.endswith(".txt") and "should" in lower:
        return True
    return "eval" in lower or "trigger" in lower or "queries" in lower


def starts_suite(path: str) -> bool:
    """Whether it is the first file of another tool's suite, or of a case of `claude plugin eval`."""
    return basename(path) in CASE_FILES or tool_of(path) is not None


def is_of_a_case_folder(path: str) -> bool:
    is_grader = path.endswith(".md") and basename(parent(path)) == "graders"
    return is_grader or basename(path) in CASE_FILES


def may_be_of_a_workspace(path: str) -> bool:
    """Guesses by the usual places. A change to a workspace that lies elsewhere is seen with its skill's next change."""
    folders = path.split("/")[:-1]
    return "evals" in folders[:-1] or "workspace" in folders or "workspaces" in folders


def is_results(path: str) -> bool:
    name = basename(path).lower()
    return any(word in name for word in _RESULT_WORDS)


def is_trigger_set(path: str) -> bool:
    """Whether it is named so that it can be nothing else. Such a file is read or refused, never skipped."""
    name = basename(path).lower()
    if not is_data(name) or is_results(name):
        return False
    if name.startswith(("triggers.", "triggering.")):
        return True
    kinds = "eval|case|test|set|quer|fixture|dataset|prompt"
    return bool(re.search(rf"trigger(s|ing)?[_.-]?({kinds})|(eval|train|validation|test)[_-]?queries", name))


def looks_like_trigger_queries(path: str) -> bool:
    """Guesses by its name and its folders', which must not include its skill's. Databases have triggers too."""
    path = path.lower()
    name = basename(path)
    if not re.search(f"trigger|should|{_CHOICE}|{_QUERIES}", path):
        return False
    if is_results(name) or name.startswith(("readme", ".", "__")) or "results/" in path:
        return False
    is_of_tests = bool(re.search(_TESTS, path))
    if not name.endswith(DATA_SUFFIXES + DOCUMENT_SUFFIXES):
        return is_of_tests and "trigger" in path and name.endswith(_CODE_SUFFIXES)
    if re.search(r"should[._ -]?(not|n.?t|trigger|fire|activate|invoke|load|match)", path):
        return True
    if "trigger" in path:
        return is_of_tests or bool(re.search(rf"{_QUERIES}|example|cases|^(triggers?|triggering)[./]", path))
    if re.search(_QUERIES, path):
        return is_of_tests or bool(re.search(_CHOICE, path))
    return is_of_tests and bool(re.search(_CHOICE, path))


def neutral(path: str, skill_names: Iterable[str]) -> str:
    """The file's name with `skill` in place of its skill's, which says nothing: `report-writer.json` is no report.

    Only whole words count, and an underscore may stand for a hyphen. A pattern for each skill would be slow to compile.
    """
    name = basename(path).lower()
    for skill_name in skill_names:
        plain, words = name.replace("_", "-"), skill_name.lower().replace("_", "-")
        if words not in plain:
            continue
        for start in (found.start() for found in re.finditer(r"(?<![^.-])", plain)):
            if plain.startswith((f"{words}.", f"{words}-"), start):
                name = name[:start] + "skill" + name[start + len(words) :]
                break
    return name
