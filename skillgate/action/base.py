"""The commit that an event's change is compared with, and fetching it."""

import base64
import os

from skillgate.action.job import GitHubJob
from skillgate.changes.snapshots import NOTHING, take
from skillgate.errors import SkillgateError
from skillgate.repo.git import Repository

# None is the whole history.
_DEPTHS = (50, 1000, None)


def lend_the_token(job: GitHubJob) -> None:
    """Give it to every later call of git, if the checkout kept no credentials. A partial clone fetches as it goes."""
    with Repository() as repository:
        if not job.token or repository.reaches_origin():
            return
    credentials = base64.b64encode(f"x-access-token:{job.token}".encode()).decode()
    # After any that the job has set. No agent is given git's variables.
    number = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    os.environ["GIT_CONFIG_COUNT"] = str(number + 1)
    os.environ[f"GIT_CONFIG_KEY_{number}"] = f"http.{job.server}/.extraheader"
    os.environ[f"GIT_CONFIG_VALUE_{number}"] = f"AUTHORIZATION: basic {credentials}"


def of_event(job: GitHubJob) -> str | None:
    """The commit to compare with. None for an event that has no base."""
    with Repository() as repository:
        remote = _Remote(repository)
        if named := job.given("base"):
            base = remote.merge_base(named)
        elif job.pull_request:
            base = _of_pull_request(remote, job)
        elif job.event_name == "push":
            base = _of_push(remote, job)
        elif job.event_name == "merge_group":
            base = remote.merge_base(job.event["merge_group"]["base_sha"])
        else:
            return None
    if not base:
        raise SkillgateError(
            f"the base of this {job.event_name} cannot be fetched, so nothing was checked. "
            "Name one in the base input, or check out with fetch-depth: 0."
        )
    return base


def on_the_branch(job: GitHubJob, base: str) -> str | None:
    """A commit of the pull request's own history that serves as well. None if skills have changed since it forked."""
    with Repository() as repository:
        tip = repository.find(job.pull_request["head"]["sha"])
        forked_at = tip and repository.merge_base(tip, base)
        if not forked_at or take(repository, base=tip, head="HEAD", staged=False, flags={}).concerns_skills():
            return None
    return forked_at


class _Remote:
    """Fetches no more history than a merge base needs."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.head = repository.commit("HEAD")

    def merge_base(self, ref: str) -> str | None:
        tip = self.repository.find(ref)
        if tip and (base := self.repository.merge_base(tip, self.head)):
            return base
        for depth in _DEPTHS:
            tip = self._fetch(ref.removeprefix("origin/"), depth)
            if not tip:
                return None
            if base := self.repository.merge_base(tip, self.head):
                return base
        return None

    def _fetch(self, ref: str, depth: int | None) -> str | None:
        """The commit of `ref`, with that much of its history."""
        arguments = ["--", "origin", ref]
        if self.repository.is_shallow():
            how_deep = f"--depth={depth}" if depth else "--unshallow"
            arguments = [how_deep, *arguments, self.head]
        if not self.repository.fetch(*arguments):
            return None
        return self.repository.find("FETCH_HEAD")


def _of_pull_request(remote: _Remote, job: GitHubJob) -> str | None:
    parents = remote.repository.parents(remote.head)
    # The event's base.sha can lag behind the test merge, and would pull in other people's changes.
    is_test_merge = len(parents) == 2 and parents[1] == job.pull_request["head"]["sha"]
    if is_test_merge:
        return remote.merge_base(parents[0])
    return remote.merge_base(f"refs/heads/{job.pull_request['base']['ref']}")


def _of_push(remote: _Remote, job: GitHubJob) -> str | None:
    event = job.event
    default = f"refs/heads/{event['repository']['default_branch']}"
    is_new = not event["before"].strip("0")
    if event["ref"] == default:
        if is_new:
            return NOTHING
        return remote.merge_base(event["before"])
    # After a rebase, the way from the overwritten commit leads through other people's changes.
    if is_new or event.get("forced"):
        return remote.merge_base(default)
    return remote.merge_base(event["before"]) or remote.merge_base(default)
