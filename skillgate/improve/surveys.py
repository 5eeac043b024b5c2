"""Tasks that put prompts to one listing, whoever's cases they are."""

from collections.abc import Mapping, Sequence

from skillgate.agents.run import Entries
from skillgate.evals.prompts import Workspace
from skillgate.judge.survey import Schedule
from skillgate.judge.task import Case, Comparison, Purpose, Sides, Task
from skillgate.measure.digests import listing_digest


def survey(
    listing: Entries, cases: Sequence[Case], schedule: Schedule, workspaces: Mapping[str, Workspace], first_number: int
) -> Task:
    """A run ends once it has chosen its case's skill. With no skill named, it goes on until the model has replied."""
    digest = listing_digest(listing)
    sides = Sides(group="", siblings=(), old=digest, new=digest)
    return Task(
        name=cases[0].name,
        group="",
        purpose=Purpose.SURVEY,
        comparison=Comparison(purpose=Purpose.SURVEY, before="", sides=sides, cases=tuple(cases)),
        listings={digest: listing},
        watched={case.prompt: (case.name,) for case in cases if case.name},
        workspaces=workspaces,
        schedule=schedule,
        first_number=first_number,
    )
