"""Putting one query to the agent, among the skills as they are and as they were."""

from collections.abc import Sequence
from typing import NamedTuple

from skillgate.agents.run import Entries, Run
from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import skills_at
from skillgate.changes.changes import Changes
from skillgate.changes.group import Group
from skillgate.errors import SkillgateError
from skillgate.evals.prompts import Context
from skillgate.gate.collect import collect, foresee
from skillgate.gate.listings import Listings
from skillgate.gate.nearness import Nearness
from skillgate.improve.surveys import survey
from skillgate.judge.question import Question, TrialCase
from skillgate.judge.rule import judge
from skillgate.judge.survey import fixed
from skillgate.measure.cost import Estimate
from skillgate.measure.evidence import Evidence
from skillgate.measure.source import Source
from skillgate.reports.limits import with_the_mend
from skillgate.reports.tries import Tried
from skillgate.skills.words import stems


class Asked(NamedTuple):
    """What the user asks."""

    query: str
    context: Context
    # A skill whose group is to be listed. Without one, it is the group of the skill nearest to the query.
    path: str | None
    runs: int


class Asker:
    def __init__(self, asked: Asked, catalog: Catalog, changes: Changes | None) -> None:
        """With `changes`, the query is also put to the listing as it was before them."""
        self._asked = asked
        self._catalog = catalog
        self._changes = changes
        folder = _nearest_skill(asked, catalog)
        self._group = self._group_of(folder)

        # If the agent's listing cannot hold the whole group, it holds this skill and those nearest to the query.
        listings = Listings(self._group, most_probes=0)
        old, new = self._group.member(catalog.skill(folder).name)
        assert new
        self._prompt = asked.context.prompt(asked.query)
        staged = listings.stage(listings.siblings(new, [self._prompt]), old, new, as_before=True)
        # Where the two listings are the same, so are their runs.
        self._before = self._question(staged.old)
        self._after = self._question(staged.new)

    def _group_of(self, folder: str) -> Group:
        path = self._catalog.groups.distinct(folder)[0]
        if self._changes:
            return self._changes.group(path)
        return Group(path, self._catalog)

    def _question(self, listing: Entries) -> Question:
        nobodys_case = TrialCase(
            prompt=self._prompt, should_trigger=False, old_name="", name="", context=self._asked.context
        )
        return survey(listing, nobodys_case, fixed(self._asked.runs), first_number=0)

    def estimate(self, source: Source) -> Estimate:
        return source.estimate(foresee([self._before, self._after], source).need)

    def ask(self, source: Source) -> Tried:
        questions = [self._before, self._after]
        evidence = collect(questions, source)
        obstacles = [answer.obstacle for answer in judge(questions, evidence).values() if answer.obstacle]
        error = None
        if obstacles:
            error = with_the_mend(obstacles[0], source.harness.settings)
        return Tried(
            query=self._asked.query,
            group=self._group.path,
            groups=self._groups_to_choose_from(),
            runner=source.harness.settings.runner,
            model=evidence.agent.shown_model if evidence.agent else "",
            runs=_runs_of(self._after, evidence),
            baseline_runs=_runs_of(self._before, evidence) if self._changes else None,
            is_same_listing=self._before.trial.listings == self._after.trial.listings,
            error=error,
            spent=source.harness.budget.spent,
        )

    def _groups_to_choose_from(self) -> int:
        if self._asked.path:
            return 1
        return len(self._catalog.groups.members) - len(self._catalog.groups.mirrors)


def _nearest_skill(asked: Asked, catalog: Catalog) -> str:
    """The folder of the skill that has most words in common with the query."""
    folders: Sequence[str] = list(catalog.files)
    if asked.path:
        folders = skills_at(catalog, asked.path)
    texts = {}
    for folder in folders:
        if entry := catalog.skill(folder).listed:
            texts[folder] = f"{entry.name} {entry.text}"
    if not texts:
        raise SkillgateError("there is no skill here that the agent would list. See: skillgate list")
    nearest_first = Nearness(texts).nearest(dict.fromkeys(stems(asked.query), 1.0))
    return next(iter(nearest_first or texts))


def _runs_of(question: Question, evidence: Evidence) -> list[Run]:
    slots = [slot for slot in evidence.runs if slot.listings[0] in question.trial.listings]
    slots.sort(key=lambda slot: slot.number)
    return [evidence.runs[slot][0] for slot in slots]
