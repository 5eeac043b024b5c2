"""Keeping the one comment of a pull request, which several jobs may write at once."""

import os
import random
import time

from github import Auth, Github, GithubException, RateLimitExceededException
from github.IssueComment import IssueComment

from skillgate.action.job import GitHubJob, annotate
from skillgate.redaction import redact
from skillgate.reports.comment import MARK, Sender, Share, updated

_MOST_SECONDS = 120
_MOST_FAULTS = 3
# GitHub asks for this wait where a rate limit names none.
_A_MINUTE = 60


def publish(job: GitHubJob, sender: Sender, share: Share | None, *, may_create: bool = True) -> None:
    """Put the job's share into the comment. Whatever GitHub answers, the verdict stands.

    GitHub cannot make a write depend on what was read. So a job waits for any write that may have crossed its own,
    reads again, and is done only when it finds its share there.
    """
    if not job.token:
        annotate("warning", "There is no comment, as the token input is empty.")
        return
    client = Github(
        auth=Auth.Token(job.token),
        base_url=os.environ.get("GITHUB_API_URL", "https://api.github.com"),
        per_page=100,
        lazy=True,
        # Each of these would let time pass between a read and the write that rests on it.
        retry=None,
        seconds_between_requests=None,
        seconds_between_writes=None,
    )
    deadline = time.monotonic() + _MOST_SECONDS
    faults = 0
    while True:
        started = time.monotonic()
        try:
            if not _write(client, job, sender, share, may_create=may_create):
                return
            # A second is also the least that GitHub asks for between writes.
            wait = 1 + random.uniform(2, 3) * (time.monotonic() - started)
            problem = "other jobs kept writing to it"
        except Exception as error:
            # Of any kind, as the client lets a proxy's odd answer through as one of Python's own.
            limited = _wait_for_the_limit(error)
            if limited is None and isinstance(error, GithubException) and error.status in (401, 403):
                text = "The token may not comment on this pull request, so the verdict is in the job's summary alone."
                if job.is_from_a_fork:
                    annotate("notice", f"{text} A fork's token is read-only.")
                else:
                    annotate("warning", f"{text} Give the job the permission pull-requests: write.")
                return
            # A comment that another job has just deleted is such a fault too.
            faults += limited is None
            wait = limited or 1
            problem = "GitHub's rate limit is reached" if limited else redact(str(error))[:200]
        if faults == _MOST_FAULTS or time.monotonic() + wait > deadline:
            annotate("warning", f"The comment may be out of date: {problem}. The verdict stands.")
            return
        time.sleep(wait)


def _write(client: Github, job: GitHubJob, sender: Sender, share: Share | None, *, may_create: bool) -> bool:
    """Read the comment and bring it up to date. Returns whether there was anything to write."""
    pull = client.get_repo(job.repository_name).get_pull(job.pull_request["number"])
    if pull.head.sha != sender.commit:
        # The job of a later push has the say.
        return False
    own = [comment for comment in pull.get_issue_comments() if _is_ours(comment, client)]
    old = own[0].body if own else ""
    new = updated(old, sender, share)
    if new == old and len(own) < 2:
        return False
    if not own:
        if may_create:
            pull.create_issue_comment(new)
        return may_create
    if new != old:
        own[0].edit(new)
    # Two jobs found none, and each made one. The second will miss its share, and add it.
    for duplicate in own[1:]:
        duplicate.delete()
    return True


def _is_ours(comment: IssueComment, client: Github) -> bool:
    """Whether a job wrote it. Anyone can write the mark, and what follows would be shown as skillgate's words."""
    if not comment.body.startswith(MARK) or not comment.user:
        return False
    if comment.user.type == "Bot":
        return True
    try:
        return comment.user.login == client.get_user().login
    except GithubException as error:
        if error.status != 403 or _wait_for_the_limit(error):
            raise
        # The job's own token is no user's.
        return False


def _wait_for_the_limit(error: Exception) -> float | None:
    """The seconds to wait, by GitHub's rules. None if it is no rate limit."""
    if not isinstance(error, GithubException) or error.status not in (403, 429):
        return None
    headers = error.headers or {}
    if str(headers.get("retry-after")).isdigit():
        return max(float(headers["retry-after"]), 1)
    if headers.get("x-ratelimit-remaining") == "0":
        return max(float(headers.get("x-ratelimit-reset", 0)) - time.time(), 0) + 1
    return _A_MINUTE if error.status == 429 or isinstance(error, RateLimitExceededException) else None
