"""The `codex` runner. Codex has no skill tool: its model reads a skill's file through the shell."""

import json
import os
import re
import shlex
import sys
import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from skillgate.agents import homes, staging
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import Event, maps_in, number, parsed
from skillgate.agents.network import LOCAL_SERVERS
from skillgate.agents.program import DEFAULT_MODEL, LOGINS, Allowlist, Died, Program, ShownSkill
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Entries, Report, Run, Tokens
from skillgate.agents.runner import MOST_TURNS, STUB_BODY, change_of_model
from skillgate.agents.signs import failure_in
from skillgate.repo import programs
from skillgate.settings import Settings
from skillgate.skills.nested import as_list, as_map, value_at
from skillgate.skills.skill import FILE_NAME

_CARRIED_OVER = (
    *("model", "model_provider", "model_providers", "openai_base_url", "chatgpt_base_url"),
    *("model_reasoning_effort", "model_verbosity", "model_context_window", "service_tier"),
    *("forced_login_method", "forced_chatgpt_workspace_id"),
)
# Where a provider can name a command that prints its login.
_LOGIN_COMMANDS = (("auth",), ("aws", "credential_export"), ("gateway_oauth", "credential_export"))
_FEATURES_OFF = (
    *("omit_skill_descriptions", "unbounded_connection_retries", "shell_snapshot", "skill_mcp_dependency_install"),
    *("plugins", "apps", "hooks", "image_generation", "view_image", "browser_use", "computer_use"),
)
_CONFIG = {
    "approval_policy": "never",
    "default_permissions": "skillgate",
    "allow_login_shell": False,
    "project_root_markers": [],
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    # A sub-agent's reads are not streamed.
    "agents": {"enabled": False},
    # Over its budget, it cuts every description. skillgate keeps a budget of its own.
    "skills": {"bundled": {"enabled": False}, "max_context_tokens": 10_000},
    # Otherwise the model's commands see the key.
    "shell_environment_policy": {"inherit": "core"},
}
_NEEDED = (
    *LOGINS,
    *("CODEX_CA_CERTIFICATE", "CODEX_OSS_*", "CODEX_*_BASE_URL", "CODEX_*_TOKEN_URL_OVERRIDE"),
    "CODEX_APP_SERVER_LOGIN_*",
)
# What is left of a description of over 1,024 characters.
_CAP = 1021
# In the project, where the model may read them.
_STUBS = ".agents/listed"
_MANAGED = Path("/etc/codex")

_FILE = r"[/\\]+SKILL\.md"
_MARK = re.compile(r"LOADED:(.+?):(?:$|\\)", re.MULTILINE)
# Nothing else that it prints or logs names the model that answered.
_REROUTED = re.compile(r"model rerouted: (?P<asked>\S+) -> (?P<answering>\S+)")
_CAUSES = {
    "Missing environment variable|refresh token": Cause.AUTH,
    "Quota exceeded|with your ChatGPT plan, upgrade": Cause.BILLING,
    "model_not_found|model .*(does not exist|is not supported)": Cause.MODEL_NOT_FOUND,
    "max_output_tokens": Cause.MAX_TOKENS,
    "content_filter": Cause.REFUSAL,
    "high demand": Cause.OVERLOADED,
    "Connection failed|error sending request": Cause.CONNECTION,
    "invalid_request_error": Cause.BAD_REQUEST,
}


class CodexReader(Reader):
    """Reads the output of `exec --json`, and the log."""

    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        self._commands = 0
        # Why a miss could not be trusted.
        self._doubt: Failure | None = None

    def feed(self, event: Event) -> Run | Failure | None:
        kind = event.get("type")
        item = as_map(event.get("item"))
        if item.get("type") == "command_execution":
            return self._command(item, is_done=kind == "item.completed")
        if item.get("type") == "agent_message":
            self.text = str(item.get("text", ""))
            return None
        if rerouted := _REROUTED.match(str(item.get("message"))):
            self.answered_by(rerouted["asked"])
            self.answered_by(rerouted["answering"])
            return change_of_model(self.models)
        message = str(event.get("message"))
        is_a_retry = kind == "error" and message.startswith("Reconnecting")
        if is_a_retry and failure_in(message, _CAUSES).cause.asks_to_back_off:
            self.back_off(None)
        if kind == "turn.failed":
            return failure_in(str(value_at(event, "error", "message")), _CAUSES)
        if kind == "turn.completed":
            self.tokens = [_tokens("", event.get("usage"))]
            return self._doubt or self.answer()
        return None

    def _command(self, item: Event, *, is_done: bool) -> Run | Failure | None:
        output = str(item.get("aggregated_output", ""))
        self._note_reads(str(item.get("command", "")), output)
        # The reply's count is logged while its command runs.
        self.is_count_pending = not is_done
        if is_done:
            self._commands += 1
        if output.startswith("bwrap:"):
            self._doubt = failure(Cause.NO_SANDBOX, output)
        if self.has_chosen_all:
            return self.run()
        if self._commands >= MOST_TURNS:
            return self._doubt or self.run()
        return None

    def _note_reads(self, command: str, output: str) -> None:
        """Notes the skills that a command names or prints. A path in its output is no choice: `find` prints all."""
        printed = set(_MARK.findall(output))
        if self.listing:
            named = [name for name in self.folders if re.search(rf"(?<![\w.-]){re.escape(name)}{_FILE}", command)]
        else:
            named = re.findall(rf"([\w.-]+){_FILE}", command)
            if FILE_NAME in command:
                printed.update(re.findall(r"^name: *[\"']?([\w.-]+)", output, re.MULTILINE))
        unnamed = printed.difference(named)
        if len(unnamed) > 1:
            self._doubt = failure(Cause.AMBIGUOUS, command)
            unnamed = set()
        for folder in [*named, *unnamed]:
            self.read_file(f"{folder}/{FILE_NAME}")

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        """Adds what only the log has: the model, and a command that the sandbox denied."""
        commands: dict[str, str] = {}
        counts = []
        for event in logged(home, ".codex/sessions/**/*.jsonl"):
            payload = as_map(event.get("payload"))
            kind, call = str(payload.get("type")), str(payload.get("call_id"))
            if event.get("type") == "turn_context":
                self.answered_by(payload.get("model"))
            elif event.get("type") == "token_usage_record":
                counts.append(_tokens(str(payload.get("model") or ""), payload.get("usage")))
            elif kind.endswith("_call"):
                commands[call] = str(payload.get("input") or payload.get("arguments"))
            elif kind.endswith("_call_output"):
                self._note_reads(commands.get(call, ""), json.dumps(payload.get("output"), ensure_ascii=False))
        # Where the log has no count, the stream's stands.
        self.tokens = counts or [tokens._replace(model=self.first_model) for tokens in self.tokens]
        if self.has_chosen_all:
            return self.run()
        if isinstance(ended, Failure):
            return ended
        return self._doubt or self.run()


def _tokens(model: str, usage: Any) -> Tokens:
    return Tokens(
        model=model,
        input=number(usage, "input_tokens"),
        output=number(usage, "output_tokens"),
        cache_read=number(usage, "cached_input_tokens"),
        cache_write=number(usage, "cache_write_input_tokens"),
    )


class Codex(Program):
    reader = CodexReader

    def __init__(self, settings: Settings, report: Report) -> None:
        if sys.platform == "win32":
            # Only its elevated sandbox restricts reading, and that takes an administrator to set up.
            reason = "on Windows, Codex's sandbox cannot keep the model from reading your files. Run skillgate in WSL"
            raise NoAnswer(failure(Cause.NO_SANDBOX, reason))
        super().__init__(settings, report)
        self.path, self._search_path = homes.past_shims(settings.runner, self.path, settings.timeout)
        self._config = _user_config()
        self._config["features"] |= dict.fromkeys(_FEATURES_OFF, False)
        if settings.model:
            self._config["model"] = settings.model
        self.model = str(self._config.get("model", DEFAULT_MODEL))
        # The provider may take its key and its headers from variables of any name.
        provider = _provider(self._config)
        named = [provider.get("env_key"), *as_map(provider.get("env_http_headers")).values()]
        self.variables = Allowlist(("CODEX_",), (*_NEEDED, *(name.upper() for name in named if isinstance(name, str))))
        self._readable = [Path(self.path).resolve()]
        self._has_sandbox = False

    @classmethod
    def address(cls, model: str | None) -> str:
        config = _user_config()
        built_in = LOCAL_SERVERS.get(str(config.get("model_provider")))
        return str(_provider(config).get("base_url") or built_in or config.get("openai_base_url") or "")

    def stage(self, project: Path, listing: Entries) -> None:
        for entry in listing:
            # The mark shows in the output of any command that reads the stub.
            staging.write_stub(entry, project / _STUBS, f"LOADED:{entry.own_name}:\n{STUB_BODY}")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        readable = dict.fromkeys((":minimal", str(project), *map(str, self._readable)), "read")
        config = self._config | _CONFIG | {"permissions": {"skillgate": {"filesystem": readable}}}
        staging.write(home / ".codex/config.toml", tomli_w.dumps(config))
        # It reads its home's skills directly. For a project's, each run starts the sandbox a few times for each skill.
        (home / ".agents").mkdir()
        try:
            (home / ".agents/skills").symlink_to(project / _STUBS)
        except OSError:
            # This disk has no links, so they become the project's.
            if (project / _STUBS).exists():
                (project / _STUBS).rename(project / ".agents/skills")
        return {
            "HOME": str(home),
            "CODEX_HOME": str(home / ".codex"),
            # In the sandbox, only the system's own programs can be read.
            "PATH": os.pathsep.join([self._search_path, os.defpath]),
        }

    def login_files(self) -> Mapping[Path, Path]:
        own = homes.under(_folder(), ("auth.json", ".env"), ".codex")
        return own | homes.under(Path.home(), homes.CLOUD_LOGINS)

    def thinking(self) -> Mapping[str, Any]:
        return homes.picked(self._config, ("model_reasoning_effort", "model_verbosity"))

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return "exec", "--json", "--skip-git-repo-check", "-"

    def as_text(self, query: str, listing: Entries) -> str:
        """`$name` would load that skill unasked, with no event. A word joiner, which shows as nothing, stops that."""
        for name in map(self.reader.shown_name, listing):
            query = query.replace(f"${name}", f"$\u2060{name}")
        return query

    async def preflight(self, listing: Entries) -> None:
        if not self._has_sandbox:
            await self._prove_sandbox()
        messages = maps_in(parsed(await self.output(listing, "debug", "prompt-input")))
        prompt = "\n".join(str(part.get("text")) for message in messages for part in maps_in(message.get("content")))
        self.expect(listing, _skills_in(prompt, listing), cap=_CAP)

    async def _prove_sandbox(self) -> None:
        """Raises `NoAnswer` unless the sandbox starts. Without it every command fails, and a run can look clean."""
        errors = await self._sandbox_errors()
        # The sandbox starts the native program again, which a script or a shim on PATH hides. The error names it.
        if native := re.search("^bwrap: execvp (.+): ", errors, re.MULTILINE):
            program = Path(native[1])
            self._readable += filter(Path.exists, (program, program.parent.with_name("codex-path")))
            errors = await self._sandbox_errors()
        if errors:
            raise NoAnswer(failure(Cause.NO_SANDBOX, errors.splitlines()[-1]))
        self._has_sandbox = True

    async def _sandbox_errors(self) -> str:
        try:
            await self.output((), "sandbox", "--", "/bin/sh", "-c", "exit")
        except Died as died:
            return died.errors or "its sandbox does not start"
        return ""


def _skills_in(prompt: str, listing: Entries) -> list[ShownSkill]:
    """The skills that its prompt lists, but for the built-in ones. Each path starts with the short name of a root."""
    roots = dict(re.findall(r"^- `(r\d+)` = `(.*)`$", prompt, re.MULTILINE))
    lines = "".join(re.findall(r"^### Available skills\n((?:- .*\n)+)", prompt, re.MULTILINE))
    # A staged name may hold a colon.
    known = sorted((re.escape(CodexReader.shown_name(entry)) for entry in listing), key=len, reverse=True)
    names = "|".join([*known, ".+?"])
    skills = []
    for name, description, short in re.findall(rf"^- ({names}): (.*)\([a-z ]+: (.*)\)$", lines, re.MULTILINE):
        root, slash, rest = short.partition("/")
        path = roots.get(root, root) + slash + rest
        if "/.codex/skills/.system/" not in Path(path).as_posix():
            # The skills' folder may be a link, as /etc is on macOS.
            is_managed = any(map(Path(path).is_relative_to, (_MANAGED, (_MANAGED / "skills").resolve())))
            skills.append(ShownSkill(name, description, path, is_managed))
    return skills


def _folder() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()


def _user_config() -> dict[str, Any]:
    """What a run keeps of the user's configuration: the model, the provider and the login."""
    user = homes.user_config(_folder() / "config.toml", tomllib.loads)
    kept = homes.picked(user, _CARRIED_OVER)
    kept["features"] = homes.picked(as_map(user.get("features")), ["enable_request_compression"])
    provider = _provider(kept)
    if "base_url" in provider:
        # With its defaults, an outage takes thirty requests to show.
        provider |= {"request_max_retries": 1, "stream_max_retries": 1}
    # A login command gets the user's home and PATH. Only Codex runs it, and the model sees nothing of it.
    theirs = {"HOME": str(Path.home()), "CODEX_HOME": str(_folder()), "PATH": os.pathsep.join(programs.safe_path())}
    export = shlex.join(["export", *(f"{name}={value}" for name, value in theirs.items())])
    for keys in _LOGIN_COMMANDS:
        helper = as_map(value_at(provider, *keys))
        if isinstance(helper.get("command"), str):
            arguments = ["-c", f'{export}; exec "$0" "$@"', helper["command"], *as_list(helper.get("args"))]
            helper |= {"command": "/bin/sh", "args": arguments}
    if auth := as_map(provider.get("auth")):
        # It counts from the configuration's folder. With none, the command would run among a pull request's files.
        auth["cwd"] = str(_folder() / os.path.expanduser(str(auth.get("cwd", "."))))
    return kept


def _provider(config: dict[str, Any]) -> dict[str, Any]:
    return as_map(as_map(config.get("model_providers")).get(str(config.get("model_provider"))))
