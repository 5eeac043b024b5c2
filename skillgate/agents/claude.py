"""The `claude` runner: the user's own Claude Code, in a throwaway folder."""

import math
import os
import shutil
import tempfile
import threading
from pathlib import Path

from skillgate.agents import isolation
from skillgate.agents.process import Flood, Process
from skillgate.agents.run import MOST_TURNS, Agent, Listing, Outcome, Run, inconclusive, redact
from skillgate.agents.stream import Reader, event_of
from skillgate.errors import Unmeasured
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

TOOLS = "Skill,Read,Glob,Grep"
FLAGS = (
    *("-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
    *("--setting-sources", "project", "--strict-mcp-config"),
    *("--permission-mode", "dontAsk", "--max-turns", str(MOST_TURNS)),
)
# Below this, the agent's token count cannot tell a description from none.
_SHORTEST_VISIBLE = 24
# Seconds of waiting for retries until the API has answered once. An outage must not hold a commit up.
_FIRST_PATIENCE = 5.0


def start(settings: Settings) -> "Claude":
    named = os.environ.get("SKILLGATE_CLAUDE")
    program = shutil.which(named or "claude")
    if not program:
        where = f"SKILLGATE_CLAUDE names {named}, which is no program" if named else "no claude on PATH"
        raise Unmeasured(f"no agent: {where}")
    return Claude(os.path.abspath(program), settings)


class Claude:
    def __init__(self, program: str, settings: Settings) -> None:
        self._program = program
        self._settings = settings
        self._user = isolation.user_settings()
        self._scratch: Path | None = None
        self._stages: dict[Listing, tuple[Path, Path]] = {}
        self._agents: dict[Listing, Agent] = {}
        self._confirmed: set[Listing] = set()
        self._processes: set[Process] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._patience = _FIRST_PATIENCE

    def identify(self, listing: Listing) -> Agent:
        # A skill of that name would take the command's place. It is left to each run's own list of skills.
        if (others := tuple(entry for entry in listing if "context" not in (entry.name, entry.alias))) != listing:
            return self.identify(others)
        if listing not in self._agents:
            # `/context` shows what the model would be sent, without calling it.
            reader = Reader("")
            run = self._ask(listing, "/context", reader)
            if not reader.result or not reader.agent:
                raise Unmeasured(run.explanation)
            # An older agent does not say. Then each run's own list of skills has to do.
            if reader.skills is not None:
                for entry in listing:
                    if problem := _unlisted(entry, reader):
                        raise Unmeasured(problem.explanation)
                self._confirmed.add(listing)
            self._agents[listing] = reader.agent
        return self._agents[listing]

    def run(self, listing: Listing, target: str, query: str) -> Run:
        names = {entry.alias: entry.name for entry in listing if entry.alias}
        names |= {entry.name: entry.name for entry in listing}
        reader = Reader(target, names, listed=listing in self._confirmed, patience=self._patience)
        run = self._ask(listing, _as_text(query), reader)
        if run.outcome is Outcome.INCONCLUSIVE:
            return run
        self._patience = math.inf
        changed = any(reader.agent != agent for agent in [*self._agents.values()])
        return inconclusive("context_changed") if changed else run

    def complete(self, prompt: str) -> str:
        reader = Reader("")
        run = self._ask((), _as_text(prompt), reader, tools="")
        if failure := reader.failure() if reader.result else run:
            raise Unmeasured(failure.explanation)
        return str((reader.result or {}).get("result", ""))

    def _ask(self, listing: Listing, text: str, reader: Reader, *, tools: str = TOOLS) -> Run:
        try:
            process, environment = self._launch(listing, text, tools)
        except FileExistsError as error:
            return inconclusive("name_collision", os.path.basename(error.filename))
        except OSError as error:
            return inconclusive("cli_error", f"it could not be started: {error}")
        try:
            for line in process.lines(self._settings.timeout):
                event = event_of(line)
                if event.get("is_error"):
                    event["result"] = redact(str(event.get("result", "")), environment)
                if run := reader.feed(event):
                    return run
            said = redact(process.errors.decode(errors="replace"), environment)
            return inconclusive("cli_error", said[-200:] or "it ended without a result")
        except TimeoutError:
            return inconclusive("timeout", f"after {self._settings.timeout:g} s")
        except Flood:
            return inconclusive("cli_error", "it flooded its output")
        finally:
            self._end(process)

    def _launch(self, listing: Listing, text: str, tools: str) -> tuple[Process, dict[str, str]]:
        # Under the lock, so that `close` never misses a process or a folder.
        with self._lock:
            if self._closed:
                raise OSError("skillgate is stopping")
            self._scratch = self._scratch or Path(tempfile.mkdtemp(prefix="skillgate-"))
            if listing not in self._stages:
                home = Path(tempfile.mkdtemp(dir=self._scratch))
                self._stages[listing] = isolation.stage(home, listing, self._user)
            folder, settings_file = self._stages[listing]
            command = [self._program, *FLAGS, "--tools", tools, "--settings", str(settings_file)]
            command += ["--model", self._settings.model] if self._settings.model else []
            environment = isolation.environment(self._user, self._scratch)
            process = Process(command, folder=str(folder), environment=environment, text=text)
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


def _as_text(query: str) -> str:
    """With a leading slash it would be a command, or be sent without the listing."""
    return f" {query}" if query.startswith("/") else query


def _unlisted(entry: Entry, reader: Reader) -> Run | None:
    shown = [skill for skill in reader.skills or () if skill.get("name") in (entry.name, entry.alias)]
    if not shown:
        return inconclusive("skill_not_visible", entry.name)
    if all(skill.get("source") != "projectSettings" for skill in shown):
        return inconclusive("name_collision", f"{entry.name}, from {shown[0].get('source')}")
    tokens = max(count if isinstance(count := skill.get("tokens"), int) else 0 for skill in shown)
    if len(entry.text) >= _SHORTEST_VISIBLE and tokens <= len(entry.name) / 3 + 1:
        return inconclusive("skill_not_visible", f"{entry.name} is listed without its description")
    return None
