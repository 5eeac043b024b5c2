"""What is to be judged: frozen values that `plan` makes, and that recordings keep."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from skillgate.agents.run import Agent, Chosen, Entries, Usage
from skillgate.evals.prompts import Workspace
from skillgate.judge import survey
from skillgate.judge.result import CaseResult, Edit, Key, Tally, is_zero
from skillgate.judge.standard import Standard
from skillgate.measure.evidence import Slot
from skillgate.skills.skill import Entry


class Purpose(StrEnum):
    # The old listing against the new one, on the skill's cases and its probes.
    EDIT = "edit"
    # The skill was not in the old listing: a survey of its cases, and pairs for its probes.
    NEW = "new"
    # Its entry from before a move into this group, or its best entry, in its place among today's siblings.
    MOVED = "moved"
    BEST = "best"
    # One listing only.
    SURVEY = "survey"
    # A survey, compared with the recording of the same entry.
    DRIFT = "drift"

    @property
    def has_probes(self) -> bool:
        return self in (Purpose.EDIT, Purpose.NEW)

    @property
    def has_two_sides(self) -> bool:
        return self not in (Purpose.SURVEY, Purpose.DRIFT)

    @property
    def is_follow_up(self) -> bool:
        """Whether it is judged after another task of the skill, and on losses alone."""
        return self in (Purpose.MOVED, Purpose.BEST)

    @property
    def rank(self) -> int:
        return list(Purpose).index(self)


class Case(NamedTuple):
    prompt: str
    should_trigger: bool
    # The skill that a hit means on the old side, and on the new.
    old_name: str
    name: str
    is_probe: bool = False
    # Siblings that have it as a positive case, and so may have the query.
    heirs: tuple[str, ...] = ()
    edit: Edit = Edit.NONE

    @property
    def owner(self) -> str:
        """For a probe, the sibling whose positive case it is."""
        return self.name if self.is_probe else ""

    @property
    def key(self) -> Key:
        return Key(self.prompt, self.owner)

    @property
    def is_own_positive(self) -> bool:
        return self.should_trigger and not self.is_probe


class Runs(NamedTuple):
    """What one case's verdict rests on, in the order in which it was read."""

    # The old side's hits, taken from an earlier recording.
    earlier: Tally | None = None
    old: tuple[Chosen, ...] = ()
    new: tuple[Chosen, ...] = ()
    pairs: tuple[tuple[Chosen, Chosen], ...] = ()

    @property
    def of_the_new_side(self) -> list[Chosen]:
        return [*self.new, *(new for _, new in self.pairs)]


def first_choices(runs: Iterable[Chosen], *, missing: str) -> dict[str, int]:
    """How often each skill was chosen first, in the runs that did not choose `missing`."""
    return dict(Counter(chosen[0] for chosen in runs if chosen and missing not in chosen))


class Sides(NamedTuple):
    group: str
    # The other skills that the two listings hold.
    siblings: tuple[str, ...]
    # The listings' digests.
    old: str
    new: str
    # The siblings whose entry changed too, each with the digest of its new one.
    rivals: Mapping[str, str] = {}

    def has_listings_of(self, other: "Sides") -> bool:
        return self.old == other.old and self.new == other.new


class Comparison(NamedTuple):
    """A task's cases and listings, with the runs that are recorded for them."""

    purpose: Purpose
    # The digest of the skill's entry on the old side.
    before: str
    sides: Sides
    cases: tuple[Case, ...]
    agent: Agent | None = None
    runs: Mapping[Key, Runs] = {}
    usage: Usage = Usage()
    # Queries that it took from changed siblings. Their own comparisons proved those losses.
    charges: tuple[CaseResult, ...] = ()
    # Whether it decided the skill's verdict when it was recorded. The others serve checks of a longer range.
    decided: bool = False


class Measured(NamedTuple):
    should_trigger: bool
    tally: Tally
    taken_by: tuple[str, ...] = ()
    # How many of its misses each of them was the first choice in. Not every recording says.
    went_to: Mapping[str, int] = {}


class Measurement(NamedTuple):
    """How one entry did in one listing."""

    # None stands for the group without the skill.
    entry: Entry | None
    agent: Agent
    siblings: tuple[str, ...]
    # The listing's digest. Format 1 has none.
    listing: str
    cases: Mapping[Key, Measured]
    usage: Usage = Usage()

    @property
    def own(self) -> dict[str, Measured]:
        return {key.prompt: measured for key, measured in self.cases.items() if not key.owner}

    @property
    def is_of_format_1(self) -> bool:
        return not self.listing

    def has_cases(self, prompts: Iterable[str]) -> bool:
        return all(Key(prompt) in self.cases for prompt in prompts)

    def without_probes(self) -> "Measurement":
        return self._replace(cases={key: measured for key, measured in self.cases.items() if not key.owner})

    @property
    def is_zero(self) -> bool:
        return is_zero([measured.tally for measured in self.own.values() if measured.should_trigger])

    def result(self, key: Key) -> CaseResult:
        """With no baseline. Of a probe's misses, all count as stolen if the skill took any."""
        measured = self.cases[key]
        stolen = 0
        if key.owner and self.entry and self.entry.name in measured.taken_by:
            stolen = measured.tally.runs - measured.tally.hits
        return CaseResult(
            prompt=key.prompt,
            should_trigger=measured.should_trigger,
            baseline=None,
            candidate=measured.tally,
            taken_by=measured.taken_by,
            owner=key.owner,
            stolen=stolen,
        )

    def is_of(self, listing: str, agent: Agent | None) -> bool:
        return self.listing == listing and agent is not None and self.agent.is_same(agent)


class Reading(NamedTuple):
    """What a task's runs show, or which are still wanted."""

    cases: tuple[CaseResult, ...] = ()
    wanted: tuple[Slot, ...] = ()
    baseline_is_zero: bool = False
    # Losses that other changed skills answer for, by their name.
    charges: Mapping[str, tuple[CaseResult, ...]] = {}
    agent: Agent | None = None
    # How many of its runs came from the agent or the cache.
    live_runs: int = 0
    # The comparison with every run that was read. None where the cases come from tallies alone.
    comparison: Comparison | None = None
    # For a replay: other skills have changed since it was recorded.
    is_outdated: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Task:
    """One skill to judge, in one group."""

    name: str
    group: str
    purpose: Purpose
    # The commit that it is compared with, if that is not the call's own baseline.
    base: str = ""
    before: Entry | None = None
    standard: Standard = field(default_factory=Standard)
    # What the recordings show. It stands in if there is nothing to measure, or no agent to measure with.
    replay: Reading | None = None
    # Its cases were drafted for this check, and nobody has reviewed them.
    is_drafted: bool = False
    # It is measured only once that task has passed.
    follows: "Task | None" = None

    # What is to be measured.
    comparison: Comparison | None = None
    listings: Mapping[str, Entries] = field(default_factory=dict)
    # By prompt: see `Slot.watched`.
    watched: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # By prompt.
    workspaces: Mapping[str, Workspace] = field(default_factory=dict)
    # A recorded measurement of the old side; for a survey, of the entry itself.
    earlier: Measurement | None = None
    schedule: survey.Schedule = survey.adaptive
    # Where the numbers of its runs start. Tasks that start far apart share no run.
    first_number: int = 0

    @property
    def is_unrecorded(self) -> bool:
        """Whether it has cases to measure, and no recording stands in for that."""
        return bool(self.comparison) and not self.replay

    @property
    def can_be_run(self) -> bool:
        """One that is only being replayed has no listing to give an agent."""
        return bool(self.listings)
