"""Asking for several drafts side by side, within the call's limits."""

from collections import deque
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from skillgate.agents.causes import Failure, Reach
from skillgate.evals.cases import Case
from skillgate.gate.drafting import sets
from skillgate.gate.drafting.briefs import Brief
from skillgate.measure.harness import Harness
from skillgate.measure.obstacle import Blocked, Obstacle, Stop
from skillgate.measure.workers import Workers

_ATTEMPTS = 2


class Draft(NamedTuple):
    cases: tuple[Case, ...] = ()
    # Why there are none.
    problem: str = ""


class _Job(NamedTuple):
    key: str
    attempt: int = 1


def ask(briefs: Mapping[str, Brief], harness: Harness) -> Iterator[tuple[str, Draft]]:
    """Under the keys of `briefs`, as they come in. Raises `Blocked` if a limit or a failed API leaves some unasked."""
    waiting = deque(map(_Job, briefs))
    workers: Workers[_Job, str | Failure] = Workers(harness.loop)
    outage = None
    while waiting or workers.busy:
        obstacle = outage or harness.budget.limit(in_flight=workers.busy)
        if waiting and not obstacle and workers.busy < harness.settings.workers:
            job = waiting.popleft()
            work = partial(harness.runner.complete, briefs[job.key].prompt)
            harness.charge()
            workers.start(job, work)
            continue
        if obstacle and not workers.busy:
            raise Blocked(obstacle)
        job, reply = workers.next_finished()
        harness.advance(briefs[job.key].entry.name, in_flight=workers.busy)
        if isinstance(reply, Failure) and reply.cause.reach is not Reach.QUERY:
            if not reply.cause.worth_retrying or job.attempt >= _ATTEMPTS:
                outage = Obstacle(Stop.AGENT, reply)
            # It goes first, so that an outage shows before every other draft has been tried.
            waiting.appendleft(job._replace(attempt=job.attempt + 1))
            continue
        draft = _read(reply, briefs[job.key])
        if draft.problem and job.attempt < _ATTEMPTS:
            waiting.append(job._replace(attempt=job.attempt + 1))
        else:
            yield job.key, draft


def _read(reply: str | Failure, brief: Brief) -> Draft:
    if isinstance(reply, Failure):
        return Draft(problem=reply.explanation)
    try:
        return Draft(sets.of_reply(reply, brief.entry))
    except sets.Unusable as error:
        return Draft(problem=str(error))
