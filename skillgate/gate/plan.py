"""What is to be done for one skill, as data."""

from typing import NamedTuple

from skillgate.changes.change import Change
from skillgate.gate.selection import Selected
from skillgate.judge.task import Task
from skillgate.judge.verdict import Judgement
from skillgate.recordings.history import History
from skillgate.recordings.track import Recording, Track
from skillgate.skills.skill import Entry

# The name of the call's own baseline, among its bases.
OWN_BASE = ""

_NO_TRACK = Track()


class Plan(NamedTuple):
    """One skill against one base."""

    change: Change
    selected: Selected
    # The base's name, and its commit.
    base: str
    commit: str | None
    # Stands for the candidate's recording: it has a new acceptance, or is the work tree's.
    amended: Recording | None = None
    # The change brings a lint error, so nothing else is judged.
    is_invalid: bool = False
    # Its entry is the same, and it is checked against its recording.
    is_rechecked: bool = False
    # `record` is to bring that recording up to date.
    completes: bool = False

    # The parts that need no run: its frontmatter hides it, it no longer loads somewhere, its trigger fields.
    hidden: Judgement | None = None
    hidden_entry: Entry | None = None
    unloaded: Judgement | None = None
    matched: Judgement | None = None
    # The model's part: a judgement where there is nothing to measure, else tasks.
    settled: Judgement | None = None
    tasks: tuple[Task, ...] = ()
    # Against the last entry that passed, where the baseline's went around the hook. They decide no verdict, but
    # without them the new recording would make that edit look cleared.
    owed: tuple[Task, ...] = ()

    @property
    def runner(self) -> str:
        return self.change.catalog.settings.runner

    @property
    def decides(self) -> bool:
        """Whether its base is the one that gives the skill its verdict."""
        return self.base == self.selected.base

    @property
    def recording(self) -> Recording:
        if self.amended is None:
            return self.change.recording
        return self.amended

    def history(self, runner: str | None = None) -> History:
        runner = runner or self.runner
        own = self.recording.get(runner, _NO_TRACK)
        committed = self.change.old_recording.get(runner, _NO_TRACK)
        return History(own, committed, self.change.catalog.settings.model)

    @property
    def every_task(self) -> tuple[Task, ...]:
        return self.tasks + self.owed
