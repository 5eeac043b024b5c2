"""One run of an agent's own program: stage a project, start the program in it, read what it prints, and end it.

Each agent says how to `stage`, how to `isolate`, what its `command` is, how to prove a listing, and which `reader`.
"""

import asyncio
import contextlib
import hashlib
import json
import os
import re
import shutil
import tempfile
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO, Any, NamedTuple

from skillgate.agents import homes
from skillgate.agents.causes import Cause, Failure, NoAnswer, failure, timed_out
from skillgate.agents.events import event_of
from skillgate.agents.process import Process
from skillgate.agents.reader import Reader
from skillgate.agents.run import Agent, Caveat, Entries, OnHunch, Report, Run, Tokens, usage_of
from skillgate.agents.runner import Runner
from skillgate.agents.staging import write_workspace
from skillgate.encoding import decode
from skillgate.evals.prompts import NO_CONTEXT, NO_WORKSPACE, Context, Dialogue, Workspace
from skillgate.redaction import redact
from skillgate.repo import programs
from skillgate.runners import LOADERS, RUNNERS, program_variable
from skillgate.settings import Settings
from skillgate.skills.skill import Entry

# Stands for the one that the agent picks itself, until a reply has named it.
DEFAULT_MODEL = "default"
# A provider's configuration, or a helper, may read a login from a variable of any name.
LOGINS = ("*_KEY", "*_TOKEN")
# Seconds that a run whose outcome is known waits for the count of its tokens.
_WAIT_FOR_COUNT = 5.0


class Allowlist(NamedTuple):
    """Which of the user's variables an agent is given.

    Each release reads new ones, and any may bring skills, plugins, hooks or instructions. So of an agent's own, only
    those that are known to be needed get through. Other programs' all do, as clouds and credential helpers read them.
    """

    own_prefixes: tuple[str, ...]
    # Patterns, as for files.
    needed: tuple[str, ...]

    def allows(self, name: str) -> bool:
        # Windows ignores the case.
        name = name.upper()
        return not name.startswith(self.own_prefixes) or any(fnmatchcase(name, pattern) for pattern in self.needed)

    def among(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: value for name, value in variables.items() if self.allows(name)}


class ShownSkill(NamedTuple):
    """A skill that the agent lists, and that is not built into it."""

    name: str
    description: str
    path: str
    # Whether an administrator put it there.
    is_managed: bool = False


class Died(NoAnswer):
    """The program ended with no result. `errors` is the end of its standard error."""

    def __init__(self, errors: str) -> None:
        super().__init__(failure(Cause.CLI_ERROR, errors[-200:] or "it ended without a result"))
        self.errors = errors


class Program(Runner):
    """A listing is staged once for each workspace, as a project. Each process runs there, with a private folder."""

    reader: type[Reader]
    variables: Allowlist
    # The model that is asked for.
    model: str
    # In what `--version` prints.
    version_pattern = r"\d+\.\d+[\w.+-]*\w"

    def __init__(self, settings: Settings, report: Report) -> None:
        super().__init__(settings, report)
        self.path = _find(settings.runner)
        # Until the API has answered once, an outage must not hold a commit up.
        self.has_answered = False
        # Known from the first call of `identify`.
        self.version = ""
        self._proved: set[Entries] = set()
        self._projects: dict[tuple[Entries, Workspace], Path] = {}
        self._scratch: Path | None = None

    # What each agent says for itself.

    @abstractmethod
    def stage(self, project: Path, listing: Entries) -> None:
        """Writes the stubs. The folder above `project` is this listing's too."""

    @abstractmethod
    def isolate(self, home: Path, project: Path, listing: Entries) -> Mapping[str, str | None]:
        """Fills the private folder, and gives the variables that differ from the user's. None removes one."""

    @abstractmethod
    def command(self, project: Path, *, has_tools: bool) -> Sequence[str]:
        """The arguments of a run, which reads its query from standard input."""

    @abstractmethod
    async def preflight(self, listing: Entries) -> None:
        """Proves, with no model call, that the agent lists these skills and no foreign one. Raises `NoAnswer`."""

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

    async def wind_down(self, process: Process, reader: Reader) -> None:
        """Waits, between the outcome and the kill, for the count of the last reply's tokens."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_FOR_COUNT):
                while reader.is_count_pending and (line := await process.next_line(with_orphans=True)) is not None:
                    reader.feed(event_of(line))

    def clean_up(self, process: Process) -> None:
        """Removes, after the kill, what the process has left outside its private folder."""

    # Before the first run.

    async def identify(self, listing: Entries) -> Agent:
        self.version = self.version or await self._accepted_version()
        if listing not in self._proved:
            await self.preflight(listing)
            self._proved.add(listing)
        # Recordings are committed, so they get a digest and no values. `False` and 0 count as set.
        thinking = {name: value for name, value in self.thinking().items() if value not in (None, "", {})}
        digest = hashlib.sha256(json.dumps(thinking, sort_keys=True, default=str).encode()).hexdigest()[:12]
        return Agent(self.model, self.version, settings=digest if thinking else "")

    async def _accepted_version(self) -> str:
        """Asks the program for its version, and raises `NoAnswer` unless it is known to be new enough."""
        profile = RUNNERS[self.settings.runner]
        found = re.search(self.version_pattern, await self.output((), "--version"))
        if not found:
            if profile.oldest:
                raise NoAnswer(failure(Cause.CLI_ERROR, "it names no version"))
            return "unknown"
        own, oldest = ([int(part) for part in re.findall(r"\d+", text)] for text in (found[0], profile.oldest))
        if own < oldest:
            problem = f"{LOADERS[self.settings.runner].title} {found[0]} is older than {profile.oldest}"
            raise NoAnswer(failure(Cause.OLD_AGENT, f"{problem}; run {profile.update}"))
        return found[0]

    async def output(self, listing: Entries, *arguments: str, text: str = "") -> str:
        """What a command that asks no model prints. Raises `NoAnswer`, or `Died` if the command fails."""
        project = self.project(listing)
        async with self.private_folder() as home:
            # Not a pipe: Gemini CLI and OpenCode exit before they have written more than one holds.
            with open(home / "output", "w+b") as file:
                async with self.started(listing, project, home, arguments, text=text, output=file) as process:
                    try:
                        async with asyncio.timeout(self.settings.timeout):
                            code = await process.wait()
                    except TimeoutError as error:
                        raise NoAnswer(timed_out(self.settings.timeout)) from error
                    if code:
                        raise Died(redact(process.errors, process.environment))
                file.seek(0)
                return decode(file.read(), lossy=True)

    def expect(self, listing: Entries, shown: Sequence[ShownSkill], *, cap: int | None = None) -> None:
        """Raises `NoAnswer` unless `shown` is this listing. The agent may cut a description after `cap` characters."""
        project = self.project(listing)
        # By path, as a foreign skill can have a staged one's name.
        others = [skill for skill in shown if not Path(skill.path).resolve().is_relative_to(project)]
        self.refuse_foreign(f"{skill.name}, from {skill.path}" for skill in others if not skill.is_managed)
        self.name_managed(skill.name for skill in others)
        staged: dict[str, Entry] = {}
        for entry in listing:
            name = self.reader.shown_name(entry)
            if name in staged:
                raise NoAnswer(failure(Cause.NAME_COLLISION, f"{staged[name].name} and {entry.name} are both {name}"))
            staged[name] = entry
        descriptions = {skill.name: skill.description for skill in shown}
        for name, entry in staged.items():
            if namesake := next((skill for skill in others if skill.name == name), None):
                raise NoAnswer(failure(Cause.NAME_COLLISION, f"{name}, from {namesake.path}"))
            if name not in descriptions:
                raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, name))
            if " ".join(descriptions[name].split())[:cap] != entry.description[:cap]:
                raise NoAnswer(failure(Cause.SKILL_NOT_VISIBLE, f"{name} is listed without its description"))

    @staticmethod
    def refuse_foreign(skills: Iterable[str]) -> None:
        """Raises `NoAnswer` if there are any. Their text would go to the API, and they could take a query."""
        if named := "; ".join(skills):
            raise NoAnswer(failure(Cause.FOREIGN_SKILL, named))

    def name_managed(self, skills: Iterable[str]) -> None:
        """Tells the user of an administrator's skills. They compete in daily use too, so they are measured with."""
        names = ", ".join(sorted(set(skills)))
        caveat = Caveat(
            f"{LOADERS[self.settings.runner].title} lists an administrator's skills beside yours: {names}.",
            "They can take a query, and skillgate does not turn them off.",
        )
        if names and caveat not in self.caveats:
            self.caveats.append(caveat)

    # A run.

    async def run(
        self,
        listing: Entries,
        query: str,
        watched: Collection[str],
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
    ) -> Run | Failure:
        reader = self.reader(watched, listing, is_patient=self.has_answered)
        return await self.ask(listing, self.as_text(query, listing), reader, context, on_hunch)

    async def complete(self, prompt: str) -> str | Failure:
        try:
            if not self._proved:
                # An old agent must not get this prompt either, and a foreign skill would be sent with it.
                await self.identify(())
        except NoAnswer as error:
            return error.failure
        reader = self.reader((), is_patient=self.has_answered)
        ended = await self.ask((), self.as_text(prompt, ()), reader, has_tools=False)
        return ended if isinstance(ended, Failure) else reader.text

    async def ask(
        self,
        listing: Entries,
        text: str,
        reader: Reader,
        context: Context = NO_CONTEXT,
        on_hunch: OnHunch | None = None,
        *,
        has_tools: bool = True,
    ) -> Run | Failure:
        """Starts the program on this text, has `reader` read it to its outcome, and reports its tokens."""
        # What the API can cache of it. A preflight, which has tools and no skills to watch, asks no model.
        prefix = None
        if reader.listing or not has_tools:
            has_query = has_tools and RUNNERS[self.settings.runner].caches_with_the_query
            prefix = (listing, context, text if has_query else "")
        try:
            project = self.project(listing, context.workspace)
            arguments = list(self.command(project, has_tools=has_tools))
            async with self.private_folder() as home:
                if context.history.turns:
                    with _starting():
                        arguments += self.resume(home, context.history)
                ended: Run | Failure = failure(Cause.TIMEOUT)
                try:
                    async with (
                        self.throttle.after_the_first(prefix) as has_begun,
                        self.started(listing, project, home, arguments, text=text) as process,
                    ):
                        ended = await self._read(process, reader, has_begun, on_hunch)
                finally:
                    # A run that is cancelled has been billed too.
                    ended = reader.with_logs(ended, home)
                    for tokens in reader.tokens:
                        self.report(tokens)
        except NoAnswer as error:
            return error.failure
        if isinstance(ended, Failure):
            return ended
        if not reader.tokens:
            # What was not counted must not show as free.
            self.report(Tokens(ended.model))
        self.has_answered = True
        return Run(ended.chosen, usage_of(reader.tokens), ended.model, redact(reader.text, reader.environment))

    async def _read(
        self, process: Process, reader: Reader, has_begun: Callable[[], None], on_hunch: OnHunch | None
    ) -> Run | Failure:
        reader.environment = process.environment
        reader.back_off = self.throttle.back_off
        ended = None
        try:
            async with asyncio.timeout(self.settings.timeout):
                while (line := await process.next_line()) is not None:
                    if ended := reader.feed(event_of(line)) or reader.feed_errors(process.errors):
                        break
                    if reader.models or reader.text or reader.chosen:
                        has_begun()
                    if on_hunch and (hunch := reader.hunch):
                        on_hunch(hunch)
        except TimeoutError:
            return timed_out(self.settings.timeout)
        if ended:
            await self.wind_down(process, reader)
            return ended
        if process.has_flooded:
            return failure(Cause.CLI_ERROR, "it flooded its output")
        errors = redact(process.errors, process.environment)
        return reader.at_the_end(errors) or Died(errors).failure

    # The folders, and a process in them.

    @property
    def scratch(self) -> Path:
        """The folder that holds all the others. It lasts as long as the call."""
        if not self._scratch:
            self._scratch = Path(tempfile.mkdtemp(prefix="skillgate-")).resolve()
        return self._scratch

    def project(self, listing: Entries, workspace: Workspace = NO_WORKSPACE) -> Path:
        if (listing, workspace) not in self._projects:
            with _starting():
                project = Path(tempfile.mkdtemp(dir=self.scratch), "project")
                project.mkdir()
                self.stage(project, listing)
                write_workspace(workspace, project)
            self._projects[listing, workspace] = project
        return self._projects[listing, workspace]

    @contextlib.asynccontextmanager
    async def private_folder(self) -> AsyncIterator[Path]:
        with _starting():
            home = Path(tempfile.mkdtemp(dir=self.scratch))
        try:
            yield home
        finally:
            # An agent can leave thousands of files, and the other runs must not wait for their removal.
            await asyncio.to_thread(shutil.rmtree, home, ignore_errors=True)

    @contextlib.asynccontextmanager
    async def started(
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
                afterwards.enter_context(homes.lent(self.login_files(), home))
                process = Process(self._environment(changes, home, project))
                afterwards.callback(self.clean_up, process)
                afterwards.push_async_callback(process.end)
                await process.start([self.path, *arguments], folder=str(project), text=text, output=output)
            yield process

    def _environment(self, changes: Mapping[str, str | None], home: Path, project: Path) -> dict[str, str]:
        """Those of the user's variables that the agent is given, with these changes. None removes one."""
        # A killed agent leaves sockets and probes behind, and a stale PWD can win over the real folder.
        temporary = home / "tmp"
        temporary.mkdir()
        places = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)) | {"PWD": str(project)}
        merged = {**self.variables.among(os.environ), **changes, **places, "FORCE_COLOR": None}
        # An agent starts programs too, and its folder holds a pull request's files.
        merged["PATH"] = os.pathsep.join(programs.safe_path(merged.get("PATH")))
        merged["NoDefaultCurrentDirectoryInExePath"] = "1"
        return {name: value for name, value in merged.items() if value is not None and not name.startswith("GIT_")}

    async def close(self) -> None:
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)


def without_leading_slash(query: str) -> str:
    return f" {query}" if query.startswith("/") else query


def _find(runner: str) -> str:
    """The program's absolute path. Raises `NoAnswer`."""
    variable = program_variable(runner)
    named = os.environ.get(variable, "")
    is_a_path = bool(os.path.dirname(named))
    program = programs.find(named, [os.getcwd()]) if is_a_path else programs.find(named or runner)
    if program:
        return os.path.abspath(program)
    if named:
        raise NoAnswer(Failure(Cause.NO_AGENT, f"{variable} names {named}, which is no program"))
    raise NoAnswer(Failure(Cause.NO_AGENT, f"no {runner} on PATH"))


@contextlib.contextmanager
def _starting() -> Iterator[None]:
    """Turns what goes wrong on the way to a running process into `NoAnswer`."""
    try:
        yield
    except FileExistsError as error:
        raise NoAnswer(failure(Cause.NAME_COLLISION, os.path.basename(error.filename))) from error
    except (OSError, ValueError) as error:
        raise NoAnswer(failure(Cause.CLI_ERROR, f"it could not be started: {error}")) from error
