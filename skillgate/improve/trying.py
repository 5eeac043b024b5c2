"""`try`: putting one query to the agent, among the skills as they are and as they were."""

from typing import NamedTuple

from skillgate.agents.run import Entries, Run
from skillgate.catalog.catalog import Catalog
from skillgate.catalog.project import skills_at
from skillgate.changes.changes import Changes
from skillgate.changes.group import Group
from skillgate.errors import SkillgateError
from skillgate.evals.prompts import Context
from skillgate.gate.collect import collect, foresee
from skillgate.gate.listings import Listings, Nearness
from skillgate.judge.question import Purpose, Question, Sides, Trial, TrialCase
from skillgate.judge.survey import Schedule, fixed
from skillgate.judge.verdict import judge
from skillgate.measure.cost import Estimate
from skillgate.measure.digests import listing_digest
from skillgate.measure.source import Source
from skillgate.reports.limits import with_the_mend
from skillgate.reports.tries import Tried
from skillgate.skills.skill import Entry
from skillgate.skills.words import stems


class TryRequest(NamedTuple):
    query: str
    context: Context
    # A skill whose group is to be listed. Without one, it is the group of the skill nearest to the query.
    path: str | None
    runs: int


class Trier:
    def __init__(self, request: TryRequest, catalog: Catalog, changes: Changes | None) -> None:
        """With `changes`, the query is also put to the listing as it was before them."""
        self._query = request.query
        self._has_a_base = changes is not None
        folder = _nearest_skill(request, catalog)
        self._group = catalog.groups.distinct(folder)[0]
        self._groups_to_choose_from = 1 if request.path else len(catalog.groups.members) - len(catalog.groups.mirrors)

        # If the agent's listing cannot hold the whole group, it holds this skill and those nearest to the query.
        group = changes.group(self._group) if changes else Group(self._group, catalog)
        listings = Listings(group, most_probes=0)
        old, new = group.member(catalog.skill(folder).name)
        assert new
        prompt = request.context.prompt(request.query)
        staged = listings.stage(listings.siblings(new, [prompt]), old, new, as_before=True)
        # As it watches for no skill, a run goes on until the model has replied.
        nobodys_case = TrialCase(prompt=prompt, should_trigger=False, old_name="", name="", context=request.context)
        # Where the two listings are the same, so are their runs.
        self._questions = [one_prompt(side, nobodys_case, fixed(request.runs)) for side in (staged.old, staged.new)]

    def estimate(self, source: Source) -> Estimate:
        return source.estimate(foresee(self._questions, source).need)

    def ask(self, source: Source) -> Tried:
        evidence = collect(self._questions, source)

        def runs_of(question: Question) -> list[Run]:
            slots = [slot for slot in evidence.runs if slot.listings[0] in question.trial.listings]
            return [evidence.runs[slot][0] for slot in sorted(slots, key=lambda slot: slot.number)]

        before, after = self._questions
        obstacles = [answer.obstacle for answer in judge(self._questions, evidence).values() if answer.obstacle]
        settings = source.harness.settings
        return Tried(
            query=self._query,
            group=self._group,
            groups=self._groups_to_choose_from,
            runner=settings.runner,
            model=evidence.agent.shown_model if evidence.agent else "",
            runs=runs_of(after),
            baseline_runs=runs_of(before) if self._has_a_base else None,
            is_same_listing=before.trial.listings == after.trial.listings,
            error=with_the_mend(obstacles[0], settings) if obstacles else None,
            spent=source.harness.budget.spent,
        )


def _nearest_skill(request: TryRequest, catalog: Catalog) -> str:
    """The folder of the skill that has most words in common with the query."""
    texts = {}
    for folder in skills_at(catalog, request.path) if request.path else catalog.files:
        if entry := catalog.skill(folder).listed:
            texts[folder] = f"{entry.name} {entry.text}"
    if not texts:
        raise SkillgateError("there is no skill here that the agent would list. See: skillgate list")
    nearest_first = Nearness(texts).nearest(dict.fromkeys(stems(request.query), 1.0))
    return next(iter(nearest_first or texts))


def one_prompt(listing: Entries, case: TrialCase, schedule: Schedule, first_number: int = 0) -> Question:
    """The question that puts one prompt to one listing, whoever's case it is."""
    digest = listing_digest(listing)
    trial = Trial(Sides(group="", siblings=(), old=digest, new=digest), (case,), {digest: listing})
    return Question(
        entry=Entry(case.name, ""),
        group="",
        purpose=Purpose.SURVEY,
        cases=(case,),
        schedule=schedule,
        first_number=first_number,
        stage=lambda _: trial,
    )
