"""What is asked of a skill, what it takes to measure that, and what a recording may have to say of it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from skillgate.agents.run import Agent, Chosen, Entries, Usage
from skillgate.evals.prompts import NO_CONTEXT, Context
from skillgate.judge import survey
from skillgate.judge.result import CaseEdit, CaseResult, Key, Tally, is_zero, telling
from skillgate.judge.standard import Standard
from skillgate.measure.evidence import Slot
from skillgate.skills.skill import Entry


class Purpose(StrEnum):
    # The old listing against the new one, on the skill's cases and its probes.
    EDIT = "edit"
    # The skill was not in the old listing: a survey of its cases, and pairs for its probes.
    NEW = "new"
    # The listing that it had before a move, against the one that it has come into.
    MOVED = "moved"
    # Its best entry, in its place among today's siblings.
    BEST = "best"
    # One listing only.
    SURVEY = "survey"
    # A survey, compared with the recording of the same entry.
    DRIFT = "drift"
    # A survey of some required cases.
    REQUIRED = "required"

    @property
    def has_probes(self) -> bool:
        return self in (Purpose.EDIT, Purpose.NEW)

    @property
    def has_two_sides(self) -> bool:
        return self.has_probes or self.is_follow_up

    @property
    def is_follow_up(self) -> bool:
        """Whether it leaves zeros, min-recall and required cases to the question before it."""
        return self in (Purpose.MOVED, Purpose.BEST)

    @property
    def rank(self) -> int:
        return list(Purpose).index(self)


class Rule(StrEnum):
    """The sampling rules, by their names in a recording. A change that reads other runs needs a new one."""

    # Every case is run on the old side, unless a count of that is recorded.
    BOTH_SIDES = "pairs-1"
    # Only those are that slipped on the new side.
    NEW_SIDE_FIRST = "pairs-2"


class TrialCase(NamedTuple):
    prompt: str
    should_trigger: bool
    # The skill that a hit means on the old side, and on the new.
    old_name: str
    name: str
    is_probe: bool = False
    # Siblings that have it as a positive case, and so may have the query.
    heirs: tuple[str, ...] = ()
    edit: CaseEdit = CaseEdit.NONE
    # The other skills that the case allows. A run that chooses one is a hit, on either side.
    alternatives: tuple[str, ...] = ()
    # Only a run needs these, so no recording has them. See `Slot`.
    watched: tuple[str, ...] = ()
    context: Context = NO_CONTEXT

    @property
    def owner(self) -> str:
        """For a probe, the sibling whose case it is."""
        return self.name if self.is_probe else ""

    @property
    def key(self) -> Key:
        return Key(self.prompt, self.owner)

    @property
    def is_own_positive(self) -> bool:
        return self.should_trigger and not self.is_probe


class Measured(NamedTuple):
    should_trigger: bool
    tally: Tally
    taken_by: tuple[str, ...] = ()
    went_to: Mapping[str, int] = {}
    # Whether it was judged as a required case while its listing was the present one.
    is_required: bool = False
    # Those whose runs the tally counts as hits.
    alternatives: tuple[str, ...] = ()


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
    # The listing itself, where it is that of a group which the skill has left.
    among: Entries = ()

    @property
    def own(self) -> dict[str, Measured]:
        return {key.prompt: measured for key, measured in self.cases.items() if not key.owner}

    @property
    def is_of_format_1(self) -> bool:
        return not self.listing

    def has_cases(self, prompts: Iterable[str]) -> bool:
        return all(Key(prompt) in self.cases for prompt in prompts)

    def counted_as(self, cases: Iterable[TrialCase]) -> "Measurement":
        """Without the counts of those cases that allowed other skills then than they do now."""
        now = {case.key: case.alternatives for case in cases}
        kept = {key: then for key, then in self.cases.items() if now.get(key, then.alternatives) == then.alternatives}
        return self._replace(cases=kept)

    def without_probes(self) -> "Measurement":
        return self._replace(cases={key: measured for key, measured in self.cases.items() if not key.owner})

    @property
    def is_zero(self) -> bool:
        positives = telling(measured for measured in self.own.values() if measured.should_trigger)
        return is_zero([measured.tally for measured in positives])

    def result(self, key: Key) -> CaseResult:
        """With no baseline. Of a probe's misses, all count as stolen if the skill took any."""
        measured = self.cases[key]
        stolen = 0
        if key.owner and self.entry and self.entry.name in measured.taken_by:
            stolen = measured.tally.runs - measured.tally.hits
        elif key.owner and not measured.should_trigger:
            stolen = measured.tally.hits
        return CaseResult(
            prompt=key.prompt,
            should_trigger=measured.should_trigger,
            baseline=None,
            candidate=measured.tally,
            taken_by=measured.taken_by,
            went_to=measured.went_to,
            owner=key.owner,
            stolen=stolen,
            alternatives=measured.alternatives,
        )

    def was_run_on(self, listing: str, agent: Agent | None) -> bool:
        """Whether this very agent made it, on this very listing. Only then do its misses count as that agent's."""
        return self.listing == listing and agent is not None and self.agent.is_same(agent)


class Sides(NamedTuple):
    group: str
    # The other skills that the two listings hold.
    siblings: tuple[str, ...]
    # The listings' digests.
    old: str
    new: str
    # The siblings that answer for what they take, each with the digest of its entry.
    rivals: Mapping[str, str] = {}

    def has_listings_of(self, other: "Sides") -> bool:
        return self.old == other.old and self.new == other.new


class Trial(NamedTuple):
    """What a question puts to an agent."""

    sides: Sides
    # The skill's own, and then the probes.
    cases: tuple[TrialCase, ...]
    # By their digest. One that is only being replayed has none, and so can get no further run.
    listings: Mapping[str, Entries] = {}
    # Recorded counts of the old side; for a survey, of the entry itself.
    earlier: Measurement | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class Question:
    """How does this entry do in this group? It holds no run."""

    entry: Entry
    group: str
    purpose: Purpose
    # The entry that it is compared with. None is the group without the skill.
    before: Entry | None = None
    # The old listing, where it is not this group's.
    among: Entries = ()
    # The skill's own.
    cases: tuple[TrialCase, ...] = ()
    standard: Standard = field(default_factory=Standard)
    # Whether an earlier change is being judged again, so that both sides have today's siblings.
    is_recheck: bool = False
    # Siblings that were edited apart from it, and answer for what they take.
    rivals: tuple[str, ...] = ()
    # The commit that it is compared with, if that is not the call's own baseline.
    base: str = ""
    # Its cases were drafted for this check, and nobody has reviewed them.
    is_drafted: bool = False
    # It is asked only once that one has passed.
    follows: "Question | None" = None
    schedule: survey.Schedule = survey.adaptive
    # Where the numbers of its runs start. Questions that start far apart share no run.
    first_number: int = 0
    stage: "Callable[[Question], Trial]"

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def rule(self) -> Rule:
        """A drafted case is kept only if the old entry gets it right, so each is tried on that."""
        return Rule.BOTH_SIDES if self.is_drafted else Rule.NEW_SIDE_FIRST

    @cached_property
    def trial(self) -> Trial:
        """Choosing the probes reads the whole group, which a replay has no need of."""
        return self.stage(self)


class Runs(NamedTuple):
    """What one case's verdict rests on, in the order in which it was read."""

    # The old side's hits, taken from an earlier recording.
    earlier: Tally | None = None
    old: tuple[Chosen, ...] = ()
    new: tuple[Chosen, ...] = ()
    pairs: tuple[tuple[Chosen, Chosen], ...] = ()


class Comparison(NamedTuple):
    """A question as a recording keeps it, with the runs that answered it."""

    purpose: Purpose
    # The digest of the skill's entry on the old side.
    before: str
    sides: Sides
    cases: tuple[TrialCase, ...]
    agent: Agent
    runs: Mapping[Key, Runs]
    rule: Rule
    usage: Usage = Usage()
    # Queries that it took from changed siblings. Their own comparisons proved those losses.
    charges: tuple[CaseResult, ...] = ()
    # Whether it decided the skill's verdict when it was recorded. The others serve checks of a longer range.
    decided: bool = False


class Reading(NamedTuple):
    """What a question's runs show, or which are still wanted."""

    cases: tuple[CaseResult, ...] = ()
    wanted: tuple[Slot, ...] = ()
    # Those that are likely to be wanted after them, the soonest first.
    ahead: tuple[Slot, ...] = ()
    baseline_is_zero: bool = False
    # Losses that rivals answer for, by their name.
    charges: Mapping[str, tuple[CaseResult, ...]] = {}
    agent: Agent | None = None
    # How many of its runs came from the agent or the cache.
    live_runs: int = 0
    # Every run that was read. None where the cases come from counts alone.
    comparison: Comparison | None = None
    # Its baseline is the recording of the same entry.
    is_of_drift: bool = False
    # For a replay: it is not of today's listing.
    is_outdated: bool = False


class Origin(Enum):
    """Where an answer comes from."""

    # The files show it, with no run.
    FILES = auto()
    MATCHER = auto()
    # The agent or the cache, after any runs that are recorded for the same two listings.
    MEASURED = auto()
    RECORDED = auto()
    # A recording of a listing that has changed since, in a way that no other recording accounts for.
    OUTDATED = auto()


class Lack(Enum):
    RECORDING = auto()
    RUNNER = auto()
    MODEL = auto()
    ENTRY = auto()
    QUERY = auto()
    # It was not compared with this baseline.
    BASELINE = auto()
    # It was not compared with its best entry.
    BEST = auto()
    # It was compared among other siblings.
    SIBLINGS = auto()
    # It and some siblings were edited apart, and never measured together.
    APART = auto()
    # It was not compared under its plugin's or link's old name and its new one.
    NAME = auto()
    # It was compared on too few runs.
    RUNS = auto()
    # Its two surveys of format 1 differ in their agent or their siblings.
    CONTEXT = auto()


class Gap(NamedTuple):
    """Why the recordings do not answer a question."""

    lack: Lack
    # The other runner or model, the entry's fields that differ, the missing queries, or the siblings.
    names: tuple[str, ...] = ()
    # The baseline's agent, and the candidate's.
    agents: tuple[Agent, Agent] | None = None


class Match(NamedTuple):
    """What the recordings have for a question: a reading, or else the gap."""

    reading: Reading | None = None
    # The question that this reading answers. A recheck replays an earlier change as it was asked then.
    asked: Question | None = None
    origin: Origin = Origin.RECORDED
    # Otherwise the reading only stands in, for when no agent answers.
    is_final: bool = False
    gap: Gap | None = None
    # Runs that are recorded for the trial's own listings, so that measuring goes on from them.
    begun: Comparison | None = None


NO_MATCH = Match()
