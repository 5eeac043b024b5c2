"""A drafted set: out of the model's reply, and into a file. Each case says who labelled it."""

import json
import os
import re
from collections.abc import Sequence

from skillgate.evals import evalsets, shapes
from skillgate.evals.cases import Case
from skillgate.repo import files
from skillgate.repo.snapshot import join, read_disk
from skillgate.skills.skill import Entry

# Of each label.
FEWEST = 4
_MOST = 15
# A query that shares this many words in a row with the description is an echo of it.
_ECHO = 5


class BadDraft(Exception):
    """Its text says what is wrong with the reply."""


def target(folder: str) -> str:
    return join(folder, "evals/triggers.json")


def is_taken(root: str, folder: str) -> bool:
    """A set that has no case yet can be filled, as that loses nothing."""
    place = os.path.join(root, target(folder))
    if not os.path.isfile(place) or os.path.islink(place):
        return os.path.lexists(place)
    return has_content(target(folder), read_disk(place, None))


def has_content(path: str, content: bytes) -> bool:
    file = shapes.read(path, content, required=True)
    return bool(file.rows or file.faults or file.unlabelled or file.skipped)


def write(root: str, folder: str, cases: Sequence[Case]) -> None:
    files.write_generated(files.inside(root, target(folder)), dump(cases).encode())


def dump(cases: Sequence[Case]) -> str:
    items = [{"query": case.query, "should_trigger": case.should_trigger, "source": "model-labelled"} for case in cases]
    return json.dumps(items, indent=2, ensure_ascii=False) + "\n"


def parse(text: str) -> tuple[Case, ...]:
    listed = re.search(r"\[\s*\{.*\}\s*\]", text, re.DOTALL)
    if not listed:
        raise BadDraft("it holds no JSON list")
    file = shapes.read("draft.json", listed[0].encode(errors="replace"), required=True)
    if file.faults:
        raise BadDraft(file.faults[0].message)
    return evalsets.combine([(file, [Case(row.case.query, row.case.should_trigger) for row in file.rows])]).cases


def of_reply(reply: str, entry: Entry) -> tuple[Case, ...]:
    fair = [case for case in parse(reply) if not _gives_away(case.query, entry)]
    positives = [case for case in fair if case.should_trigger][:_MOST]
    negatives = [case for case in fair if not case.should_trigger][:_MOST]
    if min(len(positives), len(negatives)) < FEWEST:
        counts = f"{len(positives)} positives and {len(negatives)} negatives"
        raise BadDraft(f"only {counts} neither echo nor name the skill")
    return (*positives, *negatives)


def _gives_away(query: str, entry: Entry) -> bool:
    return names_the_skill(query, entry.name) or _echoes(query, entry.text)


def names_the_skill(query: str, skill: str) -> bool:
    name = re.escape(skill)
    if "-" in skill:
        return bool(re.search(rf"\b{name}\b", query, re.IGNORECASE))
    # A one-word name such as `pdf` is also just a word, and counts only where it is used as a name.
    return bool(re.search(rf"(^|\s)/{name}(\s|$)|\b{name} skill\b", query, re.IGNORECASE))


def _echoes(query: str, description: str) -> bool:
    asked = _words(query)
    described = _words(description)
    return asked == described or not _phrases(asked).isdisjoint(_phrases(described))


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.casefold()))


def _phrases(words: tuple[str, ...]) -> set[tuple[str, ...]]:
    return {words[start : start + _ECHO] for start in range(len(words) - _ECHO + 1)}
