"""The `codex` runner. Codex has no skill tool: its model reads a skill's file through the shell."""

import json
import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w

from skillgate.agents import staging
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import Event, parsed
from skillgate.agents.program import DEFAULT_MODEL, Died, Program
from skillgate.agents.reader import Reader, logged
from skillgate.agents.run import Agent, Entries, Run
from skillgate.agents.runner import MOST_TURNS, STUB_BODY, change_of_model
from skillgate.agents.signs import failure_in
from skillgate.agents.tokens import Report, Tokens, number
from skillgate.settings import Settings
from skillgate.skills.nested import as_list, as_map

_CARRIED_OVER = (
    *("model", "model_provider", "model_providers", "openai_base_url", "chatgpt_base_url"),
    *("model_reasoning_effort", "model_verbosity", "model_context_window", "service_tier"),
    *("forced_login_method", "forced_chatgpt_workspace_id"),
)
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
# What is left of a description of over 1,024 characters.
_CAP = 1021
_MARK = re.compile(r"LOADED:(.+?):(?:$|\\)", re.MULTILINE)
# Nothing else that it prints or logs names the model that answered.
_REROUTED = re.compile(r"model rerouted: (?P<asked>\S+) -> (?P<answering>\S+)")
_CAUSES = {
    "Missing environment variable|refresh token": Cause.AUTH,
    "Quota exceeded": Cause.BILLING,
    "usage limit": Cause.RATE_LIMIT,
    "model_not_found|model .*(does not exist|is not supported)": Cause.MODEL_NOT_FOUND,
    "max_output_tokens": Cause.MAX_TOKENS,
    "content_filter": Cause.REFUSAL,
    "high demand": Cause.OVERLOADED,
    "Connection failed|error sending request": Cause.CONNECTION,
    "invalid_request_error": Cause.BAD_REQUEST,
}


class Stream(Reader):
    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        super().__init__(watched, listing, is_patient=is_patient)
        self._commands = 0
        self._doubt: Failure | None = None

    def feed(self, event: Event) -> Run | Failure | None:
        kind, item = event.get("type"), as_map(event.get("item"))
        if item.get("type") == "command_execution":
            return self._command(item, is_done=kind == "item.completed")
        if item.get("type") == "agent_message":
            self.text = str(item.get("text", ""))
        elif rerouted := _REROUTED.match(str(item.get("message"))):
            self.answered_by(rerouted["asked"])
            self.answered_by(rerouted["answering"])
            return change_of_model(self.models)
        elif kind == "turn.failed":
            return failure_in(str(as_map(event.get("error")).get("message")), _CAUSES)
        elif kind == "turn.completed":
            self.tokens = [_tokens("", event.get("usage"))]
            return self._doubt or self.answer()
        return None

    def _command(self, item: Event, *, is_done: bool) -> Run | Failure | None:
        output = str(item.get("aggregated_output", ""))
        self._take(str(item.get("command", "")), output)
        # The reply's count is logged while its command runs.
        self.is_count_pending = not is_done
        self._commands += is_done
        if output.startswith("bwrap:"):
            self._doubt = failure(Cause.NO_SANDBOX, output)
        if self._commands >= MOST_TURNS and not self.has_chosen_all:
            return self._doubt or self.run()
        return self.hit()

    def _take(self, command: str, output: str) -> None:
        """A path in the output is no choice: `find` prints them all."""
        named = self._folders_in(command)
        printed = set(_MARK.findall(output))
        if not self.has_listing and "SKILL.md" in command:
            printed.update(re.findall(r"^name: *[\"']?([\w.-]+)", output, re.MULTILINE))
        unnamed = printed.difference(named)
        if len(unnamed) > 1:
            self._doubt = failure(Cause.AMBIGUOUS, command)
            unnamed = set()
        for folder in [*named, *unnamed]:
            self.read_file(f"{folder}/SKILL.md")

    def _folders_in(self, command: str) -> list[str]:
        if not self.has_listing:
            return re.findall(r"([\w.-]+)[/\\]+SKILL\.md", command)
        return [name for name in self.folders if re.search(rf"(?<![\w.-]){re.escape(name)}[/\\]+SKILL\.md", command)]

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        """A command that the sandbox denied can be missing from the stream, which also names no model."""
        calls: dict[str, str] = {}
        tokens = []
        for event in logged(home, ".codex/sessions/**/*.jsonl"):
            payload = as_map(event.get("payload"))
            kind, call = str(payload.get("type")), str(payload.get("call_id"))
            if event.get("type") == "turn_context":
                self.answered_by(payload.get("model"))
            elif event.get("type") == "token_usage_record":
                tokens.append(_tokens(str(payload.get("model") or ""), payload.get("usage")))
            elif kind.endswith("_call"):
                calls[call] = str(payload.get("input") or payload.get("arguments"))
            elif kind.endswith("_call_output"):
                self._take(calls.get(call, ""), json.dumps(payload.get("output"), ensure_ascii=False))
        self.tokens = tokens or [found._replace(model="".join(self.models[:1])) for found in self.tokens]
        if self.has_chosen_all:
            return self.run()
        return ended if isinstance(ended, Failure) else self._doubt or self.run()


def _tokens(model: str, usage: Any) -> Tokens:
    names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
    return Tokens(model, *(number(usage, name) for name in names))


class Codex(Program):
    reader = Stream

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._real = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        self._config = _carried_over(staging.user_config(self._real / "config.toml", tomllib.loads))
        if settings.model:
            self._config["model"] = settings.model
        self.model = str(self._config.get("model", DEFAULT_MODEL))
        self._readable = [Path(self.path).resolve()]
        self._has_sandbox = False

    def stage(self, project: Path, listing: Entries) -> None:
        for entry in listing:
            staging.write_stub(entry, project / ".agents/skills", f"LOADED:{entry.own_name}:\n{STUB_BODY}")

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        readable = dict.fromkeys((":minimal", str(project), *map(str, self._readable)), "read")
        config = self._config | _CONFIG | {"permissions": {"skillgate": {"filesystem": readable}}}
        staging.write(home / ".codex/config.toml", tomli_w.dumps(config))
        staging.link(self._real, home / ".codex", ("auth.json", ".env"))
        staging.link(Path.home(), home, staging.CLOUD_LOGINS)
        return {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "CODEX_HOME": str(home / ".codex"),
            "CODEX_SQLITE_HOME": None,
            # In the sandbox, only the system's own programs can be read.
            "PATH": os.pathsep.join([os.environ.get("PATH", ""), os.defpath]),
        }

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        return "exec", "--json", "--skip-git-repo-check", "-"

    def as_text(self, query: str, listing: Entries) -> str:
        """`$name` would load that skill unasked, with no event. A word joiner, which shows as nothing, stops that."""
        for name in map(self.reader.shown_name, listing):
            query = query.replace(f"${name}", f"$\u2060{name}")
        return query

    async def preflight(self, listing: Entries) -> Agent:
        agent = await self.agent()
        if not self._has_sandbox:
            await self._prove_sandbox()
        messages = map(as_map, as_list(parsed(await self.output(listing, "debug", "prompt-input"))))
        text = "\n".join(str(as_map(part).get("text")) for found in messages for part in as_list(found.get("content")))
        shown = {}
        for name in map(self.reader.shown_name, listing):
            if line := re.search(rf"^- {re.escape(name)}: (.*)\(file: ", text, re.MULTILINE):
                shown[name] = line[1]
        self.expect(listing, shown, cap=_CAP)
        return agent

    async def _prove_sandbox(self) -> None:
        """Where the sandbox cannot start, every command fails, and a run can still look clean."""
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
        shell = ("cmd", "/c") if os.name == "nt" else ("/bin/sh", "-c")
        try:
            await self.output((), "sandbox", "--", *shell, "exit")
        except Died as died:
            return died.errors or "its sandbox does not start"
        return ""


def _carried_over(user: dict[str, Any]) -> dict[str, Any]:
    config = staging.picked(user, _CARRIED_OVER)
    provider = as_map(as_map(config.get("model_providers")).get(config.get("model_provider", "")))
    if "base_url" in provider:
        # With its defaults, an outage takes thirty requests to show.
        provider |= {"request_max_retries": 1, "stream_max_retries": 1}
    features = staging.picked(as_map(user.get("features")), ["enable_request_compression"])
    return config | {"features": features | dict.fromkeys(_FEATURES_OFF, False)}


start = Codex
