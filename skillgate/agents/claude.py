"""The `claude` runner: the user's own Claude Code, in a throwaway folder."""

import contextlib
import math
import os
import shutil
import tempfile
import threading
from collections.abc import Collection
from pathlib import Path

from skillgate.agents import isolation
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure, redact
from skillgate.agents.events import event_of
from skillgate.agents.process import Flood, Process
from skillgate.agents.replies import Replies
from skillgate.agents.run import MOST_TURNS, Agent, Entries, Run, callable_names
from skillgate.agents.stream import Reader
from skillgate.agents.tokens import Report, usage_of
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

TOOLS = "Skill,Read,Glob,Grep"
FLAGS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"),
    "--no-session-persistence",
    *("--setting-sources", "project", "--strict-mcp-config"),
    *("--permission-mode", "dontAsk", "--max-turns", str(MOST_TURNS)),
)
# Below this, the agent's token count cannot tell a description from none.
_SHORTEST_VISIBLE = 24
# Seconds of waiting for retries until the API has answered once. An outage must not hold a commit up.
_FIRST_PATIENCE = 5.0
# Seconds that a run whose outcome is known waits for the end of the reply, which holds its count of tokens.
_WAIT_FOR_COUNT = 5.0


def start(settings: Settings, report: Report) -> "Claude":
    named = os.environ.get("SKILLGATE_CLAUDE")
    program = shutil.which(named or "claude")
    if not program:
        where = f"SKILLGATE_CLAUDE names {named}, which is no program" if named else "no claude on PATH"
        raise NoAnswer(Failure(Cause.NO_AGENT, where))
    return Claude(os.path.abspath(program), settings, report)


class Claude:
    def __init__(self, program: str, settings: Settings, report: Report) -> None:
        self._program = program
        self._settings = settings
        self._report = report
        self._user = isolation.user_settings()
        self._scratch: Path | None = None
        self._stages: dict[Entries, isolation.Stage] = {}
        self._agents: dict[Entries, Agent] = {}
        self._confirmed: set[Entries] = set()
        self._processes: set[Process] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._patience = _FIRST_PATIENCE

    def identify(self, listing: Entries) -> Agent:
        # A skill of that name would take the command's place. It is left to each run's own list of skills.
        if (others := tuple(entry for entry in listing if "context" not in (entry.own_name, entry.alias))) != listing:
            return self.identify(others)
        if listing not in self._agents:
            # `/context` shows what the model would be sent, without calling it.
            reader = Reader(())
            ended = self._ask(listing, "/context", reader)
            if not reader.result or not reader.agent:
                raise NoAnswer(ended if isinstance(ended, Failure) else failure(Cause.CLI_ERROR, "it named no model"))
            # An older agent does not say. Then each run's own list of skills has to do.
            if reader.skills is not None:
                for entry in listing:
                    if problem := _unlisted(entry, reader):
                        raise NoAnswer(problem)
                self._confirmed.add(listing)
            self._agents[listing] = reader.agent
        return self._agents[listing]

    def run(self, listing: Entries, query: str, watched: Collection[str]) -> Run | Failure:
        reader = Reader(watched, callable_names(listing), listed=listing in self._confirmed, patience=self._patience)
        ended = self._ask(listing, _as_text(query), reader)
        if isinstance(ended, Failure):
            return ended
        self._patience = math.inf
        changed = any(reader.agent != agent for agent in [*self._agents.values()])
        return failure(Cause.CONTEXT_CHANGED) if changed else ended

    def complete(self, prompt: str) -> str:
        reader = Reader(())
        ended = self._ask((), _as_text(prompt), reader, tools="")
        # With no tools it counts as a failed run, so the stream's own account decides.
        problem = reader.failure() if reader.result else ended
        if isinstance(problem, Failure):
            raise NoAnswer(problem)
        return str((reader.result or {}).get("result", ""))

    def _ask(self, listing: Entries, text: str, reader: Reader, *, tools: str = TOOLS) -> Run | Failure:
        try:
            process, environment = self._launch(listing, text, tools)
        except FileExistsError as error:
            return failure(Cause.NAME_COLLISION, os.path.basename(error.filename))
        except OSError as error:
            return failure(Cause.CLI_ERROR, f"it could not be started: {error}")
        replies = Replies()
        try:
            ended = self._read(process, reader, replies, environment)
        finally:
            self._end(process)
        for tokens in replies.tokens:
            self._report(tokens)
        return ended if isinstance(ended, Failure) else ended._replace(usage=usage_of(replies.tokens))

    def _read(self, process: Process, reader: Reader, replies: Replies, environment: dict[str, str]) -> Run | Failure:
        try:
            for line in process.lines(self._settings.timeout):
                event = event_of(line)
                if event.get("is_error"):
                    event["result"] = redact(str(event.get("result", "")), environment)
                replies.feed(event)
                if ended := reader.feed(event):
                    _wait_for_count(process, replies)
                    return ended
        except TimeoutError:
            return failure(Cause.TIMEOUT, f"after {self._settings.timeout:g} s")
        except Flood:
            return failure(Cause.CLI_ERROR, "it flooded its output")
        said = redact(process.errors.decode(errors="replace"), environment)
        return failure(Cause.CLI_ERROR, said[-200:] or "it ended without a result")

    def _launch(self, listing: Entries, text: str, tools: str) -> tuple[Process, dict[str, str]]:
        # Under the lock, so that `close` never misses a process or a folder.
        with self._lock:
            if self._closed:
                raise OSError("skillgate is stopping")
            self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="skillgate-"))
            if listing not in self._stages:
                home = Path(tempfile.mkdtemp(dir=self._scratch))
                self._stages[listing] = isolation.stage(home, listing, self._user)
            stage = self._stages[listing]
            command = [self._program, *FLAGS, "--tools", tools, "--settings", str(stage.settings)]
            for plugin in stage.plugins:
                command += ["--plugin-dir", str(plugin)]
            command += ["--model", self._settings.model] if self._settings.model else []
            environment = isolation.environment(self._user, self._scratch)
            process = Process(command, folder=str(stage.project), environment=environment, text=text)
            self._processes.add(process)
        return process, environment

    def _end(self, process: Process) -> None:
        process.end()
        for pid in process.pids:
            isolation.forget_session(pid)
        with self._lock:
            self._processes.discard(process)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running = list(self._processes)
        for process in running:
            self._end(process)
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)


def _wait_for_count(process: Process, replies: Replies) -> None:
    lines = process.lines(_WAIT_FOR_COUNT)
    with contextlib.suppress(TimeoutError, Flood, StopIteration):
        while replies.is_count_pending:
            replies.feed(event_of(next(lines)))


def _as_text(query: str) -> str:
    """With a leading slash it would be a command, or be sent without the listing."""
    return f" {query}" if query.startswith("/") else query


def _unlisted(entry: Entry, reader: Reader) -> Failure | None:
    name, spellings = entry.listed_name, (entry.listed_name, entry._replace(mounted_as=entry.declared_name).listed_name)
    shown = [skill for skill in reader.skills or () if skill.get("name") in spellings]
    if not shown:
        return failure(Cause.SKILL_NOT_VISIBLE, name)
    source = "plugin" if entry.plugin else "projectSettings"
    if all(skill.get("source") != source for skill in shown):
        return failure(Cause.NAME_COLLISION, f"{name}, from {shown[0].get('source')}")
    tokens = max(count if isinstance(count := skill.get("tokens"), int) else 0 for skill in shown)
    if len(entry.text) >= _SHORTEST_VISIBLE and tokens <= len(name) / 3 + 1:
        return failure(Cause.SKILL_NOT_VISIBLE, f"{name} is listed without its description")
    return None
