"""Putting one query to the agent, among the skills as they are and as they were."""

from collections.abc import Sequence
from typing import NamedTuple

from skillgate.agents.run import Entries, Run
from skillgate.catalog.catalog import Catalog
from skillgate.changes.group import Group
from skillgate.errors import SkillgateError
from skillgate.evals.prompts import Workspace, prompt_of
from skillgate.gate.collect import collect, foresee
from skillgate.gate.listings import Listings
from skillgate.gate.nearness import Nearness
from skillgate.improve.surveys import survey
from skillgate.judge.rule import judge
from skillgate.judge.survey import fixed
from skillgate.judge.task import Case, Task
from skillgate.measure.cost import Estimate
from skillgate.measure.obstacle import Obstacle
from skillgate.measure.source import Source
from skillgate.skills.words import stems


def nearest_skill(catalog: Catalog, folders: Sequence[str], query: str) -> str:
    """Of these, the one that shares most words with the query. Its group is the one that is listed."""
    texts = {folder: f"{entry.name} {entry.text}" for folder in folders if (entry := catalog.skill(folder).listed)}
    if not texts:
        raise SkillgateError("there is no skill here that the agent would list. See: skillgate list")
    return next(iter(Nearness(texts).nearest(dict.fromkeys(stems(query), 1.0)) or texts))


class Trial(NamedTuple):
    before: Task
    after: Task

    def estimate(self, source: Source) -> Estimate:
        return source.estimate(foresee(self, source).need)

    def run(self, source: Source) -> tuple[list[Run], list[Run], Obstacle | None]:
        """Where the two listings are the same, so are their runs."""
        evidence = collect(self, source)
        obstacles = (judgement.obstacle for judgement in judge(self, evidence).values())
        slots = sorted(evidence.runs, key=lambda slot: slot.number)
        before, after = (
            [evidence.runs[slot][0] for slot in slots if slot.listings[0] in task.listings] for task in self
        )
        return before, after, next(filter(None, obstacles), None)


def trial(group: Group, name: str, query: str, workspace: Workspace, runs: int) -> Trial:
    """If the agent's listing cannot hold the whole group, it holds this skill and those nearest to the query."""
    listings, (old, new) = Listings(group, most_probes=0), group.member(name)
    assert new
    prompt = prompt_of(query, workspace.name)
    staged = listings.stage(listings.siblings(new, [prompt]), old, new, as_before=True)

    def task(listing: Entries) -> Task:
        return survey(listing, [Case(prompt, False, "", "")], fixed(runs), {prompt: workspace}, first_number=0)

    return Trial(task(staged.old), task(staged.new))
