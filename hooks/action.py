"""The Action's second step: find and fetch the base, run the check, and hand the results to the workflow."""

import base64
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from skillgate import settings
from skillgate.changes.snapshots import NOTHING
from skillgate.errors import SkillgateError
from skillgate.judge.result import Verdict
from skillgate.repo.git import Repository
from skillgate.repo.snapshot import Folder
from skillgate.reports.plain import inert

_DEPTHS = (50, 1000)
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


def runner() -> str:
    return given("RUNNER") or settings.load(Folder(os.getcwd())).runner


def environment() -> dict[str, str]:
    variables = {name: value for name, value in os.environ.items() if name not in ("SKILLGATE_TOKEN", "SKILLGATE_KEY")}
    if key := given("KEY"):
        # By the workflow's choice alone: a pull request's settings must not send a key to another company.
        variables["OPENAI_API_KEY" if given("RUNNER") == "openai" else "ANTHROPIC_API_KEY"] = key
        if program := shutil.which("claude", path=Path(sysconfig.get_path("purelib"), "claude_agent_sdk/_bundled")):
            variables.setdefault("SKILLGATE_CLAUDE", program)
    return variables


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def check() -> int:
    folder = Path(tempfile.mkdtemp(prefix="skillgate-", dir=os.environ["RUNNER_TEMP"]))
    reports, recordings = folder / "reports", folder / "recordings"
    recordings.mkdir()
    mode = (given("MODE") or "live") if given("KEY") else "replay"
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
    for name in ("RUNNER", "MODEL", "SHARD", "MAX_RUNS"):
        command += [f"--{name.lower().replace('_', '-')}={given(name)}"] if given(name) else []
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
    }
    append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))
    append("GITHUB_STEP_SUMMARY", (reports / "skillgate.md").read_text(encoding="utf-8"))
    return code


def main() -> int:
    try:
        if sys.argv[1:] == ["runner"]:
            print(runner())
            return 0
        return check()
    except SkillgateError as error:
        print(f"::error title=skillgate::{inert(str(error)).replace('%', '%25')}", file=sys.stderr)
        append("GITHUB_OUTPUT", f"exit-code={error.exit_code}\n")
        return error.exit_code


if __name__ == "__main__":
    sys.exit(main())
