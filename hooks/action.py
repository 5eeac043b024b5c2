"""The Action's second step: find and fetch the base, run the check, and hand the results to the workflow."""

import base64
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from skillgate import settings
from skillgate.changes.snapshots import NOTHING
from skillgate.cli import crash
from skillgate.errors import SkillgateError
from skillgate.judge.result import Verdict
from skillgate.repo import programs
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder
from skillgate.reports.plain import inert
from skillgate.runners import CLAUDE, RUNNERS, program_variable
from skillgate.skills.skill import TRUE_WORDS

_DEPTHS = (50, 1000)
_MOST_DOLLARS = 100
_KEYS = (*(runner.key for runner in RUNNERS.values() if runner.key), "ANTHROPIC_AUTH_TOKEN")
# OpenCode reads the others' keys from PROVIDER_API_KEY.
_PROVIDERS_KEYS = {"google": "GOOGLE_GENERATIVE_AI_API_KEY", "github-copilot": "GITHUB_TOKEN"}
_OAUTH_TOKEN, _OAUTH_PREFIX = "CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat"
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX")
_REPORTS = {"json": "json", "markdown": "md", "sarif": "sarif", "junit": "xml", "html": "html"}


def given(name: str) -> str:
    return os.environ.get(f"SKILLGATE_{name}", "").strip()


class Remote:
    """Fetches no more history than a merge base needs."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.head = repository.commit("HEAD")

    def fetch(self, ref: str, depth: int | None) -> str | None:
        shallow = self.repository.is_shallow()
        options = [f"--depth={depth}" if depth else "--unshallow"] if shallow else []
        arguments = [*options, "--", "origin", ref, *([self.head] if shallow else [])]
        # A checkout that kept no credentials needs the job's token for a private repository.
        fetched = self.repository.fetch(*arguments) or self.repository.fetch(*arguments, environment=_login())
        return self.repository.find("FETCH_HEAD") if fetched else None

    def merge_base(self, ref: str) -> str | None:
        known = self.repository.find(ref)
        if known and (found := self.repository.merge_base(known, self.head)):
            return found
        for depth in (*_DEPTHS, None):
            tip = self.fetch(ref.removeprefix("origin/"), depth)
            if not tip:
                return None
            if found := self.repository.merge_base(tip, self.head):
                return found
        return None


def _login() -> dict[str, str]:
    credentials = base64.b64encode(f"x-access-token:{given('TOKEN')}".encode()).decode()
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"http.{os.environ.get('GITHUB_SERVER_URL', 'https://github.com')}/.extraheader",
        "GIT_CONFIG_VALUE_0": f"AUTHORIZATION: basic {credentials}",
    }


def _pull_request(remote: Remote, event: Any) -> str | None:
    request = event["pull_request"]
    parents = remote.repository.parents(remote.head)
    # The event's base.sha can lag behind the test merge, and would pull in other people's changes.
    is_test_merge = len(parents) == 2 and parents[1] == request["head"]["sha"]
    return remote.merge_base(parents[0] if is_test_merge else f"refs/heads/{request['base']['ref']}")


def _push(remote: Remote, event: Any) -> str | None:
    default = f"refs/heads/{event['repository']['default_branch']}"
    is_new = not event["before"].strip("0")
    if event["ref"] == default:
        return NOTHING if is_new else remote.merge_base(event["before"])
    # After a rebase, the way from the overwritten commit leads through other people's changes.
    follows_on = not is_new and not event.get("forced")
    return (remote.merge_base(event["before"]) if follows_on else None) or remote.merge_base(default)


def _merge_group(remote: Remote, event: Any) -> str | None:
    return remote.merge_base(event["merge_group"]["base_sha"])


_BASES = {"pull_request": _pull_request, "push": _push, "merge_group": _merge_group}


def comparison() -> list[str]:
    name = os.environ["GITHUB_EVENT_NAME"]
    if name == "pull_request_target":
        raise SkillgateError("pull_request_target does not check out the change. Use pull_request.")
    if not given("BASE") and name not in _BASES:
        return ["--all"]
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    with Repository() as repository:
        remote = Remote(repository)
        base = remote.merge_base(given("BASE")) if given("BASE") else _BASES[name](remote, event)
    if not base:
        raise SkillgateError(
            f"the base of this {name} cannot be fetched, so nothing was checked. "
            "Name one in the base input, or check out with fetch-depth: 0."
        )
    return ["--base", base, "--head", "HEAD", *(["--all"] if given("ALL") == "true" else [])]


def repository_settings() -> settings.Settings:
    return settings.load(Folder(os.getcwd()))


def named_runners() -> tuple[str, ...]:
    """Those of the input."""
    named = tuple(given("RUNNER").replace(",", " ").split())
    return settings.Settings().with_flags(runner=named).runners if named else ()


def runners() -> tuple[str, ...]:
    return named_runners() or repository_settings().runners


def needs() -> list[str]:
    """What the first step installs. A pull request's settings bring no program but Claude Code."""
    if not has_login():
        return []
    packages = [RUNNERS[name].package for name in named_runners() if RUNNERS[name].package]
    return [*packages, *(name for name in runners() if not RUNNERS[name].package)]


def _is_from_a_fork() -> bool:
    if os.environ.get("GITHUB_EVENT_NAME") != "pull_request":
        return False
    request = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())["pull_request"]
    head, base = ((request[side].get("repo") or {}).get("full_name") for side in ("head", "base"))
    return head != base


def has_login() -> bool:
    """An API key counts only as an input: one in the job's variables may be there for another step."""
    if given("KEY") and given("KEY") == given("TOKEN"):
        # A fork's job has a token too, which Copilot does not take.
        return not _is_from_a_fork()
    if given("KEY") or given("HAS_KEY") == "true":
        return True
    has_token = bool(os.environ.get(_OAUTH_TOKEN, "").strip())
    # A fork's job has the variable that names a cloud, and no credentials for it.
    has_cloud = any(os.environ.get(name, "").lower() in TRUE_WORDS for name in _CLOUDS) and not _is_from_a_fork()
    return (has_token or has_cloud) and CLAUDE in runners()


def say_why_it_replays() -> None:
    unused = [name for name in (*_KEYS, _OAUTH_TOKEN, *_CLOUDS) if os.environ.get(name)]
    text = "There is no login, so the committed recordings are replayed."
    if unused:
        rule = "Pass a key as the api-key input. A token or a cloud serves the claude runner only, and no fork."
        text = f"::warning title=skillgate::{text} {unused[0]} is not used. {rule}"
    print(text, file=sys.stderr, flush=True)


def say_who_has_no_key() -> None:
    for name in runners():
        if RUNNERS[name].package and name not in named_runners():
            text = f"{name} gets no key and is not installed, as the runner input does not name it."
            print(f"::warning title=skillgate::{text}", file=sys.stderr, flush=True)


def key_variable() -> str:
    """By the workflow's choice alone: a pull request's settings must not send a key to another company."""
    runner = RUNNERS[next(iter(named_runners()), CLAUDE)]
    provider, is_named, _ = given("MODEL").partition("/")
    if runner.key or not is_named:
        return runner.key or RUNNERS[CLAUDE].key
    return _PROVIDERS_KEYS.get(provider, re.sub(r"\W", "_", f"{provider.upper()}_API_KEY"))


def environment() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in ("SKILLGATE_TOKEN", "SKILLGATE_KEY")}
    variables["SKILLGATE_ACTION"] = "1"
    key = given("KEY")
    if key.startswith(_OAUTH_PREFIX):
        if CLAUDE not in runners():
            raise SkillgateError(f"api-key holds a Claude OAuth token, which the {runners()[0]} runner cannot use.")
        variables[_OAUTH_TOKEN] = key
    elif key:
        variables[key_variable()] = key
    if not key or key.startswith(_OAUTH_PREFIX):
        # Claude Code would prefer it to the token.
        variables.pop("ANTHROPIC_API_KEY", None)
    if program := programs.find("claude", [f"{sysconfig.get_path('purelib')}/claude_agent_sdk/_bundled"]):
        variables.setdefault("SKILLGATE_CLAUDE", program)
    for name in named_runners():
        if program := programs.find(name, [f"{os.environ['RUNNER_TEMP']}/skillgate-agents/node_modules/.bin"]):
            variables.setdefault(program_variable(name), program)
    return variables


def limits() -> dict[str, str]:
    """A job cannot resume, so what is set nowhere gets a default under which ten edited skills get a verdict."""
    chosen = {"max-runs": given("MAX_RUNS"), "max-cost": given("MAX_COST")}
    written = repository_settings().written
    unset = [name for name, value in chosen.items() if not value and name not in written]
    if "max-runs" in unset:
        chosen["max-runs"] = str(settings.SPENDING_LIMIT)
    if len(unset) == len(chosen):
        chosen["max-cost"] = str(_MOST_DOLLARS)
    return chosen


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def check() -> int:
    folder = Path(tempfile.mkdtemp(prefix="skillgate-", dir=os.environ["RUNNER_TEMP"]))
    reports, recordings = folder / "reports", folder / "recordings"
    recordings.mkdir()
    mode = given("MODE") or "live"
    if not has_login():
        mode = "replay"
        say_why_it_replays()
    else:
        say_who_has_no_key()
    command = [
        sys.executable,
        "-I",
        "-m",
        "skillgate",
        "check",
        *comparison(),
        f"--mode={mode}",
        "--format=github",
    ]
    command += [f"--report={name}:{reports / f'skillgate.{suffix}'}" for name, suffix in _REPORTS.items()]
    command += [f"--record-to={recordings}"] if mode != "replay" else []
    command += [f"--runner={name}" for name in named_runners()]
    options = {"model": given("MODEL"), "shard": given("SHARD"), **limits()}
    command += [f"--{name}={value}" for name, value in options.items() if value]
    code = subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL).returncode
    if not (reports / "skillgate.json").exists():
        raise SkillgateError("the check did not finish. The log says why.")
    result = json.loads((reports / "skillgate.json").read_bytes())
    verdicts = [Verdict(skill["verdict"]) for skill in result["skills"]]
    verdicts += [Verdict.INVALID for found in result["findings"] if found["severity"] == "error"]
    outputs = {
        "exit-code": code,
        "verdict": max(verdicts, key=lambda verdict: verdict.weight, default=Verdict.UNCHANGED),
        "reports": reports,
        "recordings": recordings / ".skillgate" if any(recordings.iterdir()) else "",
        "drafts": recordings if any(skill["drafted"] for skill in result["skills"]) else "",
    }
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    append("GITHUB_STEP_SUMMARY", (reports / "skillgate.md").read_text(encoding="utf-8"))
    return code


def main() -> int:
    try:
        if sys.argv[1:] == ["needs"]:
            print(*needs())
            return 0
        return check()
    except SkillgateError as error:
        print(f"::error title=skillgate::{inert(str(error)).replace('%', '%25')}", file=sys.stderr)
        append("GITHUB_OUTPUT", f"exit-code={error.exit_code}\n")
        return error.exit_code
    except Exception as error:
        code = crash.report(error)
        append("GITHUB_OUTPUT", f"exit-code={code}\n")
        return code


if __name__ == "__main__":
    sys.exit(main())
