"""Asking a model for a first eval set. The author reviews it; each case says who labelled it."""

import json
import os
import re

from skillgate.catalog.catalog import Catalog
from skillgate.changes.group import Group
from skillgate.errors import SkillgateError, Unmeasured
from skillgate.evals import evalsets, shapes
from skillgate.evals.cases import Case
from skillgate.gate.listings import Listings
from skillgate.measure.harness import Harness
from skillgate.repo import files
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import join
from skillgate.skills.skill import Entry

_WANTED, _FEWEST, _MOST = 10, 4, 15
_BODY_CHARACTERS = 6000
# A query that shares this many words in a row with the description is an echo of it.
_ECHO = 5
_PROMPT = """\
An agent decides whether to load a skill from a listing of names and descriptions. Write test queries for \
this skill:

{entry}

The start of its instructions:
<skill>
{body}
</skill>

The other skills in the listing:
{siblings}

Write {wanted} queries that should load it and {wanted} that should not.
- Make them what people really type: some terse, some long, some casual or with a typo, some with file names \
and background.
- The first kind must be tasks that need the skill. Do not name the skill or reuse phrases of its description.
- The second kind must be near misses: they share its words or its field but need something else, such as one \
of the other skills.

Reply with a JSON list alone: [{{"query": "...", "should_trigger": true}}, ...]"""


def committed(catalog: Catalog, repository: Repository | None) -> Catalog:
    """HEAD's skills. Cases drafted from the edit under test would be sure to suit it."""
    is_its_root = repository and os.path.samefile(repository.root, catalog.snapshot.root)
    return Catalog(repository.tree(repository.head), catalog.settings) if repository and is_its_root else catalog


def target(folder: str) -> str:
    return join(folder, "evals/triggers.json")


def existing(catalog: Catalog, folder: str) -> str | None:
    taken = [target(folder)] if os.path.lexists(os.path.join(catalog.snapshot.root, target(folder))) else []
    return next(iter([*catalog.eval_set(folder).files, *taken]), None)


def draft(catalog: Catalog, folder: str, head: Catalog, harness: Harness) -> list[Case]:
    if found := existing(catalog, folder):
        raise SkillgateError(f"{found} exists already, and draft never overwrites a set")
    source = head if folder in head.files and head.skill(folder).entry else catalog
    entry = source.skill(folder).entry
    if not entry:
        raise SkillgateError(f"{catalog.files[folder]} has no description to draft from. Run: skillgate lint")
    path = files.inside(catalog.snapshot.root, target(folder))
    prompt = _prompt(source, folder, entry)
    for _ in range(2):
        cases, problem = _usable(harness.complete(prompt), entry)
        if not problem:
            break
    else:
        raise Unmeasured(f"the model's draft for {entry.name} is unusable, and nothing was written: {problem}")
    if os.path.lexists(path):
        raise SkillgateError(f"{target(folder)} was written meanwhile, and draft never overwrites a set")
    items = [{"query": case.query, "should_trigger": case.should_trigger, "source": "model-labelled"} for case in cases]
    files.write(path, (json.dumps(items, indent=2, ensure_ascii=False) + "\n").encode())
    return cases


def _prompt(catalog: Catalog, folder: str, entry: Entry) -> str:
    text = (catalog.snapshot.read(catalog.files[folder]) or b"").decode("utf-8-sig", errors="replace")
    body = text[len(catalog.skill(folder).block.text) :].lstrip("-").strip()[:_BODY_CHARACTERS]
    group = Group(catalog.groups.of(folder)[0], catalog)
    others = (group.member(name).new for name in Listings(group, most_probes=0).siblings(entry, ()))
    siblings = "\n".join(other.line for other in others if other) or "(none)"
    return _PROMPT.format(entry=entry.line, body=body, siblings=siblings, wanted=_WANTED)


def _usable(reply: str, entry: Entry) -> tuple[list[Case], str | None]:
    listed = re.search(r"\[\s*\{.*\}\s*\]", reply, re.DOTALL)
    if not listed:
        return [], "it holds no JSON list"
    file = shapes.read("draft.json", listed[0].encode(errors="replace"), required=True)
    if file.faults:
        return [], file.faults[0].message
    cases = evalsets.combine([(file, [row.case._replace(files=()) for row in file.rows])]).cases
    fair = [case for case in cases if not _gives_away(case.query, entry)]
    positives, negatives = ([case for case in fair if case.should_trigger == label][:_MOST] for label in (True, False))
    if min(len(positives), len(negatives)) < _FEWEST:
        return (
            [],
            f"only {len(positives)} positives and {len(negatives)} negatives neither echo nor name the skill",
        )
    return positives + negatives, None


def _gives_away(query: str, entry: Entry) -> bool:
    # A one-word name such as `pdf` is also just a word, and counts only where it is used as a name.
    name = re.escape(entry.name)
    as_name = rf"\b{name}\b" if "-" in entry.name else rf"(^|\s)/{name}(\s|$)|\b{name} skill\b"
    words, described = (re.findall(r"\w+", text.casefold()) for text in (query, entry.text))
    phrases = (" ".join(words[start : start + _ECHO]) for start in range(len(words) - _ECHO + 1))
    text = f" {' '.join(described)} "
    return (
        bool(re.search(as_name, query, re.IGNORECASE)) or words == described or any(f" {p} " in text for p in phrases)
    )
