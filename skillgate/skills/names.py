"""What a file's name says about it. This decides whether a commit is worth a closer look, so it stays light."""

import re

from skillgate.repo.snapshot import basename

DATA_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".csv", ".tsv")
RECORDINGS = ".skillgate"


def is_skill_file(path: str) -> bool:
    return path[-9:].lower() in ("/skill.md", "skill.md")


def is_data(path: str) -> bool:
    return path.lower().endswith(DATA_SUFFIXES)


def hints_at_evals(path: str) -> bool:
    return is_data(path) and any(word in path.lower() for word in ("eval", "trigger", "queries"))


def is_results(path: str) -> bool:
    return bool(re.search("result|report|baseline|history|benchmark|score|schema|config", basename(path).lower()))


def is_trigger_set(path: str) -> bool:
    """Named so that it can be nothing else. Such a file is read or refused, never skipped."""
    kinds = "eval|case|test|set|quer|fixture|dataset|prompt"
    named = rf"^(triggers|triggering)\.|trigger(s|ing)?[_.-]?({kinds})|(eval|train|validation|test)[_-]?queries"
    return bool(re.search(named, basename(path).lower())) and not is_results(path)
