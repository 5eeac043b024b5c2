"""Having a model write a skill's cases, for the gate and for `draft`: the brief, the reply, and the set's file."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from skillgate.agents.causes import Failure, Reach
from skillgate.catalog.catalog import Catalog
from skillgate.changes.group import Group
from skillgate.evals import evalsets, shapes
from skillgate.evals.cases import Case
from skillgate.gate.listings import Listings
from skillgate.measure.digests import digest
from skillgate.measure.evidence import Blocked, Obstacle, Stop
from skillgate.measure.harness import Harness
from skillgate.measure.scheduler import Job, Scheduler
from skillgate.repo import files
from skillgate.repo.snapshot import join, read_disk
from skillgate.skills.skill import Entry

# Cases of each label: those that are asked for, and the fewest and the most that are kept.
WANTED = 10
FEWEST = 4
_MOST = 15
# A query that shares this many words in a row with the description is an echo of it.
_ECHO = 5
_ATTEMPTS = 2
_BODY_CHARACTERS = 6000
_SIBLING_CHARACTERS = 8000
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


class Brief(NamedTuple):
    entry: Entry
    # Of the entry and the body. The siblings are no part of it, so that their edits leave a draft as it is.
    key: str
    prompt: str


class Briefs:
    """Writes what the model is told about a skill. The skills of a group share the work of ranking its members."""

    def __init__(self) -> None:
        self._listings: dict[tuple[Catalog, str], Listings] = {}

    def of(self, catalog: Catalog, folder: str, entry: Entry) -> Brief:
        group = catalog.groups.of(folder)[0]
        if (catalog, group) not in self._listings:
            self._listings[catalog, group] = Listings(Group(group, catalog), most_probes=0, budget=_SIBLING_CHARACTERS)
        listings = self._listings[catalog, group]
        others = (listings.group.member(name).new for name in listings.siblings(entry, ()))
        siblings = "\n".join(other.line for other in others if other) or "(none)"
        body = catalog.body(folder)[:_BODY_CHARACTERS]
        prompt = _PROMPT.format(entry=entry.line, body=body, siblings=siblings, wanted=WANTED)
        return Brief(entry, digest([entry.line, body]), prompt)

    def of_body(self, catalog: Catalog, folder: str, entry: Entry) -> Brief:
        """The description is what is to be tested, so the model sees it only where the skill has nothing else."""
        return self.of(catalog, folder, Entry(entry.name, "") if catalog.body(folder) else entry)


class Draft(NamedTuple):
    cases: tuple[Case, ...] = ()
    # Why there are none.
    problem: str = ""


def ask(briefs: Mapping[str, Brief], harness: Harness) -> Iterator[tuple[str, Draft]]:
    """Under the keys of `briefs`, as they come in. Raises `Blocked` if a limit or a failed API leaves some unasked."""
    scheduler: Scheduler[str, str] = Scheduler(harness, attempts=_ATTEMPTS)
    for key, brief in briefs.items():
        scheduler.waiting.append(Job(key, brief.entry.name, partial(harness.runner.complete, brief.prompt)))
    while scheduler.has_work:
        for job, reply in scheduler.turn():
            problem = reply if isinstance(reply, Failure) else None
            draft = _read(reply, briefs[job.key])
            if draft.problem and scheduler.again(job, problem):
                continue
            if problem and problem.cause.reach is not Reach.QUERY:
                scheduler.stop = scheduler.stop or Obstacle(Stop.AGENT, problem)
            else:
                yield job.key, draft
    if stop := scheduler.stop:
        raise Blocked(Obstacle(Stop.AGENT, stop.failure) if stop.failure else stop)


def _read(reply: str | Failure, brief: Brief) -> Draft:
    """The reply's cases, less those that give the skill away."""
    if isinstance(reply, Failure):
        return Draft(problem=reply.explanation)
    try:
        cases = parse(reply)
    except BadDraft as error:
        return Draft(problem=str(error))
    name, text = brief.entry.name, brief.entry.text
    fair = [case for case in cases if not names_the_skill(case.query, name) and not _echoes(case.query, text)]
    positives = [case for case in fair if case.should_trigger][:_MOST]
    negatives = [case for case in fair if not case.should_trigger][:_MOST]
    if min(len(positives), len(negatives)) < FEWEST:
        counts = f"{len(positives)} positives and {len(negatives)} negatives"
        return Draft(problem=f"only {counts} neither echo nor name the skill")
    return Draft((*positives, *negatives))


class BadDraft(Exception):
    """Its text says what is wrong with the reply."""


def parse(text: str) -> tuple[Case, ...]:
    listed = re.search(r"\[\s*\{.*\}\s*\]", text, re.DOTALL)
    if not listed:
        raise BadDraft("it holds no JSON list")
    file = shapes.read("draft.json", listed[0].encode(errors="replace"), required=True)
    if file.faults:
        raise BadDraft(file.faults[0].message)
    return evalsets.combine([(file, [Case(row.case.query, row.case.should_trigger) for row in file.rows])]).cases


def names_the_skill(query: str, skill: str) -> bool:
    name = re.escape(skill)
    if "-" in skill:
        return bool(re.search(rf"\b{name}\b", query, re.IGNORECASE))
    # A one-word name such as `pdf` is also just a word, and counts only where it is used as a name.
    return bool(re.search(rf"(^|\s)/{name}(\s|$)|\b{name} skill\b", query, re.IGNORECASE))


def _echoes(query: str, description: str) -> bool:
    """Whether the query is the description, or shares a run of words with it."""
    asked, described = (tuple(re.findall(r"\w+", text.casefold())) for text in (query, description))
    phrases = {described[start : start + _ECHO] for start in range(len(described) - _ECHO + 1)}
    return asked == described or any(asked[start : start + _ECHO] in phrases for start in range(len(asked)))


def target(folder: str) -> str:
    return join(folder, "evals/triggers.json")


def is_taken(root: str, folder: str) -> bool:
    """Whether the drafted set's place holds something. A set with no case yet can be filled, as that loses nothing."""
    place = os.path.join(root, target(folder))
    if not os.path.isfile(place) or os.path.islink(place):
        return os.path.lexists(place)
    return has_content(target(folder), read_disk(place, None))


def has_content(path: str, content: bytes) -> bool:
    file = shapes.read(path, content, required=True)
    return bool(file.rows or file.faults or file.unlabelled or file.skipped)


def dump(cases: Sequence[Case]) -> str:
    """The text of a drafted set. Each case says who labelled it."""
    items = [{"query": case.query, "should_trigger": case.should_trigger, "source": "model-labelled"} for case in cases]
    return json.dumps(items, indent=2, ensure_ascii=False) + "\n"


def write(root: str, folder: str, cases: Sequence[Case]) -> None:
    files.write_generated(files.inside(root, target(folder)), dump(cases).encode())
