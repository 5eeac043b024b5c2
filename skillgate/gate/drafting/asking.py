"""Asking for several drafts side by side, within the call's limits."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from skillgate.agents.causes import Failure, Reach
from skillgate.evals.cases import Case
from skillgate.gate.drafting import sets
from skillgate.gate.drafting.briefs import Brief
from skillgate.measure.evidence import Blocked, Obstacle, Stop
from skillgate.measure.harness import Harness
from skillgate.measure.scheduler import Job, Scheduler

_ATTEMPTS = 2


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
    if isinstance(reply, Failure):
        return Draft(problem=reply.explanation)
    try:
        return Draft(sets.of_reply(reply, brief.entry))
    except sets.BadDraft as error:
        return Draft(problem=str(error))
