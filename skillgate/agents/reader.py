"""What the readers of the agents' streams share: the skills chosen so far, the reply, and its tokens."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path

from skillgate.agents.causes import Cause, Failure, failure
from skillgate.agents.events import Event, event_of
from skillgate.agents.run import Entries, Hunch, Run, Tokens, has_chosen_all
from skillgate.agents.runner import change_of_model
from skillgate.agents.signs import unfinished
from skillgate.skills.skill import FILE_NAME, Entry

# Copilot and OpenCode have no setting for their retries, which take about a minute.
_MOST_FAILED_REQUESTS = 3
# In characters. Before it calls a skill, a model may say in a sentence or two that it will.
_WELL_INTO_AN_ANSWER = 300


class Reader(ABC):
    """Takes events as they come, so that a run can be ended as soon as its outcome is known."""

    def __init__(self, watched: Collection[str], listing: Entries = (), *, is_patient: bool = True) -> None:
        """A saved stream has no `listing`. Unless `is_patient`, the agent's retries are not sat out."""
        self.watched = watched
        self.is_patient = is_patient
        self.chosen: list[str] = []
        self.has_called_a_tool = False
        # The model's last words.
        self.text = ""
        # Each model that a reply named.
        self.models: list[str] = []
        self.tokens: list[Tokens] = []
        # Whether the count of the last reply is still to come.
        self.is_count_pending = False
        # Whether the model was still calling tools when its turns ran out.
        self.is_out_of_turns = False
        # The agent's own. What it quotes of the keys in there is hidden.
        self.environment: Mapping[str, str] = {}
        # Called when the API turns a request away and the agent tries again, with its wait in seconds if that is known.
        self.back_off: Callable[[float | None], None] = lambda seconds: None
        self.listing = listing
        # The skill that a call means by each name, and a path by each folder.
        if listing:
            self.names = {self.shown_name(entry): entry.name for entry in listing}
            self.folders = {entry.own_name: entry.name for entry in listing}
        else:
            self.names = {name: name for name in watched}
            self.folders = dict(self.names)

    @staticmethod
    def shown_name(entry: Entry) -> str:
        return entry.declared_name

    @abstractmethod
    def feed(self, event: Event) -> Run | Failure | None:
        """The outcome, once this event decides it."""

    def feed_errors(self, errors: str) -> Failure | None:
        """`errors` is the end of what the agent has printed on standard error so far."""
        return None

    def at_the_end(self, errors: str) -> Run | Failure | None:
        """The outcome of a stream that ended undecided, if the agent's errors or its events so far give one."""
        return None

    def with_logs(self, ended: Run | Failure, home: Path) -> Run | Failure:
        """The outcome, corrected by what the agent wrote down and did not print."""
        return ended

    def read_all(self, lines: Iterable[bytes]) -> Run | Failure:
        """The outcome of a saved stream."""
        has_events = False
        for event in filter(None, map(event_of, lines)):
            has_events = True
            if ended := self.feed(event):
                return ended
        if not has_events:
            return failure(Cause.CLI_ERROR, "the stream has no events")
        return self.at_the_end("") or failure(Cause.TIMEOUT, "the stream has no result event")

    def gives_up_on(self, last: Failure, failed_requests: int) -> bool:
        """Whether to end a run whose agent would go on trying again."""
        if last.cause in (Cause.BILLING, Cause.REFUSAL):
            return True
        return not self.is_patient and failed_requests >= _MOST_FAILED_REQUESTS

    def choose(self, skill: str | None) -> None:
        if skill and skill not in self.chosen:
            self.chosen.append(skill)

    def call(self, name: object, *, has_loaded: bool = False) -> None:
        """Notes a call of a skill. An unlisted name is the model's own text. With no listing, its loading tells."""
        called = str(name)
        if called in self.names:
            self.choose(self.names[called])
        elif has_loaded and not self.listing:
            self.choose(called)

    def read_file(self, path: object) -> None:
        folder = skill_folder(path)
        if folder in self.folders:
            self.choose(self.folders[folder])
        elif not self.listing:
            self.choose(folder)

    def answered_by(self, model: object) -> None:
        if model and str(model) not in self.models:
            self.models.append(str(model))

    @property
    def first_model(self) -> str:
        return next(iter(self.models), "")

    @property
    def has_chosen_all(self) -> bool:
        return has_chosen_all(self.watched, self.chosen)

    @property
    def hunch(self) -> Hunch | None:
        """What a run that is still undecided looks like coming to."""
        is_answering = len(self.text) >= _WELL_INTO_AN_ANSWER
        if is_answering or self.chosen or self.has_called_a_tool:
            return Hunch(tuple(self.chosen), is_strong=is_answering)
        return None

    def run(self) -> Run | Failure:
        return change_of_model(self.models) or Run(tuple(self.chosen), model=self.first_model)

    def hit(self) -> Run | Failure | None:
        return self.run() if self.has_chosen_all else None

    def answer(self) -> Run | Failure:
        """The outcome of a run that the model ended. After a skill's empty body, it may rightly have nothing to add."""
        if self.text.strip() or self.chosen:
            return self.run()
        return failure(Cause.EMPTY_REPLY)

    def if_whole(self, stop_reason: str | None) -> Run | Failure:
        """Lets a miss stand only if its last reply was whole, for an agent that prints half a reply as an answer.

        `stop_reason` is None if the agent's log lacks the last reply.
        """
        if self.has_chosen_all:
            return self.run()
        if stop_reason is not None:
            return unfinished(stop_reason) or self.run()
        if self.is_out_of_turns:
            # The agent ends before it has written its log, but the reply got as far as a whole call.
            return self.run()
        return failure(Cause.CLI_ERROR, "its log does not say how the last reply ended")


def skill_folder(path: object) -> str:
    """The name of the folder whose SKILL.md this is. Empty for any other file."""
    folder, _, name = str(path).replace("\\", "/").rpartition("/")
    if name != FILE_NAME:
        return ""
    return folder.rpartition("/")[2]


def logged(home: Path, pattern: str) -> Iterator[Event]:
    """The events in an agent's own logs."""
    for path in sorted(home.glob(pattern)):
        yield from map(event_of, path.read_bytes().splitlines())
