"""The base of the runners that start an agent's own program. Each says how to stage, what to run, and how to read."""

import asyncio
import contextlib
import os
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO

from skillgate.agents import launch
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import event_of
from skillgate.agents.process import Process
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Caveat, Entries, Run
from skillgate.agents.runner import timed_out
from skillgate.agents.staging import write_workspace
from skillgate.agents.tokens import Report, Tokens, usage_of
from skillgate.encoding import decode
from skillgate.evals.prompts import NO_WORKSPACE, Workspace
from skillgate.redaction import redact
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
        self.path = launch.find(settings.runner)
        # Until the API has answered once, an outage must not hold a commit up.
        self.has_answered = False
        self.caveats: list[Caveat] = []
        self._report = report
        self._projects: dict[tuple[Entries, Workspace], Path] = {}
        self.agents: dict[Entries, Agent] = {}
        self._agent: Agent | None = None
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
    async def preflight(self, listing: Entries) -> Agent:
        """Proof, with no model call, that the agent lists these skills. Raises `NoAnswer`."""

    def as_text(self, query: str, listing: Entries) -> str:
        """The query in a form that the agent does not act on itself."""
        return query

    async def wind_down(self, process: Process, reader: Reader) -> None:
        """Between the outcome and the kill."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_FOR_COUNT):
                while reader.is_count_pending:
                    line = await process.next_line(with_orphans=True)
                    if line is None:
                        return
                    reader.feed(event_of(line))

    def clean_up(self, process: Process) -> None:  # noqa: B027
        """After the kill: remove what the process has left outside its private folder."""

    async def identify(self, listing: Entries) -> Agent:
        if listing not in self.agents:
            self.agents[listing] = await self.preflight(listing)
        return self.agents[listing]

    async def run(
        self, listing: Entries, query: str, watched: Collection[str], workspace: Workspace = NO_WORKSPACE
    ) -> Run | Failure:
        reader = self.reader(watched, listing, is_patient=self.has_answered)
        return await self.ask(listing, self.as_text(query, listing), reader, workspace=workspace)

    async def complete(self, prompt: str) -> str | Failure:
        reader = self.reader((), is_patient=self.has_answered)
        ended = await self.ask((), self.as_text(prompt, ()), reader, has_tools=False)
        if isinstance(ended, Failure):
            return ended
        return reader.text

    async def close(self) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)

    async def ask(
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
            async with self._private_folder() as home:
                async with self._started(listing, project, home, arguments, text=text) as process:
                    ended = await self._read(process, reader)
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

    async def _read(self, process: Process, reader: Reader) -> Run | Failure:
        reader.environment = process.environment
        try:
            async with asyncio.timeout(self.settings.timeout):
                ended = await _first_outcome(process, reader)
        except TimeoutError:
            return timed_out(self.settings.timeout)
        if ended:
            await self.wind_down(process, reader)
            return ended
        if process.has_flooded:
            return failure(Cause.CLI_ERROR, "it flooded its output")
        errors = _errors(process)
        return reader.at_the_end(errors) or Died(errors).failure

    async def output(self, listing: Entries, *arguments: str) -> str:
        """Of a command that asks no model. Raises `NoAnswer`, or `Died` if the command fails."""
        project = self._project(listing)
        async with self._private_folder() as home:
            # Not a pipe: Gemini CLI and OpenCode exit before they have written more than one holds.
            with open(home / "output", "w+b") as file:
                async with self._started(listing, project, home, arguments, output=file) as process:
                    await self._wait_for_success(process)
                file.seek(0)
                return decode(file.read(), lossy=True)

    async def _wait_for_success(self, process: Process) -> None:
        try:
            async with asyncio.timeout(self.settings.timeout):
                code = await process.wait()
        except TimeoutError as error:
            raise NoAnswer(timed_out(self.settings.timeout)) from error
        if code:
            raise Died(_errors(process))

    async def agent(self) -> Agent:
        """With the version that the program prints."""
        if not self._agent:
            version = re.search(r"\d+\.\d+[\w.+-]*\w", await self.output((), "--version"))
            self._agent = Agent(self.model, version[0] if version else "unknown")
        return self._agent

    def expect(self, listing: Entries, shown: Mapping[str, str], *, cap: int | None = None) -> None:
        """`shown` holds the descriptions that the agent lists, by name. It may cut them after `cap` characters."""
        for name, entry in self._by_shown_name(listing).items():
            if name not in shown:
                raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, name))
            if " ".join(shown[name].split())[:cap] != entry.description[:cap]:
                raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{name} is listed without its description"))

    def _by_shown_name(self, listing: Entries) -> dict[str, Entry]:
        entries: dict[str, Entry] = {}
        for entry in listing:
            name = self.reader.shown_name(entry)
            if name in entries:
                raise NoAnswer(failure(Cause.NAME_COLLISION, f"{entries[name].name} and {entry.name} are both {name}"))
            entries[name] = entry
        return entries

    @property
    def scratch(self) -> Path:
        """It lasts as long as the call."""
        if not self._scratch:
            self._scratch = Path(tempfile.mkdtemp(prefix="skillgate-")).resolve()
        return self._scratch

    @contextlib.asynccontextmanager
    async def _private_folder(self) -> AsyncIterator[Path]:
        with _starting():
            home = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield home
        finally:
            # An agent can leave thousands of files, and the other runs must not wait for their removal.
            await asyncio.to_thread(shutil.rmtree, home, ignore_errors=True)

    @contextlib.asynccontextmanager
    async def _started(
        self,
        listing: Entries,
        project: Path,
        home: Path,
        arguments: Sequence[str],
        *,
        text: str = "",
        output: IO[bytes] | None = None,
    ) -> AsyncIterator[Process]:
        async with contextlib.AsyncExitStack() as afterwards:
            with _starting():
                process = Process(launch.environment(self.isolate(home, project, listing), home, project))
                afterwards.callback(self.clean_up, process)
                afterwards.push_async_callback(process.end)
                await process.start([self.path, *arguments], folder=str(project), text=text, output=output)
            yield process

    def _project(self, listing: Entries, workspace: Workspace = NO_WORKSPACE) -> Path:
        if (listing, workspace) not in self._projects:
            with _starting():
                project = Path(tempfile.mkdtemp(dir=self.scratch), "project")
                project.mkdir()
                self.stage(project, listing)
                write_workspace(workspace, project)
            self._projects[listing, workspace] = project
        return self._projects[listing, workspace]


async def _first_outcome(process: Process, reader: Reader) -> Run | Failure | None:
    """None if the output ends undecided."""
    while True:
        line = await process.next_line()
        if line is None:
            return None
        ended = reader.feed(event_of(line)) or reader.feed_errors(process.errors)
        if ended:
            return ended


@contextlib.contextmanager
def _starting() -> Iterator[None]:
    """Turns what goes wrong on the way to a running process into `NoAnswer`."""
    try:
        yield
    except FileExistsError as error:
        raise NoAnswer(failure(Cause.NAME_COLLISION, os.path.basename(error.filename))) from error
    except (OSError, ValueError) as error:
        raise NoAnswer(failure(Cause.CLI_ERROR, f"it could not be started: {error}")) from error


def without_leading_slash(query: str) -> str:
    if query.startswith("/"):
        return f" {query}"
    return query


def _errors(process: Process) -> str:
    return redact(process.errors, process.environment)
