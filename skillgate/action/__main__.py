"""The Action's two commands. `prepare` says what to install and to restore, and `check` does the rest."""

import contextlib
import json
import os
import shlex
import sys
import tempfile
from pathlib import Path

import click

from skillgate import settings
from skillgate.action import base, logins
from skillgate.action.job import GitHubJob, annotate, append, set_outputs
from skillgate.cli import check as check_command
from skillgate.cli.main import Stopped, ready_the_process, report_crash
from skillgate.cli.output import report
from skillgate.encoding import decode
from skillgate.errors import FAILED, USAGE, SkillgateError
from skillgate.gate.request import Mode, Request
from skillgate.judge.result import Verdict
from skillgate.lint.checks import ERROR
from skillgate.reports import commands, comment
from skillgate.reports.formats import FORMATS
from skillgate.reports.result import Note, Result
from skillgate.runners import RUNNERS
from skillgate.skills.names import RECORDINGS

_MOST_DOLLARS = 100


def prepare(job: GitHubJob) -> int:
    """Prints the words that hooks/action-install acts on. A pull request's settings bring no agent but Claude Code."""
    # The next step reports it, with its outputs and its comment.
    with contextlib.suppress(SkillgateError):
        job.enter_the_checkout()
        if not logins.has_login(job):
            return 0
        print(*(name for name in job.runners if not RUNNERS[name].package))
        packages = dict(RUNNERS[name].package.rsplit("@", 1) for name in job.named_runners if RUNNERS[name].package)
        if packages:
            # From version 12, npm runs an install script only by this leave. OpenCode's puts its program in place.
            manifest = {"dependencies": packages, "allowScripts": dict.fromkeys(packages, True)}
            (job.temporary / logins.AGENTS).mkdir(exist_ok=True)
            (job.temporary / logins.AGENTS / "package.json").write_text(json.dumps(manifest))
            print("npm")
        if folder := _cache(job):
            os.makedirs(folder, exist_ok=True)
            # An entry of GitHub's cache cannot be changed. So each attempt saves its own, and restores the latest.
            prefix = "skillgate-{}-{}-{}-{}of{}-".format(job.pull_request["number"], job.name, job.cell, *job.shard)
            key = f"{prefix}{os.environ['GITHUB_RUN_ID']}-{os.environ['GITHUB_RUN_ATTEMPT']}"
            set_outputs({"cache": folder, "cache-prefix": prefix, "cache-key": key})
    return 0


def _cache(job: GitHubJob) -> str | None:
    """The folder for a pull request's runs.

    It is not the clone's own, which on a machine that is used again would carry runs from one branch to another.
    """
    if job.is_on("cache") and job.pull_request:
        return str(job.temporary / "skillgate-cache" / job.name)
    return None


def check(job: GitHubJob) -> int:
    folder = Path(tempfile.mkdtemp(prefix="skillgate-", dir=job.temporary))
    recordings = folder / "recordings"
    try:
        request = _request(job, recordings)
        result = check_command.gate(request)
    except SkillgateError as error:
        _comment(job, str(error))
        raise

    result = result._replace(preface=_ways_out_with_no_key(job, request, result.exit_code))
    files = {name: folder / f"reports/skillgate.{form.suffix}" for name, form in FORMATS.items() if form.suffix}
    report(result, FORMATS, "github", [(name, str(file)) for name, file in files.items()])
    append("GITHUB_STEP_SUMMARY", decode(files["markdown"].read_bytes()))
    skills = result.skills or ()
    verdicts = [skill.verdict for skill in skills]
    verdicts += [Verdict.INVALID for finding in result.findings if finding.severity == ERROR]
    set_outputs(
        {
            "exit-code": result.exit_code,
            "verdict": max(verdicts, key=lambda verdict: verdict.weight, default=Verdict.UNCHANGED),
            "reports": folder / "reports",
            "recordings": recordings / RECORDINGS if recordings.exists() else "",
            "drafts": recordings if any(skill.is_drafted for skill in skills) else "",
            "runs": result.spent.runs if result.spent else 0,
        }
    )
    _comment(job, result)
    return result.exit_code


def _request(job: GitHubJob, recordings: Path) -> Request:
    """The check that the inputs and the event ask for. It also readies the process: its folder and its logins."""
    if job.event_name == "pull_request_target":
        raise SkillgateError("pull_request_target does not check out the change. Use pull_request.")
    job.enter_the_checkout()
    base.lend_the_token(job)
    mode = job.given("mode") or Mode.LIVE
    if not logins.has_login(job):
        mode = Mode.REPLAY
        logins.say_why_it_replays(job)
    else:
        logins.log_in(job)
        if not job.given("mode") and job.is_on("cache") and job.event_name in ("push", "merge_group"):
            # GitHub does not let a merge read its pull request's cache. The recordings are what spares it the runs.
            mode = Mode.AUTO

    options = {"mode": mode, "model": job.given("model"), "shard": job.given("shard"), **_limits(job)}
    words = [f"--{name}={value}" for name, value in options.items() if value]
    words += [f"--runner={name}" for name in job.named_runners]
    try:
        given = check_command.command.make_context("check", words).params
    except click.UsageError as error:
        raise SkillgateError(error.format_message().replace("'--", "the input '")) from error

    commit = base.of_event(job)
    measures = mode != Mode.REPLAY
    return Request(
        base=commit,
        head="HEAD" if commit else None,
        all=job.is_on("all") or not commit,
        mode=Mode(mode),
        shard=given["shard"],
        flags={name: given[name] for name in ("runner", "model", "max_runs", "max_cost")},
        save=measures,
        save_to=str(recordings) if measures else None,
        in_action=True,
        cache=_cache(job) if measures else None,
    )


def _limits(job: GitHubJob) -> dict[str, str]:
    """max-runs and max-cost. What is set nowhere gets a default under which ten edited skills get their verdicts."""
    chosen = {name: job.given(name) for name in ("max-runs", "max-cost")}
    if chosen["max-runs"] or "max-runs" in job.settings.written:
        return chosen
    chosen["max-runs"] = str(settings.SPENDING_LIMIT)
    if not chosen["max-cost"] and "max-cost" not in job.settings.written:
        chosen["max-cost"] = str(_MOST_DOLLARS)
    return chosen


def _ways_out_with_no_key(job: GitHubJob, request: Request, exit_code: int) -> list[Note]:
    """What its author and a maintainer can do about a pull request that fails in a job with no secrets."""
    has_no_secrets = job.is_from_a_fork or (job.is_dependabots and not logins.has_login(job))
    if not exit_code or not job.pull_request or not request.base or not has_no_secrets:
        return []
    origin = "comes from a fork" if job.is_from_a_fork else "is Dependabot's"
    why = f"This pull request {origin}, so its job has no key and can only replay recordings."
    if exit_code == FAILED:
        why += " What is refused below has to be mended first."

    number = int(job.pull_request["number"])
    address = shlex.quote(f"{job.server}/{job.repository_name}")
    # A new clone has no hook for the branch to turn on, and no private file for it to read.
    maintainers = [f"gh repo clone {address} pull-{number}", f"cd pull-{number}", f"gh pr checkout {number}"]
    authors = []
    commit = base.on_the_branch(job, request.base)
    if not commit:
        # The branch is behind, and has to take the base in first.
        commit = request.base
        maintainers.append(f"git merge --no-edit {commit[:12]}")
        authors.append(f"git pull --no-rebase --no-edit {address} {commit}")
    record = commands.skillgate("record", commands.agent_flags(request.flags), commands.base_flag(commit))

    then = "then commit the files that it names, and push"
    takes_pushes = not job.is_from_a_fork or job.pull_request.get("maintainer_can_modify", True)
    condition = "" if takes_pushes else ", once the author allows edits by maintainers,"
    return [
        Note(why),
        Note(
            f"Its author, with an agent at hand, can run this on the branch, {then}:", " && ".join([*authors, record])
        ),
        Note(f"Or a maintainer can{condition} run this, {then}:", " && ".join([*maintainers, record])),
    ]


def _comment(job: GitHubJob, found: Result | str) -> None:
    """Put the job's result, or its error, into the pull request's comment.

    An error only takes the place of an earlier verdict, as the pull request may touch no skill.
    """
    if not job.is_on("comment") or not job.pull_request:
        return
    # Its client is installed only for a job that comments.
    from skillgate.action.comment import publish

    folder = os.path.normpath(job.given("working-directory"))
    inputs = [job.given("runner"), job.given("model"), "" if folder == "." else folder]
    sender = comment.Sender(
        job.name, job.cell, job.shard, ", ".join(filter(None, inputs)), job.pull_request["head"]["sha"]
    )
    if isinstance(found, str):
        publish(job, sender, comment.share_of_error(found, sender), may_create=False)
    else:
        publish(job, sender, comment.share_of(found, sender))


def main() -> int:
    ready_the_process()
    try:
        return {"prepare": prepare, "check": check}[sys.argv[1]](GitHubJob())
    except Stopped as stopped:
        code = 128 + int(stopped.args[0])
    except (SkillgateError, OSError) as error:
        annotate("error", str(error))
        code = error.exit_code if isinstance(error, SkillgateError) else USAGE
    except Exception as error:
        report_crash(error)
        code = USAGE
    set_outputs({"exit-code": code})
    return code


if __name__ == "__main__":
    sys.exit(main())
