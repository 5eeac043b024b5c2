"""The `claude` runner: the user's own Claude Code, in a throwaway folder."""

import contextlib
import json
import os
import uuid
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.claude import isolation
from skillgate.agents.claude.stream import ClaudeReader
from skillgate.agents.events import Event, event_of, maps_in, number
from skillgate.agents.network import ANTHROPIC_URL
from skillgate.agents.process import Process
from skillgate.agents.program import Program, without_leading_slash
from skillgate.agents.run import Caveat, Entries, OnHunch, Report, Run
from skillgate.agents.runner import MOST_TURNS
from skillgate.evals.prompts import NO_CONTEXT, USER, Context, Dialogue
from skillgate.settings import Settings
from skillgate.skills.nested import as_map, value_at
from skillgate.skills.skill import Entry

TOOLS = "Skill,Read,Glob,Grep"
FLAGS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
    "--no-session-persistence",
    *("--setting-sources", "project"),
    *("--permission-mode", "dontAsk", "--max-turns", str(MOST_TURNS)),
)
NO_MCP_SERVERS = "--strict-mcp-config"
_MANAGED_SERVERS = Caveat(
    "Claude Code has a managed-mcp.json here, so its servers may load in each run. Their tools are denied.",
    "Only an administrator can turn them off.",
)
_GET_SETTINGS = json.dumps({"type": "control_request", "request_id": "1", "request": {"subtype": "get_settings"}})
# Below this, the agent's token count cannot tell a description from none.
_SHORTEST_VISIBLE = 24


class Claude(Program):
    reader = ClaudeReader
    variables = isolation.GIVEN
    # A script that starts it may print numbers of its own.
    version_pattern = Program.version_pattern + r"(?= \(Claude Code\))"

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._user = isolation.user_settings()
        self._state = isolation.state_variables()
        self._stages: dict[Path, isolation.Stage] = {}
        # The listings that `/context` has shown, and the model and the version under which it did.
        self._confirmed: set[Entries] = set()
        self._identities: set[tuple[str, str]] = set()
        self._has_managed_servers = False

    @classmethod
    def address(cls, model: str | None) -> str:
        return (isolation.environment(isolation.user_settings()) | isolation.state_variables()).get(ANTHROPIC_URL, "")

    def stage(self, project: Path, listing: Entries) -> None:
        self._stages[project] = isolation.stage(project, listing, self._user, self._state)

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        return isolation.environment(self._user)

    def thinking(self) -> Mapping[str, Any]:
        return isolation.thinking(self._user, self._state)

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        stage = self._stages[project]
        tools = TOOLS if has_tools else ""
        command = [*FLAGS, "--tools", tools, "--settings", str(stage.settings)]
        if not self._has_managed_servers:
            command.append(NO_MCP_SERVERS)
        for plugin in stage.plugins:
            command += ["--plugin-dir", str(plugin)]
        if self.settings.model:
            command += ["--model", self.settings.model]
        return command

    def resume(self, home: Path, history: Dialogue) -> Sequence[str]:
        """Writes a log with the turns' words alone. One from a pull request could hold settings and attachments."""
        shared = {"sessionId": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
        lines = []
        parent = None
        for role, text in history.turns:
            content = text if role == USER else [{"type": "text", "text": text}]
            own = str(uuid.uuid4())
            message = {"role": role, "content": content}
            lines.append(json.dumps({"type": role, "uuid": own, "parentUuid": parent, "message": message, **shared}))
            parent = own
        log = home / "history.jsonl"
        log.write_text("\n".join([*lines, ""]))
        return ["--resume", str(log)]

    def as_text(self, query: str, listing: Entries) -> str:
        """With a leading slash it would be a command, or be sent without the listing."""
        return without_leading_slash(query)

    async def preflight(self, listing: Entries) -> None:
        # A skill of that name would take the command's place. It is left to each run's own list of skills.
        provable = tuple(entry for entry in listing if "context" not in (entry.own_name, entry.alias))
        if provable != listing:
            await self.identify(provable)
            return
        shown, plugins = await self._context(listing)
        for entry in listing:
            _expect(entry, shown)
        staged = [(name, _source_of(entry)) for entry in listing for name in _spellings(entry)]
        others = [(str(skill.get("name")), skill.get("source")) for skill in shown]
        others = [skill for skill in others if skill not in staged]
        managed_plugins: set[str] = set()
        if any(source == "plugin" for _, source in others):
            managed_plugins = await self._managed_plugins(listing, plugins)
        managed, foreign = [], []
        for name, source in others:
            if source == "policySettings" or (source == "plugin" and name.partition(":")[0] in managed_plugins):
                managed.append(name)
            elif source not in ("built-in", "bundled"):
                foreign.append(f"{name}, from {source}")
        self.refuse_foreign(foreign)
        self.name_managed(managed)
        self._confirmed.add(listing)

    async def _context(self, listing: Entries) -> tuple[list[Event], list[Event]]:
        """The skills and the plugins that a run would have. `/context` shows them without calling the model."""
        reader = ClaudeReader(())
        ended = await self.ask(listing, "/context", reader)
        if reader.has_managed_servers and not self._has_managed_servers:
            # It refuses the flag there. That file keeps the user's own servers out, as the flag would.
            self._has_managed_servers = True
            self.caveats.append(_MANAGED_SERVERS)
            return await self._context(listing)
        model, _ = reader.started_as
        if not reader.result or not model:
            raise NoAnswer(ended if isinstance(ended, Failure) else failure(Cause.CLI_ERROR, "it named no model"))
        if reader.skills is None:
            if reader.result.get("is_error") and isinstance(ended, Failure):
                raise NoAnswer(ended)
            raise NoAnswer(failure(Cause.CLI_ERROR, "/context did not show its skills"))
        self.model = model
        self._identities.add((model, self.version))
        return reader.skills, reader.plugins

    async def _managed_plugins(self, listing: Entries, loaded: Sequence[Event]) -> set[str]:
        """The names of the loaded plugins that an administrator's policy turns on.

        A policy comes from a file, the system or a server, so the agent is asked. That calls no model.
        """
        command = [*self.command(self.project(listing), has_tools=False), "--input-format", "stream-json"]
        answer = await self.output(listing, *command, text=f"{_GET_SETTINGS}\n")
        events = map(event_of, answer.encode().splitlines())
        sources = [found for event in events for found in maps_in(value_at(event, "response", "response", "sources"))]
        policy = next((found.get("settings") for found in sources if found.get("source") == "policySettings"), None)
        enabled = as_map(value_at(policy, "enabledPlugins"))
        listed = str(value_at(policy, "env", "CLAUDE_CODE_PLUGIN_DIRS") or "").split(os.pathsep)
        folders = {_real(folder) for folder in listed if folder}
        return {
            str(plugin.get("name"))
            for plugin in loaded
            if enabled.get(str(plugin.get("source"))) or _real(str(plugin.get("path"))) in folders
        }

    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
    ) -> Run | Failure:
        reader = ClaudeReader(watched, listing, is_patient=self.has_answered, is_listed=listing in self._confirmed)
        ended = await self.ask(listing, self.as_text(query, listing), reader, context, on_hunch)
        if isinstance(ended, Run) and self._identities - {reader.started_as}:
            return failure(Cause.CONTEXT_CHANGED)
        return ended

    def clean_up(self, process: Process) -> None:
        """Claude Code registers each process in the user's home, and a killed one cannot take that back."""
        sessions = isolation.config_folder() / "sessions"
        for pid in process.pids:
            for leftover in [sessions / f"{pid}.json", *sessions.glob(f"{pid}.*.key")]:
                with contextlib.suppress(OSError):
                    leftover.unlink()


def _expect(entry: Entry, shown: Sequence[Event]) -> None:
    """Raises `NoAnswer` unless this entry is among the skills that `/context` has shown."""
    name = entry.listed_name
    namesakes = [skill for skill in shown if skill.get("name") in _spellings(entry)]
    if not namesakes:
        raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, name))
    sources = [skill.get("source") for skill in namesakes]
    if _source_of(entry) not in sources:
        raise NoAnswer(failure(Cause.NAME_COLLISION, f"{name}, from {sources[0]}"))
    # `/context` gives no text, but a count of its tokens.
    tokens_of_the_name = len(name) / 3 + 1
    tokens = max(number(skill, "tokens") for skill in namesakes)
    if len(entry.text) >= _SHORTEST_VISIBLE and tokens <= tokens_of_the_name:
        raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{name} is listed without its description"))


def _spellings(entry: Entry) -> tuple[str, str]:
    return entry.listed_name, entry._replace(mounted_as=entry.declared_name).listed_name


def _source_of(entry: Entry) -> str:
    return "plugin" if entry.plugin else "projectSettings"


def _real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
