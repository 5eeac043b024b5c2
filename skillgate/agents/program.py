"""The base of the runners that start an agent's own program. Each says how to stage, what to run, and how to read."""

import asyncio
import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from skillgate.agents import launch, logins
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure
from skillgate.agents.events import event_of
from skillgate.agents.process import Process
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Caveat, Entries, OnHunch, Run
from skillgate.agents.runner import timed_out
from skillgate.agents.staging import write_workspace
from skillgate.agents.throttle import Throttle
from skillgate.agents.tokens import Report, Tokens, usage_of
from skillgate.encoding import decode
from skillgate.evals.prompts import NO_CONTEXT, NO_WORKSPACE, Context, Dialogue, Workspace
from skillgate.redaction import redact
from skillgate.runners import LOADERS, RUNNERS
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


class Shown(NamedTuple):
    """A skill that the agent lists, and that is not built into it."""

    name: str
    description: str
    path: str
    # Whether an administrator put it there.
    is_managed: bool = False


class Program(ABC):
    """A listing is staged once for each workspace, as a project. Each process runs there, with a private folder."""

    reader: type[Reader]
    variables: launch.Variables
    # The model that is asked for.
    model: str

    def __init__(self, settings: Settings, report: Report) -> None:
        self.settings = settings
        self.path = launch.find(settings.runner)
        # Until the API has answered once, an outage must not hold a commit up.
        self.has_answered = False
        self.caveats: list[Caveat] = []
        self.throttle = Throttle()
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
        """Proof, with no model call, that the agent lists these skills and no foreign one. Raises `NoAnswer`."""

    @abstractmethod
    def thinking(self) -> Mapping[str, Any]:
        """Those of the user's settings that reach a run, and that change how its model thinks."""

    def login_files(self) -> Mapping[Path, Path]:
        """The user's files and folders that a process is lent, by their places in its private folder."""
        return {}

    def resume(self, home: Path, history: Dialogue) -> Sequence[str]:
        """The arguments with which a run follows these turns. Only a runner that `takes_history` is given any."""
        raise NotImplementedError

    def as_text(self, query: str, listing: Entries) -> str:
        """The query in a form that the agent does not act on itself."""
        return query

    def unsafe(self, text: str) -> Failure | None:
        """Why the agent must not be sent this text."""
        return None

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
            agent = await self.preflight(listing)
            self.agents[listing] = agent._replace(settings=_digest(self.thinking()))
        return self.agents[listing]

    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
    ) -> Run | Failure:
        reader = self.reader(watched, listing, is_patient=self.has_answered)
        reader.on_hunch = on_hunch
        return await self.ask(listing, self.as_text(query, listing), reader, context=context)

    async def complete(self, prompt: str) -> str | Failure:
        try:
            if not self.agents:
                # A foreign skill would be sent with this prompt too.
                await self.identify(())
        except NoAnswer as error:
            return error.failure
        if problem := self.unsafe(prompt):
            return problem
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
        context: Context = NO_CONTEXT,
    ) -> Run | Failure:
        # What the API can cache of it. A preflight, which has tools and no skills to watch, asks no model.
        prefix = None
        if reader.has_listing or not has_tools:
            has_query = has_tools and RUNNERS[self.settings.runner].caches_with_the_query
            prefix = (listing, context, text if has_query else "")
        try:
            project = self.project(listing, context.workspace)
            arguments = list(self.command(project, has_tools=has_tools))
            async with self._private_folder() as home:
                if context.history.turns:
                    with _starting():
                        arguments += self.resume(home, context.history)
                ended: Run | Failure = failure(Cause.TIMEOUT)
                try:
                    async with (
                        self.throttle.after_the_first(prefix) as has_begun,
                        self._started(listing, project, home, arguments, text=text) as process,
                    ):
                        ended = await self._read(process, reader, has_begun)
                finally:
                    # A run that is cancelled has been billed too.
                    ended = reader.with_logs(ended, home)
                    for tokens in reader.tokens:
                        self._report(tokens)
        except NoAnswer as error:
            return error.failure
        if isinstance(ended, Failure):
            return ended
        if not reader.tokens:
            # What was not counted must not show as free.
            self._report(Tokens(ended.model))
        self.has_answered = True
        return ended._replace(usage=usage_of(reader.tokens), reply=redact(reader.text, reader.environment))

    async def _read(self, process: Process, reader: Reader, has_begun: Callable[[], None]) -> Run | Failure:
        reader.environment = process.environment
        reader.back_off = self.throttle.back_off
        try:
            async with asyncio.timeout(self.settings.timeout):
                ended = await _first_outcome(process, reader, has_begun)
        except TimeoutError:
            return timed_out(self.settings.timeout)
        if ended:
            await self.wind_down(process, reader)
            return ended
        if process.has_flooded:
            return failure(Cause.CLI_ERROR, "it flooded its output")
        errors = _errors(process)
        return reader.at_the_end(errors) or Died(errors).failure

    async def output(self, listing: Entries, *arguments: str, text: str = "") -> str:
        """Of a command that asks no model. Raises `NoAnswer`, or `Died` if the command fails."""
        project = self.project(listing)
        async with self._private_folder() as home:
            # Not a pipe: Gemini CLI and OpenCode exit before they have written more than one holds.
            with open(home / "output", "w+b") as file:
                async with self._started(listing, project, home, arguments, text=text, output=file) as process:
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

    def expect(self, listing: Entries, shown: Sequence[Shown], *, cap: int | None = None) -> None:
        """Raises `NoAnswer` unless `shown` is this listing. The agent may cut a description after `cap` characters."""
        project = self.project(listing)
        # By path, as a foreign skill can have a staged one's name.
        others = [skill for skill in shown if not Path(skill.path).resolve().is_relative_to(project)]
        self.refuse_foreign(f"{skill.name}, from {skill.path}" for skill in others if not skill.is_managed)
        self.name_managed(skill.name for skill in others)
        descriptions = {skill.name: skill.description for skill in shown}
        for name, entry in self._by_shown_name(listing).items():
            if namesake := next((skill for skill in others if skill.name == name), None):
                raise NoAnswer(failure(Cause.NAME_COLLISION, f"{name}, from {namesake.path}"))
            if name not in descriptions:
                raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, name))
            if " ".join(descriptions[name].split())[:cap] != entry.description[:cap]:
                raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{name} is listed without its description"))

    @staticmethod
    def refuse_foreign(skills: Iterable[str]) -> None:
        """Their text would go to the API, and they could take a query."""
        if named := "; ".join(skills):
            raise NoAnswer(failure(Cause.FOREIGN_SKILL, named))

    def name_managed(self, skills: Iterable[str]) -> None:
        """An administrator's skills compete in daily use too, so they are measured with, and the user is told."""
        names = ", ".join(sorted(set(skills)))
        caveat = Caveat(
            f"{LOADERS[self.settings.runner].title} lists an administrator's skills beside yours: {names}.",
            "They can take a query, and skillgate does not turn them off.",
        )
        if names and caveat not in self.caveats:
            self.caveats.append(caveat)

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
                changes = self.isolate(home, project, listing)
                afterwards.enter_context(logins.lent(self.login_files(), home))
                process = Process(launch.environment(self.variables, changes, home, project))
                afterwards.callback(self.clean_up, process)
                afterwards.push_async_callback(process.end)
                await process.start([self.path, *arguments], folder=str(project), text=text, output=output)
            yield process

    def project(self, listing: Entries, workspace: Workspace = NO_WORKSPACE) -> Path:
        if (listing, workspace) not in self._projects:
            with _starting():
                project = Path(tempfile.mkdtemp(dir=self.scratch), "project")
                project.mkdir()
                self.stage(project, listing)
                write_workspace(workspace, project)
            self._projects[listing, workspace] = project
        return self._projects[listing, workspace]


def _digest(settings: Mapping[str, Any]) -> str:
    """Recordings are committed, so they get no values. `False` and 0 count as set."""
    chosen = {name: value for name, value in settings.items() if value not in (None, "", {})}
    if not chosen:
        return ""
    return hashlib.sha256(json.dumps(chosen, sort_keys=True, default=str).encode()).hexdigest()[:12]


async def _first_outcome(process: Process, reader: Reader, has_begun: Callable[[], None]) -> Run | Failure | None:
    """None if the output ends undecided."""
    while True:
        line = await process.next_line()
        if line is None:
            return None
        ended = reader.feed(event_of(line)) or reader.feed_errors(process.errors)
        if ended:
            return ended
        if reader.models or reader.text or reader.chosen:
            has_begun()
        if reader.on_hunch and (hunch := reader.hunch):
            reader.on_hunch(hunch)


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
