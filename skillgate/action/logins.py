"""Whether a job may measure, which agents it installs for that, and who gets its key."""

import os
import sysconfig

from skillgate.action.job import GitHubJob, annotate
from skillgate.agents.claude.isolation import CLOUDS
from skillgate.agents.opencode import key_variables
from skillgate.cli.output import say
from skillgate.errors import SkillgateError
from skillgate.repo import programs
from skillgate.runners import CLAUDE, RUNNERS, program_variable
from skillgate.settings import Settings
from skillgate.skills.skill import TRUE_WORDS

# Under the job's temporary folder. hooks/action-install has npm fill it.
AGENTS = "skillgate-agents"
_KEYS = (*(runner.key for runner in RUNNERS.values() if runner.key), "ANTHROPIC_AUTH_TOKEN")
_OAUTH_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_OAUTH_PREFIX = "sk-ant-oat"


def has_login(job: GitHubJob) -> bool:
    """Whether the job may measure. An API key counts only as an input: one in a variable may be for another step."""
    if job.is_from_a_fork:
        # Even where the repository or the machine gives it one. The queries are a stranger's.
        return False
    # Dependabot's job has a token, which Copilot does not take, and the name of a cloud with no credentials for it.
    if job.key and job.key == job.token:
        return not job.is_dependabots
    if job.key or job.is_on("has-key"):
        return True
    has_a_cloud = bool(_clouds()) and not job.is_dependabots
    return (has_a_cloud or bool(os.environ.get(_OAUTH_TOKEN, "").strip())) and CLAUDE in job.runners


def _clouds() -> list[str]:
    return [name for name in CLOUDS if os.environ.get(name, "").lower() in TRUE_WORDS]


def say_why_it_replays(job: GitHubJob) -> None:
    unused = ["api-key"] if job.key and job.key != job.token else []
    unused += [name for name in (*_KEYS, _OAUTH_TOKEN) if os.environ.get(name)] + _clouds()
    text = "There is no login, so the committed recordings are replayed."
    if not unused:
        say(text)
    elif job.is_from_a_fork:
        annotate("warning", f"{text} {unused[0]} is not used, as no login serves a fork.")
    else:
        rule = "Pass a key as the api-key input. A token or a cloud serves the claude runner only."
        annotate("warning", f"{text} {unused[0]} is not used. {rule}")


def log_in(job: GitHubJob) -> None:
    """Sets the variables that lead the check to the installed agents, and them to their key."""
    for name in job.runners:
        if RUNNERS[name].package and name not in job.named_runners:
            annotate("warning", f"{name} gets no key and is not installed, as the runner input does not name it.")
    folders = dict.fromkeys(job.named_runners, f"{job.temporary}/{AGENTS}/node_modules/.bin")
    folders[CLAUDE] = f"{sysconfig.get_path('purelib')}/claude_agent_sdk/_bundled"
    for name, folder in folders.items():
        if program := programs.find(name, [folder]):
            os.environ.setdefault(program_variable(name), program)

    is_token = job.key.startswith(_OAUTH_PREFIX)
    if job.key and not is_token:
        os.environ.update(dict.fromkeys(_key_variables(job), job.key))
        return
    # Claude Code would prefer it to a token or a cloud.
    os.environ.pop(RUNNERS[CLAUDE].key, None)
    if is_token:
        if CLAUDE not in job.runners:
            raise SkillgateError(f"api-key holds a Claude OAuth token, which the {job.runners[0]} runner cannot use.")
        os.environ[_OAUTH_TOKEN] = job.key


def _key_variables(job: GitHubJob) -> list[str]:
    """Where the key goes, by the workflow alone: a pull request's settings must not send it to another company."""
    name = next(iter(job.named_runners), CLAUDE)
    if RUNNERS[name].key:
        return [RUNNERS[name].key]
    if not RUNNERS[name].package or "/" not in job.given("model"):
        return [RUNNERS[CLAUDE].key]
    return key_variables(Settings().with_flags(runner=name, model=job.given("model")))
