"""The `opencode` runner: the user's own OpenCode, with a home of its own. Permissions are its only barrier."""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from skillgate.agents import staging
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import Event, parsed
from skillgate.agents.program import Program
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Entries, Run
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.signs import failure_in, unfinished
from skillgate.agents.tokens import Report, Tokens, number
from skillgate.settings import Settings
from skillgate.skills.nested import as_list, as_map, value_at

# `--title` spares the model call that names the conversation. Only the log shows a retry, or an unknown model.
_FLAGS = ("run", "--format", "json", "--pure", "--title", "skillgate", "--print-logs", "--log-level", "ERROR")
_BUILT_IN = ("customize-opencode",)
_TOOLS = {"skill", "read", "glob", "grep"}
_OFF = ("PROJECT_CONFIG", "EXTERNAL_SKILLS", "CLAUDE_CODE", "AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")
_KEPT = ("OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT", "OPENCODE_MODELS_PATH")
_FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
_CONFIG_FILES = ("config.json", "opencode.json", "opencode.jsonc")
_BY_NAME = {
    "ProviderAuthError": Cause.AUTH,
    "ContentFilterError": Cause.REFUSAL,
    "MessageOutputLengthError": Cause.MAX_TOKENS,
    "APIError": Cause.CONNECTION,
}


class Stream(Reader):
    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        self._finish: object = None
        self._unexplained: Failure | None = None

    def feed(self, event: Event) -> Run | Failure | None:
        kind, part = event.get("type"), as_map(event.get("part"))
        if kind == "step_start":
            self._finish = None
        elif kind == "text":
            self.text = str(part.get("text", ""))
        elif kind == "tool_use":
            return self._tool_use(part)
        elif kind == "step_finish":
            return self._step_finish(part)
        elif kind == "error":
            return self._error(as_map(event.get("error")))
        return None

    def _tool_use(self, part: Event) -> Run | Failure | None:
        state = as_map(part.get("state"))
        if part.get("tool") == "skill":
            self.call(value_at(state, "input", "name"), has_loaded=state.get("status") == "completed")
        elif part.get("tool") == "read":
            self.read_file(value_at(state, "input", "filePath"))
        self.is_count_pending = True
        return self.hit()

    def _step_finish(self, part: Event) -> Run | Failure | None:
        self.is_count_pending = False
        self._finish = part.get("reason")
        self.tokens.append(_tokens(part.get("tokens")))
        # After a reason that it does not know, it would ask again without end.
        if problem := unfinished(self._finish):
            return problem
        return self.run() if self._finish == "tool-calls" and len(self.tokens) >= MOST_TURNS else None

    def _error(self, error: Event) -> Failure | None:
        name, status = str(error.get("name")), value_at(error, "data", "statusCode")
        message = str(value_at(error, "data", "message") or name)
        if isinstance(status, int):
            return failure_in(message, {}, status)
        if name in _BY_NAME:
            return failure(_BY_NAME[name], message)
        self._unexplained = failure(Cause.CLI_ERROR, message)
        return None

    def feed_errors(self, errors: str) -> Failure | None:
        failures = re.findall(r'message="stream error".* error\.error="(.*)"', errors)
        if not failures:
            return None
        problem = failure_in(failures[-1], {"connect": Cause.CONNECTION})
        return problem if self.gives_up_on(problem, len(failures)) else None

    def at_the_end(self, errors: str) -> Run | Failure | None:
        """It has no closing event."""
        if self._unexplained:
            return failure(Cause.MODEL_NOT_FOUND) if "ModelNotFound" in errors else self._unexplained
        if self._finish == "stop":
            return self.answer()
        return failure(Cause.CLI_ERROR, f"it ended with {self._finish}") if self._finish else None


def _tokens(counts: Any) -> Tokens:
    """The stream names no model."""
    read, written = number(counts, "cache", "read"), number(counts, "cache", "write")
    output = number(counts, "output") + number(counts, "reasoning")
    return Tokens("", number(counts, "input") + read + written, output, read, written)


class OpenCode(Program):
    reader = Stream

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, lambda tokens: report(tokens._replace(model=self.model)))
        self._is_confined = False
        self._user = _user_config()
        own = value_at(self._user, "agent", "build", "model") or self._user.get("model")
        # With none named, it would send the queries to a free hosted model.
        self.model = str(settings.model or own or _last_used_model())
        if "/" not in self.model:
            raise NoAnswer(failure(Cause.NO_MODEL, "opencode needs one as PROVIDER/MODEL"))

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_repository(project)
        for entry in listing:
            staging.write_stub(entry, project / ".opencode/skills")
        # The catalog of models and the ripgrep that it has fetched.
        if not (self.scratch / "cache").exists():
            staging.link(_real("CACHE"), self.scratch / "cache/opencode", ("models.json", "bin/rg"))

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        folder = home / ".config/opencode"
        staging.write(folder / "opencode.json", self._config(project, listing))
        # Without these two, each start installs its plugin SDK.
        staging.write(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
        (folder / "node_modules").mkdir()
        staging.link(_real("DATA"), home / ".local/share/opencode", ["auth.json"])
        staging.link(Path.home(), home, staging.CLOUD_LOGINS)
        return {
            **dict.fromkeys(name for name in os.environ if name.startswith("OPENCODE_") and name not in _KEPT),
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _OFF},
            **{f"XDG_{kind}_HOME": str(home / place) for kind, place in _FOLDERS.items()},
            **dict.fromkeys(("HOME", "USERPROFILE"), str(home)),
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            "OPENCODE_DB": ":memory:",
        }

    def _config(self, project: Path, listing: Entries) -> dict[str, Any]:
        # The last rule that matches wins. With "*" last, the model has no tools, and every run is a clean miss.
        skills = {"*": "allow"} | dict.fromkeys(staging.unless_listed(_BUILT_IN, listing), "deny")
        return {
            "permission": {"*": "deny", "read": "allow", "glob": "allow", "grep": "allow", "skill": skills},
            "skills": {"paths": [str(project / ".opencode/skills")]},
            "share": "disabled",
            "snapshot": False,
            "model": self.model,
            "enabled_providers": [self.model.partition("/")[0]],
            "provider": as_map(self._user.get("provider")),
        }

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return (*_FLAGS, "--model", self.model)

    async def preflight(self, listing: Entries) -> Agent:
        if not self._is_confined:
            await self._prove_confinement()
        agent = await self.agent()
        skills = map(as_map, as_list(parsed(await self.output(listing, "debug", "skill", "--pure"))))
        self.expect(listing, {str(skill.get("name")): str(skill.get("description")) for skill in skills})
        return agent

    async def _prove_confinement(self) -> None:
        """An administrator's rules come after ours."""
        tools = as_map(as_map(parsed(await self.output((), "debug", "agent", "build", "--pure"))).get("tools"))
        if not tools.get("skill"):
            raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, "it had no skill tool"))
        if others := [name for name, is_on in tools.items() if is_on and name not in _TOOLS]:
            raise NoAnswer(failure(Cause.NO_SANDBOX, f"its model could use {', '.join(others)}"))
        self._is_confined = True


def _real(kind: str) -> Path:
    return Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / _FOLDERS[kind], "opencode")


def _user_config() -> dict[str, Any]:
    """Later ones win. The repository's own is a pull request's, and is never read."""
    folders = [_real("CONFIG"), Path.home() / ".opencode", *_named("OPENCODE_CONFIG_DIR")]
    files = [folder / name for folder in folders for name in _CONFIG_FILES]
    files[len(_CONFIG_FILES) : len(_CONFIG_FILES)] = _named("OPENCODE_CONFIG")
    config: dict[str, Any] = {}
    for file in files:
        config = _merged(config, _anchored(staging.user_config(file), file.parent))
    try:
        return _merged(config, as_map(staging.commented_json(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))))
    except ValueError as error:
        raise NoAnswer(failure(Cause.BAD_CONFIG, f"OPENCODE_CONFIG_CONTENT: {error}")) from error


def _named(variable: str) -> list[Path]:
    return [Path(os.environ[variable])] if os.environ.get(variable) else []


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    merged = dict(old)
    for key, value in new.items():
        merged[key] = _merged(as_map(old.get(key)), value) if isinstance(value, dict) else value
    return merged


def _anchored(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """`{file:PATH}` counts from the file's folder or from the home, and both will be others."""

    def absolute(found: re.Match[str]) -> str:
        return json.dumps((folder / os.path.expanduser(found[0])).absolute().as_posix())[1:-1]

    return as_map(json.loads(re.sub(r'(?<=\{file:)[^}"]+', absolute, json.dumps(config, ensure_ascii=False))))


def _last_used_model() -> str:
    recent = map(as_map, as_list(staging.user_config(_real("STATE") / "model.json").get("recent")))
    return next((f"{model.get('providerID')}/{model.get('modelID')}" for model in recent), "")


start = OpenCode
