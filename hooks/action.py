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
from skillgate.encoding import decode
from skillgate.errors import SkillgateError
from skillgate.judge.result import Verdict
from skillgate.repo import programs
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder
from skillgate.reports.plain import inert
from skillgate.runners import CLAUDE, RUNNERS, program_variable
from skillgate.skills.names import RECORDINGS
from skillgate.skills.nested import value_at
from skillgate.skills.skill import TRUE_WORDS

_DEPTHS = (50, 1000)
_MOST_DOLLARS = 100
_KEYS = (*(runner.key for runner in RUNNERS.values() if runner.key), "ANTHROPIC_AUTH_TOKEN")
# OpenCode reads the others' keys from PROVIDER_API_KEY.
_PROVIDERS_KEYS = {"google": "GOOGLE_GENERATIVE_AI_API_KEY", "github-copilot": "GITHUB_TOKEN"}
_OAUTH_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_OAUTH_PREFIX = "sk-ant-oat"
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX")
_REPORTS = {"json": "json", "markdown": "md", "sarif": "sarif", "junit": "xml", "html": "html"}


def given(name: str) -> str:
    """One of the Action's inputs, which action.yml passes as variables."""
    return os.environ.get(f"SKILLGATE_{name}", "").strip()


def read_event() -> Any:
    return json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())


def warn(text: str) -> None:
    print(f"::warning title=skillgate::{text}", file=sys.stderr, flush=True)


class Remote:
    """Fetches no more history than a merge base needs."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.head = repository.commit("HEAD")

    def fetch(self, ref: str, depth: int | None) -> str | None:
        """The commit of `ref`, with that much of its history. None is all of it."""
        arguments = ["--", "origin", ref]
        if self.repository.is_shallow():
            how_deep = f"--depth={depth}" if depth else "--unshallow"
            arguments = [how_deep, *arguments, self.head]
        # A checkout that kept no credentials needs the job's token for a private repository.
        is_fetched = self.repository.fetch(*arguments) or self.repository.fetch(*arguments, environment=_login())
        if not is_fetched:
            return None
        return self.repository.find("FETCH_HEAD")

    def merge_base(self, ref: str) -> str | None:
        if tip := self.repository.find(ref):
            base = self.repository.merge_base(tip, self.head)
            if base:
                return base
        for depth in (*_DEPTHS, None):
            tip = self.fetch(ref.removeprefix("origin/"), depth)
            if not tip:
                return None
            if base := self.repository.merge_base(tip, self.head):
                return base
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
    if is_test_merge:
        return remote.merge_base(parents[0])
    return remote.merge_base(f"refs/heads/{request['base']['ref']}")


def _push(remote: Remote, event: Any) -> str | None:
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


def _merge_group(remote: Remote, event: Any) -> str | None:
    return remote.merge_base(event["merge_group"]["base_sha"])


_BASES = {"pull_request": _pull_request, "push": _push, "merge_group": _merge_group}


def comparison() -> list[str]:
    """The flags that say what is checked."""
    event_name = os.environ["GITHUB_EVENT_NAME"]
    if event_name == "pull_request_target":
        raise SkillgateError("pull_request_target does not check out the change. Use pull_request.")
    if not given("BASE") and event_name not in _BASES:
        return ["--all"]
    base = _base(event_name)
    if not base:
        raise SkillgateError(
            f"the base of this {event_name} cannot be fetched, so nothing was checked. "
            "Name one in the base input, or check out with fetch-depth: 0."
        )
    found = ["--base", base, "--head", "HEAD"]
    if given("ALL") == "true":
        found.append("--all")
    return found


def _base(event_name: str) -> str | None:
    with Repository() as repository:
        remote = Remote(repository)
        if given("BASE"):
            return remote.merge_base(given("BASE"))
        return _BASES[event_name](remote, read_event())


def repository_settings() -> settings.Settings:
    return settings.load(Folder(os.getcwd()))


def named_runners() -> tuple[str, ...]:
    """Those of the input."""
    named = tuple(given("RUNNER").replace(",", " ").split())
    if not named:
        return ()
    return settings.Settings().with_flags(runner=named).runners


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
    request = read_event()["pull_request"]
    return bool(value_at(request, "head", "repo", "full_name") != value_at(request, "base", "repo", "full_name"))


def has_login() -> bool:
    """An API key counts only as an input: one in the job's variables may be there for another step."""
    if given("KEY") and given("KEY") == given("TOKEN"):
        # A fork's job has a token too, which Copilot does not take.
        return not _is_from_a_fork()
    if given("KEY") or given("HAS_KEY") == "true":
        return True
    return _has_claude_login() and CLAUDE in runners()


def _has_claude_login() -> bool:
    if os.environ.get(_OAUTH_TOKEN, "").strip():
        return True
    names_a_cloud = any(os.environ.get(name, "").lower() in TRUE_WORDS for name in _CLOUDS)
    # A fork's job has the variable that names a cloud, and no credentials for it.
    return names_a_cloud and not _is_from_a_fork()


def say_why_it_replays() -> None:
    unused = [name for name in (*_KEYS, _OAUTH_TOKEN, *_CLOUDS) if os.environ.get(name)]
    text = "There is no login, so the committed recordings are replayed."
    if unused:
        rule = "Pass a key as the api-key input. A token or a cloud serves the claude runner only, and no fork."
        warn(f"{text} {unused[0]} is not used. {rule}")
    else:
        print(text, file=sys.stderr, flush=True)


def say_who_has_no_key() -> None:
    for name in runners():
        if RUNNERS[name].package and name not in named_runners():
            warn(f"{name} gets no key and is not installed, as the runner input does not name it.")


def key_variable() -> str:
    """By the workflow's choice alone: a pull request's settings must not send a key to another company."""
    runner = RUNNERS[next(iter(named_runners()), CLAUDE)]
    if runner.key:
        return runner.key
    provider, slash, _ = given("MODEL").partition("/")
    if not slash:
        return RUNNERS[CLAUDE].key
    return _PROVIDERS_KEYS.get(provider, re.sub(r"\W", "_", f"{provider.upper()}_API_KEY"))


def environment() -> dict[str, str]:
    variables = {**_installed_programs(), **os.environ, "SKILLGATE_ACTION": "1"}
    variables.pop("SKILLGATE_TOKEN", None)
    key = variables.pop("SKILLGATE_KEY", "").strip()
    is_token = key.startswith(_OAUTH_PREFIX)
    if key and not is_token:
        variables[key_variable()] = key
        return variables
    # Claude Code would prefer it to a token or a cloud.
    variables.pop(RUNNERS[CLAUDE].key, None)
    if is_token:
        if CLAUDE not in runners():
            raise SkillgateError(f"api-key holds a Claude OAuth token, which the {runners()[0]} runner cannot use.")
        variables[_OAUTH_TOKEN] = key
    return variables


def _installed_programs() -> dict[str, str]:
    """The agents that the first step installed, by the variables that name them."""
    found = {}
    for name in named_runners():
        if program := programs.find(name, [f"{os.environ['RUNNER_TEMP']}/skillgate-agents/node_modules/.bin"]):
            found[program_variable(name)] = program
    if program := programs.find(CLAUDE, [f"{sysconfig.get_path('purelib')}/claude_agent_sdk/_bundled"]):
        found[program_variable(CLAUDE)] = program
    return found


def limits() -> dict[str, str]:
    """A job cannot resume, so what is set nowhere gets a default under which ten edited skills get a verdict."""
    chosen = {"max-runs": given("MAX_RUNS"), "max-cost": given("MAX_COST")}
    in_settings = repository_settings().written
    if chosen["max-runs"] or "max-runs" in in_settings:
        return chosen
    chosen["max-runs"] = str(settings.SPENDING_LIMIT)
    if not chosen["max-cost"] and "max-cost" not in in_settings:
        chosen["max-cost"] = str(_MOST_DOLLARS)
    return chosen


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def check() -> int:
    folder = Path(tempfile.mkdtemp(prefix="skillgate-", dir=os.environ["RUNNER_TEMP"]))
    reports = folder / "reports"
    recordings = folder / "recordings"
    recordings.mkdir()
    if has_login():
        mode = given("MODE") or "live"
        say_who_has_no_key()
    else:
        mode = "replay"
        say_why_it_replays()
    command = [sys.executable, "-I", "-m", "skillgate", "check", *comparison(), *flags(mode, reports, recordings)]
    code = subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL).returncode
    hand_over(code, reports, recordings)
    return code


def flags(mode: str, reports: Path, recordings: Path) -> list[str]:
    found = [f"--mode={mode}", "--format=github"]
    found += [f"--report={name}:{reports / f'skillgate.{suffix}'}" for name, suffix in _REPORTS.items()]
    if mode != "replay":
        found.append(f"--record-to={recordings}")
    found += [f"--runner={name}" for name in named_runners()]
    options = {"model": given("MODEL"), "shard": given("SHARD"), **limits()}
    found += [f"--{name}={value}" for name, value in options.items() if value]
    return found


def hand_over(code: int, reports: Path, recordings: Path) -> None:
    """Writes the step's outputs and its summary."""
    if not (reports / "skillgate.json").exists():
        raise SkillgateError("the check did not finish. The log says why.")
    result = json.loads((reports / "skillgate.json").read_bytes())
    outputs = {"exit-code": code, "verdict": worst_verdict(result), "reports": reports, "recordings": "", "drafts": ""}
    if any(recordings.iterdir()):
        outputs["recordings"] = recordings / RECORDINGS
    if any(skill["drafted"] for skill in result["skills"]):
        outputs["drafts"] = recordings
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    append("GITHUB_STEP_SUMMARY", decode((reports / "skillgate.md").read_bytes()))


def worst_verdict(result: Any) -> Verdict:
    verdicts = [Verdict(skill["verdict"]) for skill in result["skills"]]
    if any(finding["severity"] == "error" for finding in result["findings"]):
        verdicts.append(Verdict.INVALID)
    return max(verdicts, key=lambda verdict: verdict.weight, default=Verdict.UNCHANGED)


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
