"""The base of the runners that start an agent's own program. Each says how to stage, what to run, and how to read."""

import contextlib
import os
import re
import shutil
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import event_of
from skillgate.agents.process import Flood, Process
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Caveat, Entries, Run
from skillgate.agents.staging import write_workspace
from skillgate.agents.tokens import Report, Tokens, usage_of
from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.redaction import redact
from skillgate.repo import programs
from skillgate.runners import program_variable
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

# Stands for the one that the agent picks itself, until a reply has named it.
DEFAULT_MODEL = "default"
# Seconds that a run whose outcome is known waits for the count of its tokens.
_WAIT_FOR_COUNT = 5.0


class Died(NoAnswer):
    def __init__(self, errors: str) -> None:
        super().__init__(failure(Cause.CLI_ERROR, errors[-200:] or "it ended without a result"))
        self.errors = errors


class Program(ABC):
    """A listing is staged once for each workspace, as a project. Each process runs there, with a private folder."""

    reader: type[Reader]
    # The model that is asked for.
    model: str

    def __init__(self, settings: Settings, report: Report) -> None:
        self.settings = settings
        self.path = _find(settings.runner)
        # Until the API has answered once, an outage must not hold a commit up.
        self.has_answered = False
        self.caveats: list[Caveat] = []
        self._report = report
        self._projects: dict[tuple[Entries, Workspace], Path] = {}
        self.agents: dict[Entries, Agent] = {}
        self._processes: set[Process] = set()
        self._lock = threading.Lock()
        self._closed = False
        self._scratch: Path | None = None

    @abstractmethod
    def stage(self, project: Path, listing: Entries) -> None:
        """Write the stubs. The folder above `project` is this listing's too."""

    @abstractmethod
    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        """Fill the private folder, and give the variables that differ from the user's. None removes one."""

    @abstractmethod
    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        """The arguments of a run, which reads its query from standard input."""

    @abstractmethod
    def preflight(self, listing: Entries) -> Agent:
        """Proof, with no model call, that the agent lists these skills. Raises `NoAnswer`."""

    def as_text(self, query: str, listing: Entries) -> str:
        """The query in a form that the agent does not act on itself."""
        return query

    def wind_down(self, process: Process, reader: Reader) -> None:
        """Between the outcome and the kill."""
        lines = process.lines(_WAIT_FOR_COUNT, with_orphans=True)
        with contextlib.suppress(TimeoutError, Flood, StopIteration):
            while reader.is_count_pending:
                reader.feed(event_of(next(lines)))

    def identify(self, listing: Entries) -> Agent:
        if listing not in self.agents:
            self.agents[listing] = self.preflight(listing)
        return self.agents[listing]

    def run(
        self, listing: Entries, query: str, watched: Collection[str], workspace: Workspace = NO_WORKSPACE
    ) -> Run | Failure:
        reader = self.reader(watched, listing, is_patient=self.has_answered)
        return self.ask(listing, self.as_text(query, listing), reader, workspace=workspace)

    def complete(self, prompt: str) -> str:
        reader = self.reader((), is_patient=self.has_answered)
        ended = self.ask((), self.as_text(prompt, ()), reader, has_tools=False)
        if isinstance(ended, Failure):
            raise NoAnswer(ended)
        return reader.text

    def ask(
        self,
        listing: Entries,
        text: str,
        reader: Reader,
        *,
        has_tools: bool = True,
        workspace: Workspace = NO_WORKSPACE,
    ) -> Run | Failure:
        try:
            project = self._project(listing, workspace)
            arguments = self.command(project, has_tools=has_tools)
            with self._private_folder() as home:
                with self._started(listing, project, home, arguments, text) as process:
                    ended = self._read(process, reader)
                ended = reader.with_logs(ended, home)
        except NoAnswer as error:
            return error.failure
        for tokens in reader.tokens:
            self._report(tokens)
        if isinstance(ended, Failure):
            return ended
        if not reader.tokens:
            # What was not counted must not show as free.
            self._report(Tokens(ended.model))
        self.has_answered = True
        return ended._replace(usage=usage_of(reader.tokens), reply=redact(reader.text, reader.environment))

    def _read(self, process: Process, reader: Reader) -> Run | Failure:
        reader.environment = process.environment
        try:
            for line in process.lines(self.settings.timeout):
                if ended := reader.feed(event_of(line)) or reader.feed_errors(process.errors):
                    self.wind_down(process, reader)
                    return ended
        except TimeoutError:
            return self._timeout
        except Flood:
            return failure(Cause.CLI_ERROR, "it flooded its output")
        errors = _errors(process)
        return reader.at_the_end(errors) or Died(errors).failure

    @property
    def _timeout(self) -> Failure:
        return failure(Cause.TIMEOUT, f"after {self.settings.timeout:g} s")

    def output(self, listing: Entries, *arguments: str) -> str:
        """Of a command that asks no model. Raises `NoAnswer`, or `Died` if the command fails."""
        # Not a pipe: Gemini CLI and OpenCode exit before they have written more than one holds.
        with self._private_folder() as home, open(home / "output", "w+b") as file:
            with self._started(listing, self._project(listing), home, arguments, "", output=file) as process:
                try:
                    code = process.wait(self.settings.timeout)
                except TimeoutError as error:
                    raise NoAnswer(self._timeout) from error
            if code:
                raise Died(_errors(process))
            file.seek(0)
            return file.read().decode(errors="replace")

    @cached_property
    def agent(self) -> Agent:
        version = re.search(r"\d+\.\d+[\w.+-]*\w", self.output((), "--version"))
        return Agent(self.model, version[0] if version else "unknown")

    def expect(self, listing: Entries, shown: Mapping[str, str], *, cap: int | None = None) -> None:
        """`shown` holds the descriptions that the agent lists, by name. It may cut them after `cap` characters."""
        seen: dict[str, Entry] = {}
        for entry in listing:
            name = self.reader.shown_name(entry)
            if seen.setdefault(name, entry) is not entry:
                raise NoAnswer(failure(Cause.NAME_COLLISION, f"{seen[name].name} and {entry.name} are both {name}"))
        for name, entry in seen.items():
            if name not in shown:
                raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, name))
            if " ".join(shown[name].split())[:cap] != entry.description[:cap]:
                raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{name} is listed without its description"))

    @property
    def scratch(self) -> Path:
        """It lasts as long as the call."""
        if not self._scratch:
            self._scratch = Path(tempfile.mkdtemp(prefix="skillgate-")).resolve()
        return self._scratch

    @contextlib.contextmanager
    def _starting(self) -> Iterator[None]:
        # Under the lock, so that `close` never misses a process or a folder.
        with self._lock:
            try:
                if self._closed:
                    raise OSError("skillgate is stopping")
                yield
            except FileExistsError as error:
                raise NoAnswer(failure(Cause.NAME_COLLISION, os.path.basename(error.filename))) from error
            except (OSError, ValueError) as error:
                raise NoAnswer(failure(Cause.CLI_ERROR, f"it could not be started: {error}")) from error

    @contextlib.contextmanager
    def _private_folder(self) -> Iterator[Path]:
        with self._starting():
            home = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield home
        finally:
            shutil.rmtree(home, ignore_errors=True)

    @contextlib.contextmanager
    def _started(
        self,
        listing: Entries,
        project: Path,
        home: Path,
        arguments: Sequence[str],
        text: str,
        output: IO[bytes] | None = None,
    ) -> Iterator[Process]:
        with self._starting():
            environment = _environment(self.isolate(home, project, listing), home, project)
            command = [self.path, *arguments]
            process = Process(command, folder=str(project), environment=environment, text=text, output=output)
            self._processes.add(process)
        try:
            yield process
        finally:
            self.end(process)

    def _project(self, listing: Entries, workspace: Workspace = NO_WORKSPACE) -> Path:
        with self._starting():
            if (listing, workspace) not in self._projects:
                project = Path(tempfile.mkdtemp(dir=self.scratch), "project")
                project.mkdir()
                self.stage(project, listing)
                write_workspace(workspace, project)
                self._projects[listing, workspace] = project
        return self._projects[listing, workspace]

    def end(self, process: Process) -> None:
        process.end()
        with self._lock:
            self._processes.discard(process)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running = list(self._processes)
        for process in running:
            self.end(process)
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)


def without_leading_slash(query: str) -> str:
    return f" {query}" if query.startswith("/") else query


def _find(runner: str) -> str:
    variable = program_variable(runner)
    named = os.environ.get(variable)
    if named and os.path.dirname(named):
        program = programs.find(named, [os.getcwd()])
    else:
        program = programs.find(named or runner)
    if not program:
        where = f"{variable} names {named}, which is no program" if named else f"no {runner} on PATH"
        raise NoAnswer(Failure(Cause.NO_AGENT, where))
    return os.path.abspath(program)


def _environment(changes: Mapping[str, str | None], home: Path, project: Path) -> dict[str, str]:
    # A killed agent leaves sockets and probes behind, and a stale PWD can win over the real folder.
    temporary = home / "tmp"
    temporary.mkdir()
    places = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)) | {"PWD": str(project)}
    merged = {**os.environ, **changes, **places, "FORCE_COLOR": None}
    # An agent starts programs too, and its folder holds a pull request's files.
    merged["PATH"] = os.pathsep.join(programs.safe_path(merged.get("PATH")))
    merged["NoDefaultCurrentDirectoryInExePath"] = "1"
    return {name: value for name, value in merged.items() if value is not None and not name.startswith("GIT_")}


def _errors(process: Process) -> str:
    return redact(process.errors, process.environment)
