"""The `opencode` runner: the user's own OpenCode, with a home of its own. Permissions are its only barrier."""

import asyncio
import contextlib
import json
import os
import re
import secrets
from base64 import b64encode
from collections.abc import Callable, Collection, Mapping, Sequence
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from skillgate.agents import homes, staging
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import Event, maps_in, number, parsed
from skillgate.agents.network import LOCAL_SERVERS
from skillgate.agents.program import Allowlist, Program, ShownSkill
from skillgate.agents.reader import Reader
from skillgate.agents.run import Entries, Report, Run, Tokens
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.signs import failure_in, unfinished
from skillgate.encoding import decode
from skillgate.redaction import redact
from skillgate.runners import OPENCODE
from skillgate.settings import Settings
from skillgate.skills import built_ins
from skillgate.skills.nested import as_list, as_map, value_at

# `--title` spares the model call that names the conversation. Only the log shows a retry, or an unknown model.
_FLAGS = ("run", "--format", "json", "--pure", "--title", "skillgate", "--print-logs", "--log-level", "ERROR")
_BUILT_IN = built_ins.replaceable(OPENCODE)
_TOOLS = {"skill", "read", "glob", "grep"}
_OFF = ("PROJECT_CONFIG", "EXTERNAL_SKILLS", "CLAUDE_CODE", "AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")
_NEEDED = ("OPENCODE_API_KEY", "OPENCODE_AUTH_CONTENT", "OPENCODE_MODELS_PATH")
_BY_NAME = {
    "ProviderAuthError": Cause.AUTH,
    "ContentFilterError": Cause.REFUSAL,
    "MessageOutputLengthError": Cause.MAX_TOKENS,
    "APIError": Cause.CONNECTION,
}

# Where each XDG_*_HOME is, in a home that does not set it.
_FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
# OpenCode replaces these with the variable's value, and with the file's text. A variable can be part of a path.
_VARIABLE = re.compile(r'\{env:([^}"]+)\}')
_FILE = re.compile(r'\{file:((?:\{env:[^}"]+\}|[^{}"])+)\}')
_CONFIG_FILES = ("config.json", "opencode.json", "opencode.jsonc")

_SECONDS_FOR_THE_SERVER = 60
# Beside its key, a provider may list a host, an account, a region, or AWS's pair of access keys.
_OF_A_KEY = r"API_?KEY|TOKEN|_PAT$"


class OpenCodeReader(Reader):
    """Reads the JSON output, and the log on standard error."""

    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        self._stop_reason: object = None
        # An error whose cause may yet show in the log.
        self._unexplained: Failure | None = None
        self._failed_requests = 0

    def feed(self, event: Event) -> Run | Failure | None:
        part = as_map(event.get("part"))
        match event.get("type"):
            case "step_start":
                self._stop_reason = None
            case "text":
                self.text = str(part.get("text", ""))
            case "tool_use":
                state = as_map(part.get("state"))
                if part.get("tool") == "skill":
                    self.call(value_at(state, "input", "name"), has_loaded=state.get("status") == "completed")
                elif part.get("tool") == "read":
                    self.read_file(value_at(state, "input", "filePath"))
                self.is_count_pending = True
                return self.hit()
            case "step_finish":
                return self._step_finish(part)
            case "error":
                return self._error(as_map(event.get("error")))
        return None

    def _step_finish(self, part: Event) -> Run | Failure | None:
        self.is_count_pending = False
        self._stop_reason = part.get("reason")
        self.tokens.append(_tokens(part.get("tokens")))
        # After a reason that it does not know, it would ask again without end.
        if problem := unfinished(self._stop_reason):
            return problem
        if self._stop_reason == "tool-calls" and len(self.tokens) >= MOST_TURNS:
            return self.run()
        return None

    def _error(self, error: Event) -> Failure | None:
        name = str(error.get("name"))
        status = value_at(error, "data", "statusCode")
        message = str(value_at(error, "data", "message") or name)
        if isinstance(status, int):
            return failure_in(message, {}, status)
        if name in _BY_NAME:
            return failure(_BY_NAME[name], message)
        self._unexplained = failure(Cause.CLI_ERROR, message)
        return None

    def feed_errors(self, errors: str) -> Failure | None:
        messages = re.findall(r'message="stream error".* error\.error="(.*)"', errors)
        if not messages:
            return None
        problem = failure_in(messages[-1], {"connect": Cause.CONNECTION})
        if self.gives_up_on(problem, len(messages)):
            return problem
        if len(messages) > self._failed_requests:
            # The log has no status, so any of them may be a 429.
            self.back_off(None)
        self._failed_requests = len(messages)
        return None

    def at_the_end(self, errors: str) -> Run | Failure | None:
        """It has no closing event."""
        if self._unexplained and "ModelNotFound" in errors:
            return failure(Cause.MODEL_NOT_FOUND)
        if self._unexplained:
            return self._unexplained
        if self._stop_reason == "stop":
            return self.answer()
        if self._stop_reason:
            return failure(Cause.CLI_ERROR, f"it ended with {self._stop_reason}")
        return None


def _tokens(counts: Any) -> Tokens:
    read = number(counts, "cache", "read")
    written = number(counts, "cache", "write")
    return Tokens(
        model="",
        input=number(counts, "input") + read + written,
        output=number(counts, "output") + number(counts, "reasoning"),
        cache_read=read,
        cache_write=written,
    )


class OpenCode(Program):
    reader = OpenCodeReader

    def __init__(self, settings: Settings, report: Report) -> None:
        # Its stream names no model.
        super().__init__(settings, lambda tokens: report(tokens._replace(model=self.model)))
        self.path, self._search_path = homes.past_shims(settings.runner, self.path, settings.timeout)
        self._is_confined = False
        self._user = user_config()
        of_providers = _VARIABLE.findall(json.dumps(self._user.get("provider")))
        self.variables = Allowlist(("OPENCODE_",), (*_NEEDED, *map(str.upper, of_providers)))
        # With none named, it would send the queries to a free hosted model.
        self.model = settings.model or user_model(self._user)
        if "/" not in self.model:
            raise NoAnswer(failure(Cause.NO_MODEL, "opencode needs one as PROVIDER/MODEL"))

    @classmethod
    def address(cls, model: str | None) -> str:
        config = user_config()
        provider = (model or user_model(config)).partition("/")[0]
        url = value_at(config, "provider", provider, "options", "baseURL")
        return _filled_in(str(url or LOCAL_SERVERS.get(provider, "")))

    def stage(self, project: Path, listing: Entries) -> None:
        staging.write_project(project, listing, ".opencode/skills")
        # The catalog of models and the ripgrep that it has fetched.
        if not (self.scratch / "cache").exists():
            for name in ("models.json", "bin/rg"):
                homes.share(_folder("CACHE") / name, self.scratch / "cache/opencode" / name)

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        folder = home / ".config/opencode"
        staging.write(folder / "opencode.json", self._config(project, listing))
        # Without these two, each start installs its plugin SDK.
        staging.write(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
        (folder / "node_modules").mkdir()
        return {
            **{f"OPENCODE_DISABLE_{name}": "1" for name in _OFF},
            **{f"XDG_{kind}_HOME": str(home / place) for kind, place in _FOLDERS.items()},
            **dict.fromkeys(("HOME", "USERPROFILE"), str(home)),
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            "OPENCODE_DB": ":memory:",
            "PATH": self._search_path,
        }

    def login_files(self) -> Mapping[Path, Path]:
        own = homes.under(_folder("DATA"), ["auth.json"], ".local/share/opencode")
        return own | homes.under(Path.home(), homes.CLOUD_LOGINS)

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

    def thinking(self) -> Mapping[str, Any]:
        """The model's own options hold its effort and its budget for thinking. Its provider's hold the login."""
        provider, _, model_id = self.model.partition("/")
        entry = as_map(value_at(self._user, "provider", provider, "models", model_id))
        return as_map(_with_each_text(homes.picked(entry, ("options", "reasoning")), _filled_in))

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return (*_FLAGS, "--model", self.model)

    async def preflight(self, listing: Entries) -> None:
        if not self._is_confined:
            await self._prove_confinement()
        # Our configuration names no URL, so a skill that it has fetched is from an administrator's.
        fetched = self.scratch / "cache/opencode/skills"
        shown = []
        for skill in maps_in(parsed(await self.output(listing, "debug", "skill", "--pure"))):
            name, description, path = (str(skill.get(key)) for key in ("name", "description", "location"))
            if path != "<built-in>":
                shown.append(ShownSkill(name, description, path, is_managed=Path(path).is_relative_to(fetched)))
        self.expect(listing, shown)

    async def _prove_confinement(self) -> None:
        """Raises `NoAnswer` unless the model has the tools that we allow. An administrator's rules come after ours."""
        printed = await self.output((), "debug", "agent", "build", "--pure")
        tools = as_map(value_at(parsed(printed), "tools"))
        if not tools.get("skill"):
            raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, "it had no skill tool"))
        others = [name for name, is_on in tools.items() if is_on and name not in _TOOLS]
        if others:
            raise NoAnswer(failure(Cause.NO_SANDBOX, f"its model could use {', '.join(others)}"))
        self._is_confined = True


def _folder(kind: str) -> Path:
    return Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / _FOLDERS[kind], "opencode")


def user_config() -> dict[str, Any]:
    """The user's configuration, in which later files win. The repository's is a pull request's, and is never read."""
    files = [_folder("CONFIG") / name for name in _CONFIG_FILES]
    if named_file := os.environ.get("OPENCODE_CONFIG"):
        files.append(Path(named_file))
    files += [Path.home() / ".opencode" / name for name in _CONFIG_FILES]
    if named_folder := os.environ.get("OPENCODE_CONFIG_DIR"):
        files += [Path(named_folder, name) for name in _CONFIG_FILES]
    merged: dict[str, Any] = {}
    for file in files:
        merged = _merged(merged, _anchored(homes.user_config(file), file.parent))
    try:
        inline = homes.commented_json(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
    except ValueError as error:
        raise NoAnswer(failure(Cause.BAD_CONFIG, f"OPENCODE_CONFIG_CONTENT: {error}")) from error
    # OpenCode would count its paths from the current folder, where a pull request can put a link to any file.
    return _merged(merged, _anchored(as_map(inline), _folder("CONFIG")))


def user_model(config: dict[str, Any]) -> str:
    """The configured model, or else the one used last. A placeholder that comes to nothing chooses no model."""
    for chosen in (value_at(config, "agent", "build", "model"), config.get("model")):
        name = _filled_in(str(chosen or ""))
        if "\n" in name or redact(name) != name:
            # It would go into reports and recordings.
            raise NoAnswer(failure(Cause.BAD_CONFIG, f"its model, {chosen}, gives a key or several lines, not a name"))
        if name:
            return name
    recent = maps_in(homes.user_config(_folder("STATE") / "model.json").get("recent"))
    return f"{recent[0].get('providerID')}/{recent[0].get('modelID')}" if recent else ""


def _merged(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    merged = old | new
    for key, value in new.items():
        if isinstance(value, dict):
            merged[key] = _merged(as_map(old.get(key)), value)
    return merged


def _anchored(config: dict[str, Any], place: Path) -> dict[str, Any]:
    """Makes each `{file:PATH}` absolute. It counts from the file's folder or from the home, and both will be others."""

    def absolute(found: re.Match[str]) -> str:
        path = place / os.path.expanduser(_with_variables(found[1]))
        return f"{{file:{path.absolute().as_posix()}}}"

    return as_map(_with_each_text(config, lambda text: _FILE.sub(absolute, text)))


def _filled_in(text: str) -> str:
    def content(found: re.Match[str]) -> str:
        try:
            return decode(Path(found[1]).read_bytes(), lossy=True).strip()
        except (OSError, ValueError) as error:
            raise NoAnswer(failure(Cause.BAD_CONFIG, f"{found[0]}: {error}")) from error

    return _FILE.sub(content, _with_variables(text))


def _with_variables(text: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1], ""), text)


def _with_each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(key): _with_each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def key_variables(settings: Settings) -> list[str]:
    """The variables that the model's provider takes its key from. Of several names, a library may read only one."""
    provider = str(settings.model).partition("/")[0]
    names: list[str] = []
    # An OpenCode that does not start is the check's to report.
    with contextlib.suppress(NoAnswer, OSError, HTTPException):
        names = asyncio.run(_ProviderServer(settings).variables_of(provider))
    if len(names) > 1:
        names = [name for name in names if re.search(_OF_A_KEY, name)]
    # A provider of the user's own need not list one.
    return names or [re.sub(r"\W", "_", f"{provider.upper()}_API_KEY")]


class _ProviderServer(OpenCode):
    """Only OpenCode's server tells a provider's variables."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, lambda tokens: None)
        # Without one, any process on the machine could have it run commands.
        self._password = secrets.token_hex()

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        return {**super().isolate(home, project, listing), "OPENCODE_SERVER_PASSWORD": self._password}

    async def variables_of(self, provider: str) -> list[str]:
        arguments = ("serve", "--pure", "--hostname", "127.0.0.1")
        try:
            async with (
                asyncio.timeout(_SECONDS_FOR_THE_SERVER),
                self.private_folder() as home,
                self.started((), self.project(()), home, arguments) as process,
            ):
                while (line := await process.next_line()) is not None:
                    if port := re.search(rb"http://127\.0\.0\.1:(\d+)", line):
                        return self._ask(int(port[1]), provider)
            return []
        finally:
            await self.close()

    def _ask(self, port: int, provider: str) -> list[str]:
        login = b64encode(f"opencode:{self._password}".encode()).decode()
        with contextlib.closing(HTTPConnection("127.0.0.1", port, timeout=_SECONDS_FOR_THE_SERVER)) as connection:
            connection.request("GET", "/provider", headers={"Authorization": f"Basic {login}"})
            listed = maps_in(value_at(parsed(connection.getresponse().read()), "all"))
        return [str(name) for one in listed if one.get("id") == provider for name in as_list(one.get("env"))]
