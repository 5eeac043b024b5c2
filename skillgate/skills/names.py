"""What a file's name says about it. This decides whether a commit is worth a closer look, so it stays light."""

import re
from collections.abc import Iterable
from functools import lru_cache

from skillgate.repo.snapshot import basename, parent
from skillgate.runners import LOADERS

DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".toml", ".csv", ".tsv")
RECORDINGS = ".skillgate"

PLUGIN_MANIFEST = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
# Each as it lies in its plugin or marketplace.
MANIFESTS = (PLUGIN_MANIFEST, MARKETPLACE)
CODEX_POLICY = "agents/openai.yaml"
CASE_FILES = ("prompt.md", "case.yaml")
_WORD_START = r"(?<![^._-])"
_RESULT_WORDS = ("result", "report", "baseline", "history", "benchmark", "score", "schema", "config")


def is_skill_file(path: str) -> bool:
    return path[-9:].lower() in ("/skill.md", "skill.md")


def _is_one_of(path: str, *names: str) -> bool:
    return f"/{path}".endswith(tuple(f"/{name}" for name in names))


def is_manifest(path: str) -> bool:
    return _is_one_of(path, *MANIFESTS)


def root_of(manifest: str) -> str:
    """The folder of its plugin or marketplace."""
    name = max((name for name in MANIFESTS if _is_one_of(manifest, name)), key=len)
    return manifest.removesuffix(name).removesuffix("/")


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
