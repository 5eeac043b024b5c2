"""The part of a check that starts an agent. It is imported only once a task needs runs, or a skill needs a draft."""

from collections.abc import Sequence

from skillgate.agents.causes import NoModel
from skillgate.gate.collect import collect
from skillgate.gate.drafting.drafts import Drafts
from skillgate.gate.request import Request
from skillgate.judge.rule import judge
from skillgate.judge.task import Task
from skillgate.measure import cache
from skillgate.measure.evidence import NO_RUNS, Evidence
from skillgate.measure.harness import Harness
from skillgate.measure.source import Source
from skillgate.repo.git import Repository


class Live:
    """For one runner."""

    def __init__(self, harness: Harness, repository: Repository, request: Request) -> None:
        runs = cache.Cache(cache.in_git(repository.common_dir), harness.progress.notice)
        self._source = Source(harness, runs, reuses=request.reuses, can_resume=request.can_resume)
        self.drafts = Drafts(self._source)

    def collect(self, tasks: Sequence[Task]) -> Evidence:
        try:
            return collect(tasks, self._source)
        except NoModel:
            # Measuring an outdated replay again is optional, so only an unrecorded task needs the setting.
            if any(task.is_unrecorded for task in judge(tasks, NO_RUNS)):
                raise
            return NO_RUNS
