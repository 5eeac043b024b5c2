"""Questions that put a prompt to one listing, whoever's case it is."""

from skillgate.agents.run import Entries
from skillgate.judge.question import Purpose, Question, Sides, Trial, TrialCase
from skillgate.judge.survey import Schedule
from skillgate.measure.digests import listing_digest
from skillgate.skills.skill import Entry


def survey(listing: Entries, case: TrialCase, schedule: Schedule, first_number: int) -> Question:
    """A run ends once it has chosen the case's skill. With no skill named, it goes on until the model has replied."""
    digest = listing_digest(listing)
    case = case._replace(watched=(case.name,) if case.name else ())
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
