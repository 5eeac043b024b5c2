"""The `claude` runner: the user's own Claude Code, in a throwaway folder."""

import json
import uuid
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.claude import isolation, policy, variables, versions
from skillgate.agents.claude.stream import Stream
from skillgate.agents.events import Event
from skillgate.agents.network import ANTHROPIC_URL
from skillgate.agents.process import Process
from skillgate.agents.program import Program, without_leading_slash
from skillgate.agents.run import Agent, Caveat, Entries, OnHunch, Run
from skillgate.agents.runner import MOST_TURNS
from skillgate.agents.tokens import Report, number
from skillgate.evals.prompts import NO_CONTEXT, USER, Context, Dialogue
from skillgate.settings import Settings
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
# Below this, the agent's token count cannot tell a description from none.
_SHORTEST_VISIBLE = 24


class Claude(Program):
    reader = Stream
    variables = variables.GIVEN

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self._user = isolation.user_settings()
        self._state = isolation.state_variables()
        self._stages: dict[Path, isolation.Stage] = {}
        self._confirmed: set[Entries] = set()
        self._has_managed_servers = False
        # Known from the first preflight, which comes before any run.
        self._version = ""

    def stage(self, project: Path, listing: Entries) -> None:
        self._stages[project] = isolation.stage(project, listing, self._user, self._state)

    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        return isolation.environment(self._user)

    def thinking(self) -> Mapping[str, Any]:
        return isolation.thinking(self._user, self._state)

    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        stage = self._stages[project]
        tools = TOOLS if has_tools else ""
        command = [*FLAGS, "--tools", tools, "--settings", str(self._settings_file(stage))]
        if not self._has_managed_servers:
            command.append(NO_MCP_SERVERS)
        for plugin in stage.plugins:
            command += ["--plugin-dir", str(plugin)]
        if self.settings.model:
            command += ["--model", self.settings.model]
        return command

    def _settings_file(self, stage: isolation.Stage) -> Path:
        if self._version and versions.is_old(self._version):
            return stage.settings_for_old_versions
        return stage.settings

    def resume(self, home: Path, history: Dialogue) -> Sequence[str]:
        """The log is written here, with words alone. One from a pull request could hold settings and attachments."""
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

    def unsafe(self, text: str) -> Failure | None:
        return versions.unsafe(text, self._version)

    async def preflight(self, listing: Entries) -> Agent:
        # A skill of that name would take the command's place. It is left to each run's own list of skills.
        others = tuple(entry for entry in listing if "context" not in (entry.own_name, entry.alias))
        if others != listing:
            return await self.identify(others)
        agent, context = await self._context(listing)
        if not self._version:
            self._version = agent.version
            self.caveats += versions.caveats(self._version)
        # An older agent does not say. Then each run's own list of skills has to do.
        if context.skills is not None:
            for entry in listing:
                _expect(entry, context.skills)
            self._confirmed.add(listing)
        await self._expect_no_others(listing, context)
        return agent

    async def _expect_no_others(self, listing: Entries, context: Stream) -> None:
        if context.skills is None:
            staged = {name for entry in listing for name in _spellings(entry)}
            others = [skill for skill in context.skills_of_plugins if skill["name"] not in staged]
        else:
            sources = [(name, _source_of(entry)) for entry in listing for name in _spellings(entry)]
            others = [skill for skill in context.skills if (skill.get("name"), skill.get("source")) not in sources]
        managed_plugins: set[str] = set()
        if any(skill.get("source") == "plugin" for skill in others):
            command = self.command(self.project(listing), has_tools=False)
            answer = await self.output(listing, *command, *policy.FLAGS, text=policy.QUESTION)
            managed_plugins = policy.managed_plugins(answer, context.plugins)
        managed, foreign = [], []
        for skill in others:
            name, source = str(skill.get("name")), skill.get("source")
            is_of_a_managed_plugin = source == "plugin" and name.partition(":")[0] in managed_plugins
            if source == "policySettings" or is_of_a_managed_plugin:
                managed.append(name)
            elif source not in ("built-in", "bundled"):
                foreign.append(f"{name}, from {source}")
        self.refuse_foreign(foreign)
        self.name_managed(managed)

    async def _context(self, listing: Entries) -> tuple[Agent, Stream]:
        """`/context` shows what the model would be sent, without calling it."""
        stream = Stream(())
        ended = await self.ask(listing, "/context", stream)
        if stream.has_managed_servers and not self._has_managed_servers:
            # It refuses the flag there. That file keeps the user's own servers out, as the flag would.
            self._has_managed_servers = True
            self.caveats.append(_MANAGED_SERVERS)
            return await self._context(listing)
        if stream.result and stream.agent:
            return stream.agent, stream
        if isinstance(ended, Failure):
            raise NoAnswer(ended)
        raise NoAnswer(failure(Cause.CLI_ERROR, "it named no model"))

    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
    ) -> Run | Failure:
        for text in (query, *(turn.content for turn in context.history.turns)):
            if problem := self.unsafe(text):
                return problem
        stream = Stream(watched, listing, is_patient=self.has_answered, is_listed=listing in self._confirmed)
        stream.on_hunch = on_hunch
        ended = await self.ask(listing, self.as_text(query, listing), stream, context=context)
        has_changed = any(stream.agent != agent._replace(settings="") for agent in self.agents.values())
        if has_changed and isinstance(ended, Run):
            return failure(Cause.CONTEXT_CHANGED)
        return ended

    def clean_up(self, process: Process) -> None:
        for pid in process.pids:
            isolation.forget_session(pid)


def _expect(entry: Entry, shown: Sequence[Event]) -> None:
    """Raises `NoAnswer` unless this entry is among the skills that `/context` has shown."""
    name = entry.listed_name
    namesakes = [skill for skill in shown if skill.get("name") in _spellings(entry)]
    if not namesakes:
        raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, name))
    sources = [skill.get("source") for skill in namesakes]
    if _source_of(entry) not in sources:
        raise NoAnswer(failure(Cause.NAME_COLLISION, f"{name}, from {sources[0]}"))
    if _lacks_its_description(entry, namesakes):
        raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{name} is listed without its description"))


def _spellings(entry: Entry) -> tuple[str, str]:
    return entry.listed_name, entry._replace(mounted_as=entry.declared_name).listed_name


def _source_of(entry: Entry) -> str:
    return "plugin" if entry.plugin else "projectSettings"


def _lacks_its_description(entry: Entry, namesakes: Sequence[Event]) -> bool:
    """`/context` gives no text, but a count of its tokens."""
    tokens = max(number(skill, "tokens") for skill in namesakes)
    tokens_of_the_name = len(entry.listed_name) / 3 + 1
    return len(entry.text) >= _SHORTEST_VISIBLE and tokens <= tokens_of_the_name


def address(model: str | None) -> str:
    return (isolation.environment(isolation.user_settings()) | isolation.state_variables()).get(ANTHROPIC_URL, "")


start = Claude
