"""What a file's name says about it. This decides whether a commit is worth a closer look, so it stays light."""

import re
from collections.abc import Iterable
from functools import lru_cache

from skillgate.repo.snapshot import basename, parent
from skillgate.runners import LOADERS

DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml", ".csv", ".tsv")
# Formats that people keep queries in, and that are not read as data.
DOCUMENT_SUFFIXES = (".md", ".txt", ".xlsx", ".xls", ".ods", ".xml", ".json5", ".jsonc", ".feature", ".ini")
_CODE_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".bats", ".rb", ".go")
RECORDINGS = ".skillgate"

PLUGIN_MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
PLUGIN_HOOKS = "hooks/hooks.json"
# Other tools have files of these two names as well.
BARE_MANIFEST = "plugin.json"
BARE_MARKETPLACE = "marketplace.json"
# Of the files in a row, the agent reads the first that is there.
CODEX_MANIFESTS = (".codex-plugin/plugin.json", PLUGIN_MANIFEST, ".cursor-plugin/plugin.json")
CODEX_MARKETPLACES = (".agents/plugins/marketplace.json", MARKETPLACE)
COPILOT_MANIFESTS = (".plugin/plugin.json", BARE_MANIFEST, ".github/plugin/plugin.json", PLUGIN_MANIFEST)
COPILOT_MARKETPLACES = (BARE_MARKETPLACE, ".plugin/marketplace.json", ".github/plugin/marketplace.json", MARKETPLACE)
GEMINI_MANIFEST = "gemini-extension.json"
# The files that decide what a plugin loads, each as it lies in its plugin or marketplace.
MANIFESTS = frozenset(
    (*CODEX_MANIFESTS, *CODEX_MARKETPLACES, *COPILOT_MANIFESTS, *COPILOT_MARKETPLACES, GEMINI_MANIFEST, PLUGIN_HOOKS)
)
_MANIFEST_ENDINGS = tuple(f"/{name}" for name in MANIFESTS)
CODEX_POLICY = "agents/openai.yaml"
CASE_FILES = ("prompt.md", "case.yaml")
_WORD_START = r"(?<![^._-])"
_TESTS = r"(?<![a-z])(eval|test|qa(?![a-z])|specs?(?![a-z])|fixture)"
_CHOICE = r"activation|invocation|routing"
_QUERIES = r"queries|prompts|phrases|utterances|(?<![a-z])(positives?|negatives?|near.?miss(es)?)[./]"
_RESULT_WORDS = ("result", "report", "baseline", "history", "benchmark", "score", "schema", "config")


def is_skill_file(path: str) -> bool:
    return path[-9:].lower() in ("/skill.md", "skill.md")


def _is_one_of(path: str, *names: str) -> bool:
    return f"/{path}".endswith(tuple(f"/{name}" for name in names))


def is_manifest(path: str) -> bool:
    return f"/{path}".endswith(_MANIFEST_ENDINGS)


def kind_of(manifest: str) -> str:
    """Which of `MANIFESTS` it is."""
    return max((name for name in MANIFESTS if _is_one_of(manifest, name)), key=len)


def root_of(manifest: str) -> str:
    """The folder of its plugin or marketplace."""
    return manifest.removesuffix(kind_of(manifest)).removesuffix("/")


def is_policy(path: str) -> bool:
    if _is_one_of(path, CODEX_POLICY):
        return True
    return any(_is_one_of(path, *loader.settings) for loader in LOADERS.values())


def is_promptfoo_config(path: str) -> bool:
    name = basename(path)
    if "result" in name or "output" in name:
        return False
    return "promptfoo" in name and name.endswith((".yaml", ".yml", ".json"))


def starts_suite(path: str) -> bool:
    return basename(path) in CASE_FILES or is_promptfoo_config(path)


def is_data(path: str) -> bool:
    return path.lower().endswith(DATA_SUFFIXES)


def may_hold_cases(path: str) -> bool:
    return is_data(path) or path.lower().endswith(".txt")


def hints_at_evals(path: str) -> bool:
    lower = path.lower()
    if lower.endswith(".txt") and "should" in lower:
        return True
    return "eval" in lower or "trigger" in lower or "queries" in lower


def may_be_of_a_workspace(path: str) -> bool:
    """A guess by the usual places. A change to a workspace that lies elsewhere is seen with its skill's next change."""
    folders = path.split("/")[:-1]
    return "evals" in folders[:-1] or "workspace" in folders or "workspaces" in folders


def is_of_a_case_folder(path: str) -> bool:
    is_grader = path.endswith(".md") and basename(parent(path)) == "graders"
    return is_grader or basename(path) in CASE_FILES


def neutral(path: str, skill_names: Iterable[str]) -> str:
    """The file's name without its skill's, which says nothing about it: `report-writer.json` is no report."""
    name = basename(path).lower()
    for skill_name in skill_names:
        name = _without(name, skill_name.lower())
    return name


def _without(name: str, words: str) -> str:
    """Whole words only, and an underscore may stand for a hyphen. A pattern for each skill takes long to compile."""
    plain_name = name.replace("_", "-")
    plain_words = words.replace("_", "-")
    if plain_words not in plain_name:
        return name
    for start in re.finditer(_WORD_START, name):
        if plain_name.startswith((f"{plain_words}.", f"{plain_words}-"), start.start()):
            return name[: start.start()] + "skill" + name[start.start() + len(words) :]
    return name


def is_results(path: str) -> bool:
    name = basename(path).lower()
    return any(word in name for word in _RESULT_WORDS)


def looks_like_trigger_queries(path: str) -> bool:
    """By its name and its folders', which must not include its skill's. Databases and web apps have triggers too."""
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


def is_trigger_set(path: str) -> bool:
    """Named so that it can be nothing else. Such a file is read or refused, never skipped."""
    return _names_a_trigger_set(basename(path).lower())


@lru_cache(maxsize=256)
def _names_a_trigger_set(name: str) -> bool:
    if not is_data(name) or is_results(name):
        return False
    if name.startswith(("triggers.", "triggering.")):
        return True
    kinds = "eval|case|test|set|quer|fixture|dataset|prompt"
    return bool(re.search(rf"trigger(s|ing)?[_.-]?({kinds})|(eval|train|validation|test)[_-]?queries", name))
